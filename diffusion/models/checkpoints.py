"""One safetensors file that holds all that is needed to load a model."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from diffusion.core.errors import StudyError
from diffusion.core.registry import split_choice
from diffusion.core.tensor_files import TensorFormat, copy_into
from diffusion.gaussian import Bend, Spectrum
from diffusion.models.image_models import GaussianModel, ImageModel, build_model, uncompiled
from diffusion.networks import UNet
from diffusion.schedules import TableSchedule
from diffusion.settings import ModelSettings, validated
from diffusion.settings.network import BUILT_IN

CHECKPOINT = TensorFormat("checkpoint", 1)
# Release 0.1.0 had these constants, and did not write them down.
_UNRECORDED_BEND = {"softness": 0.3, "faint_noise": 0.01}
_SPECTRUM = "linear denoiser/"


def save_model(model: ImageModel, path: Path | str) -> None:
    """Refuses a model that `load_model` could not build again."""
    network = uncompiled(model.network)
    tensors, settings = dict(network.state_dict()), model.settings
    # The U-Net may have been replaced by one of another shape.
    unet = next((part for part in network.modules() if isinstance(part, UNet)), None)
    if unet and settings.network.style in BUILT_IN:
        shape = unet.settings.model_copy(update={"widths": unet.widths})
        settings = settings.model_copy(update={"network": shape})
    # With its table inside, the file loads without the plugin that made the table.
    if isinstance(model.schedule, TableSchedule):
        tensors["betas"] = model.schedule.betas
    details: dict[str, Any] = {"size": model.size, "channels": model.channels}
    details["model"] = settings.model_dump()
    if isinstance(model, GaussianModel):
        details["bend"] = model.bend._asdict()
        details["is_new"] = model.is_new
        if model.spectrum:
            tensors |= {_SPECTRUM + name: part for name, part in model.spectrum.tensors().items()}
    if model.classes:
        details["classes"], details["shares"] = model.classes.names, model.classes.shares.tolist()

    rebuilt = _untrained(details, tensors.get("betas"), Path(path))
    as_saved, as_loaded = _outline(model, network), _outline(rebuilt, rebuilt.network)
    for part in as_saved:
        if as_saved[part] != as_loaded[part]:
            raise StudyError(
                f"cannot save {path}: model.{part} is not one that settings describe, so it could "
                "not be loaded; save model.network.state_dict() and any model.spectrum yourself"
            )
    CHECKPOINT.save(Path(path), tensors, details)


def load_model(path: Path | str) -> ImageModel:
    path = Path(path)
    tensors, details = CHECKPOINT.load(path)
    model = _untrained(details, tensors.pop("betas", None), path)
    if isinstance(model, GaussianModel):
        names = [name for name in tensors if name.startswith(_SPECTRUM)]
        parts = {name.removeprefix(_SPECTRUM): tensors.pop(name) for name in names}
        model.spectrum = Spectrum(**parts) if parts else None
        model.is_new = details.get("is_new", False)
    copy_into(model.network.state_dict(), tensors, path)
    return model


def _untrained(details: dict[str, Any], betas: Tensor | None, path: Path) -> ImageModel:
    settings = validated(ModelSettings, details["model"], str(path))
    try:
        shift = settings.shift + float(split_choice(settings.schedule)[1].get("shift", 0))
        table = None if betas is None else TableSchedule(betas, shift)
        model = build_model(
            settings, details["size"], details["channels"], 0, table, details.get("classes", ())
        )
    except StudyError as error:
        raise StudyError(f"{path}: {error}") from error
    if isinstance(model, GaussianModel):
        model.bend = Bend(**details.get("bend", _UNRECORDED_BEND))
    if model.classes:
        model.classes.shares = torch.tensor(details["shares"], dtype=torch.float64)
    return model


def _outline(model: ImageModel, network: nn.Module) -> dict[str, object]:
    """A description, without weights, of each part of a model that a user can replace."""
    # By name, since a plugin's function may define its class anew at each call.
    layers = [(type(layer).__qualname__, layer.extra_repr()) for layer in network.modules()]
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    curve = model.schedule.alpha_t(torch.linspace(0, 1, 101, dtype=torch.float64)).tolist()
    outline: dict[str, object] = {"network": (layers, shapes), "schedule": curve}
    if not isinstance(model, GaussianModel):
        process, length = model.process, math.prod(model.image_shape)
        kind = type(process).__name__  # A notebook may have defined the class anew.
        outline["process"] = kind, process.noise.tolist(), process.block_length(length)
    return outline
