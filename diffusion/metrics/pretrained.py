"""Judges from the Hugging Face hub or a local folder, through timm or transformers."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import interpolate

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size
from diffusion.settings.section import Section, Whole, validated

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PIXELS_PER_BATCH = 16 * 224**2


class _Options(Section):
    model: Annotated[str, Field(min_length=1)]
    size: Annotated[Whole, Field(ge=16, le=1024)] | None = None


def check_pretrained(model: object, size: object) -> _Options:
    """All that can be checked without the model."""
    options = validated(_Options, {"model": model, "size": size}, "pretrained")
    if options.model.startswith((".", "/", "~")) and not Path(options.model).is_dir():
        raise StudyError(f"pretrained.model: {model} is not a folder")
    if not (find_spec("timm") and find_spec("transformers")):
        raise StudyError("the pretrained judge needs: pip install timm transformers")
    return options


class Pretrained(nn.Module):
    """The pooled features of an image model, by default at the size that it was trained on.

    Oblong images are stretched to its square, since a crop would hide their ends from it.
    """

    def __init__(
        self, image_size: Size, channels: int, /, model: str, size: int | None = None
    ) -> None:
        super().__init__()
        options = check_pretrained(model, size)
        self.name = model
        try:
            config = json.loads(_model_file(model, "config.json").read_text("utf-8"))
            load = _from_transformers if "model_type" in config else _from_timm
            self.network, self.encode, self.size, mean_and_std = load(model, config, options.size)
        except (OSError, ValueError, RuntimeError, KeyError, AssertionError) as error:
            raise StudyError(f"cannot load the judge {model}: {_first_line(error)}") from error
        self.register_buffer("mean_and_std", torch.tensor(mean_and_std).view(2, -1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        mean, std = self.get_buffer("mean_and_std")
        x = x.mean(1, keepdim=True) if len(mean) == 1 else x
        batches = (
            interpolate((batch + 1) / 2, self.size, mode="bilinear", antialias=True)
            for batch in x.split(max(1, _PIXELS_PER_BATCH // self.size**2))
        )
        try:
            return torch.cat([self.encode((batch - mean) / std) for batch in batches])
        except (ValueError, RuntimeError, AssertionError) as error:
            raise StudyError(
                f"the judge {self.name} fails at size {self.size}: {_first_line(error)}"
            ) from error


_Loaded = tuple[nn.Module, Callable[[Tensor], Tensor], int, tuple[Any, Any]]


def _from_timm(model: str, config: dict[str, Any], size: int | None) -> _Loaded:
    import timm

    # Asking for this file first keeps timm from falling back on a pickled one.
    folder = _model_file(model, "model.safetensors").parent
    recipe = config.get("pretrained_cfg", config)
    size = size or recipe["input_size"][-1]
    sized: dict[str, Any] = {"img_size": size} if recipe.get("fixed_input_size") else {}
    network = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **sized)
    return network, network.forward, size, (recipe["mean"], recipe["std"])


def _from_transformers(model: str, config: dict[str, Any], size: int | None) -> _Loaded:
    from inspect import signature

    from transformers import AutoImageProcessor, AutoModel

    whole, report = AutoModel.from_pretrained(
        model,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    network = getattr(whole, "vision_model", whole)
    accepted = signature(network.forward).parameters
    if "pixel_values" not in accepted:
        raise StudyError("it is not an image model")
    processor = AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
    extras = {key: True for key in ["interpolate_pos_encoding"] if key in accepted}
    # A classifier's file may lack the pooling layer, which then has random weights.
    has_pooler = not any("pooler" in key for key in report["missing_keys"])

    def encode(x: Tensor) -> Tensor:
        output = network(pixel_values=x, **extras)
        if has_pooler and output.get("pooler_output") is not None:
            features: Tensor = output.pooler_output.flatten(1)
            return features
        states: Tensor = output.last_hidden_state
        return states.mean(1) if states.ndim == 3 else states.mean((2, 3))

    shape = getattr(processor, "crop_size", None) or processor.size
    size = size or shape.get("height") or shape.get("shortest_edge") or 224
    mean_and_std = (
        (processor.image_mean, processor.image_std) if processor.image_mean else _IMAGENET
    )
    return network, encode, size, mean_and_std


def _model_file(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    if not Path(model).is_dir():
        return Path(hf_hub_download(model, name))
    if not Path(model, name).is_file():
        raise StudyError(f"its folder has no {name}")
    return Path(model, name)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
