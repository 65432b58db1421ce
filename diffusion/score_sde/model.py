"""A noise-predicting U-Net, read as the score of an SDE."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from diffusion.core.tensor_files import TensorFormat, copy_into
from diffusion.gaussian import Denoiser
from diffusion.networks import UNet
from diffusion.score_sde.config import ScoreSDEConfig

_FORMAT = TensorFormat("score model", 1)
_FILE = "model.safetensors"


@dataclass(frozen=True)
class ScoreSDEOutput:
    """`noise` is the prediction and `target` the true noise. `std` has shape (N,)."""

    score: Tensor
    noise: Tensor
    target: Tensor
    std: Tensor


def _per_image(values: Tensor) -> Tensor:
    return values[:, None, None, None]


class ScoreSDEModel(nn.Module):
    def __init__(self, config: ScoreSDEConfig) -> None:
        super().__init__()
        self.config = config
        self.sde = config.build_sde()
        channels = config.in_channels
        self.unet = UNet(config.network_settings(), config.sample_size, channels, channels)

    def predict_noise(self, x: Tensor, t: Tensor) -> Tensor:
        scale = torch.hypot(*self.sde.marginal(t)).to(x)
        noise: Tensor = self.unet(x / _per_image(scale), self.sde.log_snr(t).float().to(x.device))
        return noise

    def score(self, x: Tensor, t: Tensor) -> Tensor:
        return -self.predict_noise(x, t) / _per_image(self.sde.marginal_prob(x, t)[1])

    def forward(self, x: Tensor, t: Tensor | None = None) -> ScoreSDEOutput:
        """Perturb clean x at times t, by default uniform on [t_min, 1], and score the result."""
        if t is None:
            t = self.sde.training_times(torch.rand(len(x), dtype=torch.float64))
        mean, std = self.sde.marginal_prob(x, t)
        target = torch.randn_like(mean)
        noise = self.predict_noise(mean + _per_image(std) * target, t)
        return ScoreSDEOutput(-noise / _per_image(std), noise, target, std)

    def denoiser(self) -> Denoiser:
        """The model as the samplers and the likelihood take it."""
        return Denoiser(self.unet, "eps", self.sde)

    def save_pretrained(self, path: Path | str) -> None:
        _FORMAT.save(Path(path, _FILE), self.state_dict(), asdict(self.config))

    @classmethod
    def from_pretrained(cls, path: Path | str) -> Self:
        tensors, config = _FORMAT.load(Path(path, _FILE))
        model = cls(ScoreSDEConfig(**config))
        copy_into(model.state_dict(), tensors, Path(path, _FILE))
        return model.eval()


def score_sde_ve(**overrides: Any) -> ScoreSDEModel:
    return ScoreSDEModel(ScoreSDEConfig(sde_type="ve", **overrides))


def score_sde_vp(**overrides: Any) -> ScoreSDEModel:
    return ScoreSDEModel(ScoreSDEConfig(sde_type="vp", **overrides))


def score_sde_subvp(**overrides: Any) -> ScoreSDEModel:
    return ScoreSDEModel(ScoreSDEConfig(sde_type="subvp", **overrides))
