"""A model as a folder that `diffusers` loads, and samples as this library does."""

from pathlib import Path
from typing import Any

import torch

from diffusion.core.errors import StudyError
from diffusion.core.files import require_new_folder, write_json
from diffusion.models.image_models import GaussianModel, ImageModel
from diffusion.networks.diffusers_unet import DiffusersNetwork, unet_class
from diffusion.schedules import Schedule
from diffusion.schedules.export import CONFIG_FILE, chain_config
from diffusion.settings import ModelSettings
from diffusion.settings.network import DIFFUSERS

CLASSES_FILE = "classes.json"
_PREDICTION_TYPES = {"eps": "epsilon", "x0": "sample", "v": "v_prediction"}
# Unlike DDPMPipeline, DDIMPipeline runs with its defaults at T < 1000. It converts the scheduler to
# DDIM, and DDPMPipeline can still load the same folder.
_INDEX = {
    "_class_name": "DDIMPipeline",
    "scheduler": ["diffusers", "DDPMScheduler"],
    "unet": ["diffusers", "UNet2DModel"],
}


def export_obstacle(settings: ModelSettings) -> str | None:
    """What `diffusers` would misread in such a model, and the settings that would do."""
    remedies = {}
    if settings.levels:
        remedies["a token model"] = "forward_process.name: null"
    if settings.network.style != DIFFUSERS:
        remedies[f"the network {settings.network.style}"] = f"network.style: {DIFFUSERS}"
    if settings.target not in _PREDICTION_TYPES:
        remedies[f"the target {settings.target}"] = "target: v"
    if settings.linear_denoiser is True:
        remedies["the linear denoiser"] = "linear_denoiser: false"
    if not remedies:
        return None
    return (
        f"diffusers cannot read {' or '.join(remedies)}; train with {', '.join(remedies.values())}"
    )


def export_model(model: ImageModel, folder: Path | str, label: str | int | None = None) -> None:
    """A conditional model keeps its classes, unless a `label` names the one to build in."""
    folder, settings = Path(folder), model.settings
    require_new_folder(folder)
    if isinstance(model, GaussianModel) and model.spectrum:
        settings = settings.model_copy(update={"linear_denoiser": True})
    if obstacle := export_obstacle(settings):
        raise StudyError(obstacle)
    if not (isinstance(model, GaussianModel) and isinstance(model.network, DiffusersNetwork)):
        raise StudyError("model.network is not the one that the settings describe")
    scheduler = chain_config(model.schedule, _PREDICTION_TYPES[settings.target])
    labels = model.labels(1, label)
    unet = _stock_unet(model.network, model.schedule, None if labels is None else int(labels))
    unet.save_pretrained(folder / "unet")
    write_json(folder / "scheduler" / CONFIG_FILE, scheduler)
    if model.classes and labels is None:
        classes = {"names": model.classes.names, "shares": model.classes.shares.tolist()}
        write_json(folder / CLASSES_FILE, classes | {"no_class": model.classes.no_class})
    # Last, so that an interrupted export does not load.
    write_json(folder / "model_index.json", _INDEX)


@torch.no_grad()
def _stock_unet(network: DiffusersNetwork, schedule: Schedule, label: int | None) -> Any:
    """A plain `UNet2DModel` that gives at each step what the network gives at that level."""
    unet: Any = network.module
    config, weights = dict(unet.config), unet.state_dict()
    levels = schedule.log_snr(schedule.step_times).clamp(*schedule.trained_range)
    told = network.clock(levels.float().to(unet.device))
    # The network's time is not the step's number if it was told the log-SNR, or if the chain runs
    # beyond the trained range. A table then maps each step to the embedding that it expects.
    if (told.cpu() - torch.arange(schedule.T)).abs().max() > 1e-3:
        config |= {"time_embedding_type": "learned", "num_train_timesteps": schedule.T}
        weights["time_proj.weight"] = unet.time_proj(told)
    if label is not None:
        config["num_class_embeds"] = None
        bias = "time_embedding.linear_2.bias"
        weights[bias] = weights[bias] + weights.pop("class_embedding.weight")[label]
    with torch.device("meta"):
        stock = unet_class()(**{key: x for key, x in config.items() if not key.startswith("_")})
    stock.load_state_dict(weights, assign=True)
    return stock
