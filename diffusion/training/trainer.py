"""The training loop."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from diffusion.core.bars import progress_bar
from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.core.randomness import derive_seed, seeded
from diffusion.core.tensor_files import TensorFormat, copy_into
from diffusion.settings import TrainSettings
from diffusion.training import ranks
from diffusion.training.batches import BATCHES
from diffusion.training.graphs import Replayed
from diffusion.training.optimizers import ema_decay, make_optimizers, rate_factor

PROGRESS = TensorFormat("training state", 1)
SAVE_EVERY_SECONDS = 15.0
_CHECK_EVERY_STEPS = 25

_Number = float | Tensor


Prepared = tuple[list[Tensor], TrainSettings]


class Objective(NamedTuple):
    """`corrupt(*batch)` does all that is random, with torch's global generator, and returns
    tensors with a row for each example. `loss(network, *corrupted)` is the mean over the rows.

    `prepare` sees all the data once, and may change it and the settings. A `replayable` loss
    launches the same kernels for any batch, and can thus run as a CUDA graph.
    """

    corrupt: Callable[..., tuple[Tensor, ...]]
    loss: Callable[..., Tensor]
    prepare: Callable[[list[Tensor], TrainSettings], Prepared] | None = None
    replayable: bool = False


class Trainer:
    """Fits a network to the rows of `data`.

    A step's batch and noise depend only on the seed and the step's number. Arms thus share them,
    a resumed run repeats them, and each of several processes can take its rows of one batch.
    If `settings.steps` was set, all are taken. Otherwise `max_epochs` shortens the default.
    """

    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        data: Sequence[Tensor],
        settings: TrainSettings,
        seed: int = 0,
        hardware: Hardware | None = None,
    ) -> None:
        self.hardware = hardware or choose_hardware()
        device = self.hardware.device
        if "steps" not in settings.model_fields_set:
            settings = settings.for_images(len(data[0]))
        if settings.batch_size < ranks.world_size():
            raise StudyError(f"train.batch_size must be at least {ranks.world_size()} processes")
        self.network = network.to(device).train()
        self.data = [part.to(device) for part in data]
        if objective.prepare:
            self.data, settings = objective.prepare(self.data, settings)
        self.objective, self.settings, self.seed = objective, settings, seed
        self.optimizers = make_optimizers(network, settings, self.hardware.dtype)
        self.average = [p.detach().clone() for p in network.parameters()] if settings.ema else []
        self.losses = torch.zeros(settings.steps, device=device)
        self.steps_done = 0
        self._shared = DistributedDataParallel(network) if ranks.world_size() > 1 else network
        self._batches = BATCHES[settings.batches](self.data[0], settings.batch_size, seed)
        as_graph = objective.replayable and device.type == "cuda" and ranks.world_size() == 1
        self._replayed = Replayed(self._descend, device) if as_graph else None

    def fit(self, progress_file: Path | None = None, label: str = "training") -> Tensor:
        """Train to the end and return each step's loss. The network is left with its EMA weights.

        With a `progress_file`, start from it if it exists, and keep it up to date. The caller must
        give another file for other settings, data or code.
        """
        if progress_file:
            self.restore(progress_file)
        total, saved_at = self.settings.steps, time.monotonic()
        bar = progress_bar(label, total, self.steps_done, shown=ranks.rank() == 0)
        with bar, seeded(self.seed):
            while self.steps_done < total:
                self.step()
                bar.update()
                finished = self.steps_done == total
                save = finished or time.monotonic() - saved_at > SAVE_EVERY_SECONDS
                # Reading a loss makes the host wait for the device, so it is done seldom.
                if save or self.steps_done % _CHECK_EVERY_STEPS == 0:
                    bar.set_postfix(loss=self._recent_loss(), refresh=False)
                if save:
                    saved_at = time.monotonic()
                    if progress_file and ranks.rank() == 0:
                        self.save(progress_file)
        for parameter, average in zip(self.network.parameters(), self.average, strict=False):
            parameter.detach().copy_(average)
        self.network.eval()
        return self.losses.cpu()

    def step(self) -> None:
        """Take one optimiser step. This reseeds torch's global generator."""
        step, settings = self.steps_done, self.settings
        # Seeding every kind of device is slow where they are absent, as torch then queues a call.
        generators = torch.default_generator if self.hardware.device.type == "cpu" else torch
        generators.manual_seed(derive_seed(self.seed, "step", step))
        rows = self._batches.rows(step)
        batch = self.objective.corrupt(*(part.index_select(0, rows) for part in self.data))
        mine = [part.tensor_split(ranks.world_size())[ranks.rank()] for part in batch]
        pace = step + 1, rate_factor(settings, step), 1 - ema_decay(settings, step)
        if self._replayed:
            on_device = torch.tensor(pace).to(self.hardware.device, non_blocking=True)
            self.losses[step] = self._replayed(on_device, *mine)
        else:
            self.losses[step] = self._descend(pace, *mine)
        self.steps_done += 1

    def _descend(self, pace: tuple[float, ...] | Tensor, *batch: Tensor) -> Tensor:
        with self.hardware.autocast():
            share = len(batch[0]) / self.settings.batch_size
            loss = self.objective.loss(self._shared, *batch) * share
        (loss * ranks.world_size()).backward()
        self._update_weights(*pace)
        return ranks.sum_over_ranks(loss.detach())

    def save(self, path: Path) -> None:
        PROGRESS.save(path, self._state(), self.steps_done)

    def restore(self, path: Path) -> None:
        state, done = self._state(), torch.tensor(0)
        # Only the first rank reads the file, since other machines need not see it.
        if ranks.rank() == 0 and (progress := PROGRESS.load_if_whole(path)):
            saved, steps_done = progress
            done.fill_(steps_done)
            copy_into(state, saved, path)
        ranks.copy_from_first_rank([done, *state.values()])
        self.steps_done = int(done)

    def _state(self) -> dict[str, Tensor]:
        return {
            **{f"network.{name}": tensor for name, tensor in self.network.state_dict().items()},
            **{f"optimizer.{i}": optimizer.state for i, optimizer in enumerate(self.optimizers)},
            **{f"average.{i}": tensor for i, tensor in enumerate(self.average)},
            "losses": self.losses,
        }

    @torch.no_grad()
    def _update_weights(self, count: _Number, factor: _Number, to_average: _Number) -> None:
        """A CUDA graph would freeze plain numbers, so under a graph the arguments are tensors."""
        for optimizer in self.optimizers:
            rate, updates = optimizer.lr * factor, optimizer.updates(count)
            kept = 1 - rate * self.settings.weight_decay
            for parameter, update in zip(optimizer.parameters, updates, strict=True):
                if self.settings.weight_decay:
                    parameter.mul_(kept)
                if isinstance(rate, Tensor):
                    parameter.addcmul_(update, rate, value=-1)
                else:
                    parameter.sub_(update, alpha=rate)
                parameter.grad = None
        for parameter, average in zip(self.network.parameters(), self.average, strict=False):
            average.lerp_(parameter, to_average)

    def _recent_loss(self) -> float:
        start = max(self.steps_done - _CHECK_EVERY_STEPS, 0)
        recent = self.losses[start : self.steps_done].cpu()
        if not recent.isfinite().all():
            step = start + int((~recent.isfinite()).nonzero()[0]) + 1
            raise StudyError(
                f"the loss is not finite at step {step}; lower train.lr or train.muon_lr"
            )
        return float(recent.mean())
