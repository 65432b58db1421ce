"""One safetensors file that holds all that is needed to load a model."""

from pathlib import Path

from diffusion.core.tensor_files import TensorFormat
from diffusion.gaussian import Bend
from diffusion.models.image_models import GaussianModel, ImageModel, build_model
from diffusion.schedules import TableSchedule
from diffusion.settings import ModelSettings, validated

CHECKPOINT = TensorFormat("checkpoint", 1)
# Release 0.1.0 had these constants, and did not write them down.
_UNRECORDED_BEND = {"softness": 0.3, "faint_noise": 0.01}


def save_model(model: ImageModel, path: Path) -> None:
    tensors = dict(model.network.state_dict())
    # With its table inside, the file loads without the plugin that made the table.
    if isinstance(model.schedule, TableSchedule):
        tensors["betas"] = model.schedule.betas
    details = {"size": model.size, "channels": model.channels, "model": model.settings.model_dump()}
    if isinstance(model, GaussianModel):
        details["bend"] = model.bend._asdict()
    CHECKPOINT.save(path, tensors, details)


def load_model(path: Path | str) -> ImageModel:
    tensors, details = CHECKPOINT.load(Path(path))
    settings = validated(ModelSettings, details["model"], str(path))
    table = TableSchedule(tensors.pop("betas"), settings.shift) if "betas" in tensors else None
    model = build_model(settings, details["size"], details["channels"], table=table)
    model.network.load_state_dict(tensors)
    if isinstance(model, GaussianModel):
        model.bend = Bend(**details.get("bend", _UNRECORDED_BEND))
    return model
