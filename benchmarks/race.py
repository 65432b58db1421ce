"""The peer and this project in one run, scored by the same judges, reference and N."""

import json
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from statistics import median

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import peer
from benchmarks.race_figure import race_figure
from benchmarks.ratios import JUDGES, Entry, ratios
from benchmarks.timing import RESULTS, best_time, describe, timed, timed_rounds
from diffusion.core.files import write_bytes, write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import nearest_distances, prepare_judge
from diffusion.metrics.sample_scores import score_samples
from diffusion.models import ImageModel, build_model
from diffusion.sampling import generate
from diffusion.settings import JudgeSettings, ModelSettings, SampleSettings, TrainSettings
from diffusion.sources import Dataset, Images
from diffusion.sources.mosaic import square_mosaic
from diffusion.sources.pictures import write_png
from diffusion.sources.pixels import to_unit_range
from diffusion.study import layout
from diffusion.study.report.style import rendered
from diffusion.training import Trainer

N = 1024
LADDER = (50, *range(80, 201, 20), 240, 300)
LADDER_SEEDS = (0, 1, 2)
SHORT = SampleSettings(n=N, sampler="dpmpp_2m_sde", steps=10)


class Race:
    def __init__(self, study: Path) -> None:
        self.hardware = choose_hardware()
        self.dataset = Dataset.load(study / layout.DATASET)
        self.judges = {
            name: prepare_judge(JudgeSettings(name=name), self.dataset, 900, self.hardware)
            for name in JUDGES
        }

    @cached_property
    def training_pixels(self) -> torch.Tensor:
        return to_unit_range(self.dataset.train_images).flatten(1)

    @cached_property
    def peer_setups(self) -> tuple[peer.Setup, peer.Setup]:
        """For training and for sampling. Their costs do not depend on the schedule."""
        return peer.Peer("linear", self.dataset.train_images, self.hardware).fastest_setups()

    def nearest_training_image(self, images: Images) -> float:
        """The median distance in pixels. Copies would lie nearer than held-out images do."""
        pixels = to_unit_range(images[:256]).flatten(1)
        return float(nearest_distances(pixels, self.training_pixels).median())

    def entry(self, name: str, images: Images, training: float, sampling: float) -> Entry:
        write_png(layout.SCRATCH / f"race/{name}.png", square_mosaic(images[:64]))
        scores = {key: score_samples(net, images) for key, net in self.judges.items()}
        entry = {
            "training_seconds": training,
            "sampling_seconds": sampling,
            **{judge: scores[judge]["frechet"] for judge in JUDGES},
            **{key: scores[JUDGES[0]][key] for key in ("floor", "precision", "recall")},
            "nearest_training_image": self.nearest_training_image(images),
        }
        print(name, {key: round(value, 2) for key, value in entry.items()}, flush=True)
        return entry

    def new_model(self, schedule: str, seed: int = 0) -> ImageModel:
        size, _, channels = self.dataset.train_images.shape[1:]
        return build_model(ModelSettings(schedule=schedule), size, channels, seed)

    def trained(
        self, schedule: str, settings: TrainSettings, limit: float = 0, seed: int = 0
    ) -> tuple[ImageModel, int]:
        model, data = self.new_model(schedule, seed), [torch.as_tensor(self.dataset.train_images)]
        trainer = Trainer(model.network, model.objective(settings), data, settings, seed)
        if limit:
            fit_within(trainer, limit)
        else:
            trainer.fit()
        return model, trainer.steps_done

    def ours(
        self,
        schedule: str,
        settings: TrainSettings,
        sampling: SampleSettings,
        limit: float = 0,
        seed: int = 0,
    ) -> Entry:
        (model, steps), training = timed(partial(self.trained, schedule, settings, limit, seed))
        samples, seconds = timed(lambda: generate(model, sampling, seed))
        name = f"{schedule}-ours-{steps}"
        return {"steps": steps} | self.entry(name, samples.images, training, seconds)

    def ladder(self, schedule: str) -> list[Entry]:
        """Ever longer runs. Each is a median, so that no lucky seed or quiet moment decides."""
        climbs = [
            [self.ours(schedule, short_run(steps), SHORT, seed=seed) for steps in LADDER]
            for seed in LADDER_SEEDS
        ]
        rungs = zip(*climbs, strict=True)
        return [{key: median(run[key] for run in runs) for key in runs[0]} for runs in rungs]

    def arm(self, schedule: str, equal_time: bool) -> Entry:
        rival = peer.Peer(schedule, self.dataset.train_images, self.hardware)
        setups = self.peer_setups
        _, training = timed(lambda: rival.train(setups[0]))
        arm: Entry = {"peer_setups": list(map(repr, setups))}
        for name, options in (("peer", ()), ("peer_solver", (20, True))):
            images, seconds = timed(partial(rival.sample, setups[1], N, *options))
            arm[name] = self.entry(f"{schedule}-{name}", images, training, seconds)
        arm["step_seconds"] = self.step_seconds(rival, schedule)
        full = SampleSettings(n=N)
        arm["default"] = self.ours(schedule, TrainSettings(), full)
        arm["ladder"] = self.ladder(schedule)
        if equal_time:
            arm["equal_time"] = self.ours(schedule, TrainSettings(steps=1_000_000), full, training)
        return arm | {"ratios": ratios(arm)}

    def step_seconds(self, rival: peer.Peer, schedule: str) -> list[dict[str, float]]:
        """The time of a sampling step on N images, in turns of about equal length."""
        model, _ = self.trained(schedule, short_run(100))
        steps = {"peer": 10, "ours": 100}
        jobs: dict[str, Callable[[], object]] = {
            "peer": partial(rival.sample, self.peer_setups[1], N, steps["peer"]),
            "ours": partial(generate, model, SampleSettings(n=N, steps=steps["ours"])),
        }
        return [{side: each[side] / steps[side] for side in each} for each in timed_rounds(jobs)]

    def share_of_peak(self, default: Entry) -> dict[str, float]:
        square = torch.randn(2048, 2048).to(self.hardware.device, self.hardware.dtype)
        peak = 2 * len(square) ** 3 / best_time(lambda: square @ square, repeats=10)
        network = self.new_model("linear").network
        with FlopCounterMode(display=False) as counter:
            output = network(to_unit_range(self.dataset.train_images[:2]), torch.zeros(2))
            forward = counter.get_total_flops() / 2
            output.sum().backward()
        trained = counter.get_total_flops() / 2 * default["steps"] * TrainSettings().batch_size
        return {
            "peak_gflops": peak / 1e9,
            "forward_mflop": forward / 1e6,
            "training": trained / default["training_seconds"] / peak,
            "sampling": forward * N * peer.T / default["sampling_seconds"] / peak,
        }


def fit_within(trainer: Trainer, seconds: float) -> None:
    """Keep resizing the run to its pace, so that the cooldown ends with the time."""
    start = time.perf_counter()
    while trainer.steps_done < trainer.settings.steps:
        trainer.step()
        steps = int(trainer.steps_done * seconds / (time.perf_counter() - start))
        trainer.settings = trainer.settings.model_copy(update={"steps": steps})


def short_run(steps: int) -> TrainSettings:
    """For seconds of training, more steps on smaller batches do better than the defaults."""
    return TrainSettings(steps=steps, batch_size=64, warmup_steps=5, muon_lr=0.035, cooldown=0.8)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="mnist", help="of the files in benchmarks/results")
    parser.add_argument("--study", type=Path, default=Path(), help="has the data")
    parser.add_argument("--brief", action="store_true", help="linear only")
    parser.add_argument("--speed-only", action="store_true", help="no run as long as the peer's")
    options = parser.parse_args()
    dedicate_process()
    race = Race(options.study)
    schedules = ["linear"] if options.brief else ["linear", "cosine"]
    arms = {schedule: race.arm(schedule, not options.speed_only) for schedule in schedules}
    results = {
        "machine": describe(race.hardware),
        "arms": arms,
        "held_out_nearest": race.nearest_training_image(race.dataset.held_out_images),
        "share_of_peak": race.share_of_peak(arms["linear"]["default"]),
    }
    write_json(RESULTS / f"{options.name}.json", results)
    write_bytes(RESULTS / f"{options.name}.png", rendered(race_figure(arms)))
    print(json.dumps(results | {"arms": {name: arms[name]["ratios"] for name in arms}}, indent=2))


if __name__ == "__main__":
    main()
