"""A network's eps, x0, v or flow output, read as an estimate of the clean image."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from diffusion.gaussian.spectrum import Spectrum
from diffusion.networks.footprint import Footprint, measure_footprint
from diffusion.schedules import Level, Schedule
from diffusion.settings import Target

Denoise = Callable[[Tensor, Level], Tensor]
"""All that a sampler needs of a model: x̂0 from a batch x at one level of noise."""


class Bend(NamedTuple):
    """The constants of `bounded_v`.

    The bend's width is `softness` times the noise. Below `faint_noise`, its edge moves outwards.
    """

    softness: float
    faint_noise: float


BEND = Bend(softness=0.3, faint_noise=0.01)


def target_mix[Number: (float, Tensor)](
    target: Target, signal: Number, noise: Number
) -> tuple[Number, Number]:
    """(a, b) such that the network's target is a·x0 + b·ε, where signal² + noise² = 1."""
    if target in ("v", "bounded_v"):
        return -noise, signal
    zero = 0 * signal  # A float or a tensor, as `signal` is.
    one = zero + 1
    if target == "flow":
        return -one, one
    return (zero, one) if target == "eps" else (one, zero)


def prediction[Number: (float, Tensor)](
    target: Target,
    output: Tensor,
    x: Tensor,
    signal: Number,
    noise: Number,
    bend: Bend,
    spectrum: Spectrum | None = None,
) -> Tensor:
    """The network's output for x, at unit scale, as a prediction of its target.

    `bounded_v` bends v just enough to keep x̂0 within [-1, 1], so that the network need not learn
    where pixels end. The bend narrows with the noise, and so spares nearly clean pixels.
    """
    if spectrum:
        output = spectrum.corrected(output, x, (signal, noise), target_mix(target, signal, noise))
    if target != "bounded_v":
        return output
    width = bend.softness * noise
    # Under faint noise the edge moves out, so that x̂0 can reach the ends of the range.
    shortfall = bend.faint_noise - noise
    margin = (shortfall + abs(shortfall)) / 2  # max(shortfall, 0), for a float or a tensor.
    x0, edge = x * (signal / width) - output / bend.softness, (1 + margin) / width
    # softplus(x0 − edge) − softplus(−edge − x0), without the log1p that is so slow on a CPU.
    near = x0.clamp(-edge - 20, edge + 20)
    excess = x0 - near + ((edge + near).sigmoid() / (edge - near).sigmoid()).log()
    return torch.add(output, excess, alpha=bend.softness)


def guided(conditional: Denoise, unconditional: Denoise, guidance: float) -> Denoise:
    """Classifier-free guidance (Ho & Salimans 2022). It is the same on x̂0 as on ε̂ or the score."""
    if guidance == 0:
        return unconditional
    if guidance == 1:
        return conditional
    return lambda x, level: unconditional(x, level).lerp(conditional(x, level), guidance)


class Denoiser:
    """A network as a `Denoise` function.

    The network gets x at unit scale and the log-SNR λ, so it can be sampled on any schedule's
    grid. A conditional network gets the label `no_class` whenever no labels are passed.
    """

    def __init__(
        self,
        network: Callable[..., Tensor],
        target: Target,
        schedule: Schedule,
        bend: Bend = BEND,
        spectrum: Spectrum | None = None,
        no_class: int | None = None,
    ) -> None:
        self.network = network
        self.target, self.bend, self.spectrum, self.no_class = target, bend, spectrum, no_class
        self.lowest_log_snr, self.highest_log_snr = schedule.trained_range

    def given(self, labels: Tensor | None, guidance: float = 1.0) -> Denoise:
        """The denoiser that draws image i of a batch towards the class `labels[i]`."""
        if labels is None:
            return self
        return guided(partial(self, labels=labels.to(device_of(self))), self, guidance)

    def __call__(self, x: Tensor, level: Level, labels: Tensor | None = None) -> Tensor:
        signal, noise = level.signal / level.scale, level.noise / level.scale
        unit = x / level.scale
        # The network knows nothing of levels beyond those it was trained on.
        known = min(max(level.log_snr, self.lowest_log_snr), self.highest_log_snr)
        log_snr = x.new_full((1,), known)
        shown = self.spectrum.shown(unit, log_snr) if self.spectrum else unit
        if self.no_class is None:
            output = self.network(shown, log_snr)
        else:
            if labels is None:
                labels = x.new_full((1,), self.no_class, dtype=torch.long)
            output = self.network(shown, log_snr, labels)
        output = prediction(self.target, output, unit, signal, noise, self.bend, self.spectrum)
        # Solve unit = signal·x0 + noise·ε and output = a·x0 + b·ε for x0.
        a, b = target_mix(self.target, signal, noise)
        determinant = signal * b - noise * a
        return torch.add(unit * (b / determinant), output, alpha=-noise / determinant)


def device_of(denoise: Denoise) -> torch.device:
    """Where the denoiser's weights are. A plain function runs on the CPU."""
    network = getattr(denoise, "network", None)
    weights = network.parameters() if isinstance(network, nn.Module) else ()
    return next((each.device for each in weights), torch.device("cpu"))


def footprint_of(denoise: Denoise, image_shape: tuple[int, ...]) -> Footprint:
    """The size of the denoiser's activations for one image of shape (H, W, C)."""
    if not isinstance(denoise, Denoiser):
        return Footprint(1, 1)
    x = torch.zeros(1, *image_shape, device=device_of(denoise)).permute(0, 3, 1, 2)
    return measure_footprint(denoise.network, lambda: denoise(x, Level.from_log_snr(0)))
