"""How much a model copies, by the size of its training set and its passes over it."""

from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.timing import RESULTS, describe
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import copied_share
from diffusion.models import build_model
from diffusion.sampling import generate
from diffusion.settings import DataSettings, ModelSettings, SampleSettings, TrainSettings
from diffusion.sources import load_dataset
from diffusion.training import Trainer

RUNS = ((100, "auto"), (400, "auto"), (400, 120), (400, None), (1000, "auto"))


def main() -> None:
    dedicate_process()
    mnist, rows = load_dataset(DataSettings(held_out="validation"), Path()), []
    for count, epochs in RUNS:
        dataset = replace(mnist, train_images=mnist.train_images[:count])
        settings = TrainSettings.model_validate({"max_epochs": epochs}).for_images(count)
        model, data = build_model(ModelSettings(), 28, 1), [torch.tensor(dataset.train_images)]
        Trainer(model.network, model.objective(settings), data, settings).fit()
        images = generate(model, SampleSettings(n=512, sampler="fast")).images
        row = {"images": count, "max_epochs": epochs, "steps": settings.steps}
        rows.append(row | {"copied": copied_share(images, dataset)})
        print(rows[-1], flush=True)
    write_json(RESULTS / "copying.json", {"machine": describe(choose_hardware()), "runs": rows})


if __name__ == "__main__":
    main()
