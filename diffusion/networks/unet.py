"""A U-Net, from the classic DDPM shape to a lean one that is made for CPUs."""

import math
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, sides
from diffusion.networks import classic, lean
from diffusion.networks.layers import Attention, GroupNorm, TimeEmbedding, zeroed
from diffusion.settings import NetworkSettings


class Remember(nn.Module):
    """Marks where a skip connection starts."""


class Recall(nn.Module):
    """Marks where the latest skip connection ends."""


class UNet(nn.Module):
    """Maps images (N, C, H, W) and log-SNRs, (N,) or (1,), to float32 maps of that size.

    With `input_skip`, the lean style adds its input, times a gain learned from λ, to its output.
    Its narrow layers then need not carry the noise from end to end. With `classes`, it also takes
    labels below that number, (N,) or (1,). `clock` may turn log-SNRs into step numbers.
    """

    replayable = True

    def __init__(
        self,
        settings: NetworkSettings,
        size: Size,
        in_channels: int,
        out_channels: int,
        input_skip: bool = True,
        classes: int = 0,
        clock: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.size, self.in_channels = settings, size, in_channels
        self.is_lean = settings.style == "lean"
        self.widths = settings.widths_for(in_channels)
        patch, width = settings.patch, self.widths[0]
        # Any size is padded to one that every level can halve.
        self.stride, self.sizes = settings.stride, settings.map_sizes(size)
        self.cells = self.sizes[0], settings.map_sizes(sides(size)[1])[0]

        self.clock = clock or nn.Identity()
        self.embed = TimeEmbedding(settings.embedding, settings.is_told_step)
        self.conv_in = nn.Conv2d(in_channels * patch**2, width, 3, padding=1, bias=not self.is_lean)
        self.position = nn.Parameter(torch.zeros(1, width, *self.cells)) if self.is_lean else None
        self.layers = nn.ModuleList(self._lean_layers() if self.is_lean else self._classic_layers())
        if not settings.zero_residuals:
            for layer in self.layers.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    layer.reset_parameters()
        last = [] if self.is_lean else [GroupNorm(settings.groups, width), nn.SiLU()]
        self.before_out = nn.Sequential(*last)
        self.conv_out = zeroed(nn.Conv2d(width, out_channels * patch**2, 3, padding=1))
        has_gain = input_skip and self.is_lean
        self.embed_gain = zeroed(nn.Linear(settings.embedding, 1)) if has_gain else None
        # Made last, so that all the other weights start as they do without it.
        self.embed_class = nn.Embedding(classes, settings.embedding) if classes else None
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, log_snr: Tensor, labels: Tensor | None = None) -> Tensor:
        # Without a position map or a dense stage, any size will do.
        size = sides(self.size) if self.is_lean or self.settings.dense else x.shape[2:]
        if x.ndim != 4 or x.shape[1:] != (self.in_channels, *size):
            shapes = f"{(self.in_channels, *sides(self.size))}, not {(*x.shape[1:],)}"
            raise StudyError(f"the network takes images of {shapes}")
        time = self.clock(log_snr)
        of_class = None if self.embed_class is None else self.embed_class(labels)
        embedding = self.embed(time, of_class)
        h = x.to(embedding.dtype)
        below, right = (-side % self.stride for side in x.shape[2:])
        if below or right:
            h = pad(h, (0, right, 0, below))
        h = self.conv_in(lean.to_patches(h, self.settings.patch))
        if self.position is not None:
            h += self.position.to(h.dtype)
        skips = []
        for layer in self.layers:
            if isinstance(layer, Remember):
                skips.append(h)
            elif isinstance(layer, Recall):
                h = h + skips.pop() if self.is_lean else torch.cat([h, skips.pop()], dim=1)
            else:
                h = layer(h, embedding)
        h = lean.from_patches(self.conv_out(self.before_out(h)), self.settings.patch)
        output = h[..., : x.shape[2], : x.shape[3]].float()
        if self.embed_gain is None:
            return output
        return torch.addcmul(output, x, self.embed_gain(embedding).float().view(-1, 1, 1, 1))

    def _attention(self, width: int, level: int) -> Iterator[nn.Module]:
        if self.sizes[level] in self.settings.attention:
            yield Attention(width, self.settings.groups)

    def _dense(self) -> Iterator[nn.Module]:
        if self.settings.dense:
            cells = math.prod(self.cells) // 4 ** (len(self.sizes) - 1)
            yield lean.Dense(self.widths[-1], cells, self.settings.dense, self.settings.embedding)

    def _lean_layers(self, level: int = 0) -> Iterator[nn.Module]:
        """Blocks, the levels below or the dense stage, and blocks again."""
        width, *lower = self.widths[level:]

        def blocks() -> Iterator[nn.Module]:
            for _ in range(self.settings.blocks):
                yield lean.Block(width, self.settings.groups, self.settings.embedding)
                yield from self._attention(width, level)
            if not lower:
                yield from self._dense()

        yield from blocks()
        if lower:
            yield from (Remember(), lean.Down(width, lower[0]))
            yield from self._lean_layers(level + 1)
            yield from (lean.Up(lower[0], width), Recall())
        yield from blocks()

    def _classic_layers(self) -> Iterator[nn.Module]:
        """Every layer on the way down feeds one block on the way up."""
        widths, blocks, groups = self.widths, self.settings.blocks, self.settings.groups
        block = partial(classic.Block, groups=groups, embedding=self.settings.embedding)
        width, lowest, skips = widths[0], len(widths) - 1, [widths[0]]
        yield Remember()
        for level, wanted in enumerate(widths):
            for _ in range(blocks):
                yield from (block(width, wanted), *self._attention(wanted, level))
                yield Remember()
                width = wanted
                skips.append(width)
            if level < lowest:
                yield from (classic.Resample(width, up=False), Remember())
                skips.append(width)
        yield block(width, width)
        yield from (*self._attention(width, lowest), *self._dense())
        yield block(width, width)
        for level, wanted in reversed(list(enumerate(widths))):
            for _ in range(blocks + 1):
                yield from (Recall(), block(width + skips.pop(), wanted))
                width = wanted
                yield from self._attention(width, level)
            if level:
                yield classic.Resample(width, up=True)
