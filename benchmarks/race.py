"""The peer and this project in one sitting, scored by the same judges, reference and N."""

import json
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

import torch

from benchmarks import peer
from benchmarks.courses import COURSES, Course, shipped
from benchmarks.race_figure import race_figure
from benchmarks.ratios import Entry, first_as_good, ratios
from benchmarks.timing import RESULTS, describe, timed, timed_rounds
from diffusion.core.files import write_bytes, write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.core.randomness import seeded
from diffusion.metrics import Scorer, calibrate_copying, copied_share, prepare_judge
from diffusion.metrics.sample_scores import score_samples
from diffusion.models import ImageModel, build_model
from diffusion.sampling import generate
from diffusion.settings import Arm, SampleSettings
from diffusion.sources import Images, load_dataset
from diffusion.sources.mosaic import square_mosaic
from diffusion.sources.pictures import write_png
from diffusion.study import layout
from diffusion.study.report.style import rendered
from diffusion.training import Trainer

N, MANY = 1024, 10_000
PEER_SAMPLERS = {"peer": (peer.T, False), "peer_solver": (20, True)}
LADDER_SEEDS = (0, 1, 2)


class Race:
    def __init__(self, name: str, course: Course) -> None:
        self.name, self.course, self.hardware = name, course, choose_hardware()
        self.dataset = load_dataset(course.data, layout.downloads())
        self.judges = [
            prepare_judge(each, self.dataset, 900, self.hardware) for each in course.judges
        ]
        self.chance_of_copying = calibrate_copying(self.dataset)

    def entry(self, name: str, images: Images, training: float, sampling: float) -> Entry:
        write_png(layout.SCRATCH / f"race/{self.name}-{name}.png", square_mosaic(images[:64]))
        scores = [score_samples(judge, images) for judge in self.judges]
        entry = {
            "training_seconds": training,
            "sampling_seconds": sampling,
            **{j.label: got["frechet"] for j, got in zip(self.judges, scores, strict=True)},
            **{key: scores[0][key] for key in ("n", "floor", "precision", "recall")},
            "copied": copied_share(images, self.dataset, self.chance_of_copying),
        }
        print(name, {key: round(value, 2) for key, value in entry.items()}, flush=True)
        return entry

    def trained(self, arm: Arm, seed: int, seconds: float = 0) -> tuple[ImageModel, int]:
        images = self.dataset.train_images
        _, height, width, channels = images.shape
        model = build_model(arm.model, (height, width), channels, seed)
        data = [torch.as_tensor(images)]
        trainer = Trainer(model.network, model.objective(arm.train), data, arm.train, seed)
        if seconds:
            fit_within(trainer, seconds)
        else:
            trainer.fit()
        return model, trainer.steps_done

    def ours(self, arm: Arm, seed: int = 0, seconds: float = 0) -> Entry:
        (model, steps), training = timed(partial(self.trained, arm, seed, seconds))
        samples, sampling = timed(lambda: generate(model, arm.sample, seed))
        return {"steps": steps} | self.entry(f"ours-{steps}", samples.images, training, sampling)

    def rung(self, steps: int) -> Entry:
        """A median, so that no lucky seed or quiet moment decides."""
        runs = [self.ours(self.course.short(steps, N), seed) for seed in LADDER_SEEDS]
        return {key: median(run[key] for run in runs) for key in runs[0]}

    def ladder(self, race: Entry) -> list[Entry]:
        """Ever longer runs, up to the first that is as good as each of the peer's."""
        rungs, rivals = [], [race[name] for name in self.course.peer_runs]
        for steps in self.course.ladder:
            rungs.append(self.rung(steps))
            if all(first_as_good(race | {"ladder": rungs}, rival) for rival in rivals):
                break
        return rungs

    def equal_time(self, race: Entry) -> Entry | None:
        recipe, seconds = self.course.long, race["peer_solver"]["training_seconds"]
        return self.ours(recipe(MANY), seconds=seconds) if recipe else None

    def run(self) -> Entry:
        rival = peer.Peer("linear", self.dataset.train_images, self.hardware)
        setups = rival.fastest_setups()
        steps, training = timed(lambda: rival.train(setups[0], **self.course.peer_budget))
        found: Entry = {"machine": describe(self.hardware), "peer_setups": list(map(repr, setups))}
        found |= {"judges": [judge.label for judge in self.judges]}
        for name in self.course.peer_runs:
            images, seconds = timed(partial(rival.sample, setups[1], N, *PEER_SAMPLERS[name]))
            found[name] = {"steps": steps} | self.entry(name, images, training, seconds)
            found[name]["at_many"] = {judge.label: at_many(judge, images) for judge in self.judges}
        found["step_seconds"] = self.step_seconds(rival, setups[1])
        found["ladder"] = self.ladder(found)
        return found | {"equal_time": self.equal_time(found)}

    def step_seconds(self, rival: peer.Peer, setup: peer.Setup) -> list[dict[str, float]]:
        """The time of an ancestral step on N images, in turns of about equal length."""
        model, _ = self.trained(shipped(train={"steps": 20}), 0)
        steps = {"peer": 3, "ours": 30}
        jobs: dict[str, Callable[[], object]] = {
            "peer": partial(rival.sample, setup, N, steps["peer"]),
            "ours": partial(generate, model, SampleSettings(n=N, steps=steps["ours"])),
        }
        return [{side: each[side] / steps[side] for side in each} for each in timed_rounds(jobs)]


def at_many(scorer: Scorer, images: Images) -> float:
    """What MANY such samples would score. A distance is a + b/N (Chong & Forsyth 2020)."""
    features = scorer.judge.features(images)
    with seeded("halves"):
        halves = [h for _ in range(10) for h in features[torch.randperm(len(images))].chunk(2)]
    whole = scorer.distance(features)
    return whole - (fmean(map(scorer.distance, halves)) - whole) * (1 - len(images) / MANY)


def fit_within(trainer: Trainer, seconds: float) -> None:
    """Keep resizing the run to its pace, so that the cooldown ends with the time."""
    start = time.perf_counter()
    while trainer.steps_done < trainer.settings.steps:
        trainer.step()
        steps = int(trainer.steps_done * seconds / (time.perf_counter() - start))
        trainer.settings = trainer.settings.model_copy(update={"steps": steps})


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="mnist", choices=COURSES)
    summary = "repeat these of our runs, and keep the rest of the last race"
    parser.add_argument("--only", nargs="+", choices=("ladder", "equal_time"), help=summary)
    options = parser.parse_args()
    dedicate_process()
    race = Race(name := options.name, COURSES[name])
    if options.only:
        found = json.loads((RESULTS / f"{name}.json").read_bytes())
        found |= {part: getattr(race, part)(found) for part in options.only}
    else:
        found = race.run()
    write_json(RESULTS / f"{name}.json", found)
    write_bytes(RESULTS / f"{name}.png", rendered(race_figure(found)))
    print(json.dumps(ratios(found), indent=2))


if __name__ == "__main__":
    main()
