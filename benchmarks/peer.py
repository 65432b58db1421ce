"""The published baseline's recipe, built on `diffusers`.

It is project 26 of the image-generation guide in github.com/25621/ai-learning-guides.
"""

import copy
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from diffusers import DDPMScheduler, DPMSolverMultistepScheduler, UNet2DModel
from diffusers.utils import logging
from torch import Tensor
from torch.nn.functional import mse_loss

from benchmarks.timing import fastest
from diffusion.core.hardware import Hardware
from diffusion.networks.layers import zeroed
from diffusion.sampling.threads import run_on_threads
from diffusion.sources import Images
from diffusion.sources.pixels import to_uint8, to_unit_range

T = 300
STEPS = 1000

# It warns at every cast, even of a model that has no layer to keep in float32.
logging.set_verbosity_error()


@dataclass(frozen=True)
class Setup:
    hardware: Hardware
    layout: torch.memory_format
    batch_size: int = 64
    batch_on_each_core: bool = False


class Peer:
    def __init__(self, schedule: str, images: Images, best: Hardware, seed: int = 0) -> None:
        torch.manual_seed(seed)
        self.images, self.best = torch.as_tensor(images).to(best.device), best
        _, size, _, channels = images.shape
        self.network = UNet2DModel(
            sample_size=size,
            in_channels=channels,
            out_channels=channels,
            block_out_channels=(16, 32, 32),
            layers_per_block=1,
            norm_num_groups=8,
            time_embedding_dim=128,
            resnet_time_scale_shift="scale_shift",
            down_block_types=("DownBlock2D", "DownBlock2D", "AttnDownBlock2D"),
            up_block_types=("AttnUpBlock2D", "UpBlock2D", "UpBlock2D"),
            attention_head_dim=32,
        ).to(best.device)
        # The baseline starts by predicting no noise. `diffusers` has no option for that.
        zeroed(self.network.conv_out)
        linear = {"beta_start": 1e-4 * 1000 / T, "beta_end": 0.02 * 1000 / T}
        betas = linear if schedule == "linear" else {"beta_schedule": "squaredcos_cap_v2"}
        # By keyword, or `from_config` takes T for a default and puts 1,000 in its place.
        self.ddpm = DDPMScheduler(num_train_timesteps=T, **betas)
        # Thresholding at its default limit of 1 is the clamp that DDPMScheduler applies.
        self.solver = DPMSolverMultistepScheduler.from_config(
            self.ddpm.config, algorithm_type="sde-dpmsolver++", thresholding=True
        )

    def fastest_setups(self) -> tuple[Setup, Setup]:
        """For training and for sampling, by trying each."""
        precisions = {self.best, Hardware(self.best.device, torch.float32)}
        layouts = torch.contiguous_format, torch.channels_last
        training = itertools.starmap(Setup, itertools.product(precisions, layouts))
        choices = itertools.product(precisions, layouts, (64, 256), (False, True))
        sampling = itertools.starmap(Setup, choices)
        return (
            fastest({setup: partial(copy.deepcopy(self).train, setup, 8) for setup in training}),
            fastest({setup: partial(self.sample, setup, 512, 2) for setup in sampling}),
        )

    def train(self, setup: Setup, steps: int = STEPS, seconds: float = 0) -> int:
        """For so many seconds, if they are given. Return the steps that it took."""
        network = self.network.to(memory_format=setup.layout).train()
        weights = list(network.parameters())
        average = [weight.detach().clone() for weight in weights]
        optimizer = torch.optim.AdamW(weights, 3e-4, fused=True)
        end, done = time.perf_counter() + seconds, 0
        while time.perf_counter() < end if seconds else done < steps:
            done += 1
            clean = to_unit_range(self.images[torch.randint(len(self.images), (setup.batch_size,))])
            eps, t = torch.randn_like(clean), torch.randint(T, (len(clean),), device=clean.device)
            with setup.hardware.autocast():
                loss = mse_loss(network(self.ddpm.add_noise(clean, eps, t), t).sample, eps)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            with torch.no_grad():
                torch._foreach_lerp_(average, weights, 1 - 0.995)
        for weight, averaged in zip(weights, average, strict=True):
            weight.detach().copy_(averaged)
        return done

    def sample(self, setup: Setup, count: int, steps: int = T, solver: bool = False) -> Images:
        dtype, device = setup.hardware.dtype, setup.hardware.device
        network = copy.deepcopy(self.network).to(dtype=dtype, memory_format=setup.layout).eval()
        images = to_unit_range(self.images[:count]).normal_()

        @torch.no_grad()
        def denoise(batch: Tensor) -> Iterator[None]:
            scheduler: Any = copy.deepcopy(self.solver if solver else self.ddpm)
            scheduler.set_timesteps(steps, device)
            x = batch
            for t in scheduler.timesteps:
                x = scheduler.step(network(x.to(dtype), t).sample.float(), t, x).prev_sample
                yield
            batch.copy_(x)

        batches = images.split(setup.batch_size)
        groups = [batches] if setup.batch_on_each_core else [(batch,) for batch in batches]
        for group in groups:
            run_on_threads(denoise, group, device)
        return to_uint8(images)
