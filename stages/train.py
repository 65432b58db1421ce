"""Train one arm under one seed."""

from contextlib import nullcontext
from pathlib import Path

import torch
from filelock import FileLock

from diffusion.core.files import write_bytes
from diffusion.models import build_model, save_model
from diffusion.sources import Dataset
from diffusion.study.layout import DATASET
from diffusion.training import Trainer, ranks
from stages.common.jobs import TrainJob
from stages.common.launch import requested_run, spread_over, start
from stages.common.progress import fingerprint, progress_folder


def main() -> None:
    run = requested_run()
    job = TrainJob.read(run.arm)
    spread_over(job.processes, "stages.train")
    images = torch.from_numpy(Dataset.load(DATASET).train_images)
    model = build_model(job.model, images.shape[1], images.shape[3], run.seed)
    hardware = model.suitable(job.hardware())
    folder = Path(job.reuse) if job.reuse else progress_folder(str(run))
    progress = folder / fingerprint(hardware, job.model, job.train, job.processes, run.seed)
    with ranks.joined_ranks(hardware.device):
        is_first = ranks.rank() == 0
        objective = model.objective(job.train)
        trainer = Trainer(model.network, objective, [images], job.train, run.seed, hardware)
        # Runs that share a training take turns, and all but the first find it finished.
        with FileLock(f"{progress}.lock") if job.reuse and is_first else nullcontext():
            losses = trainer.fit(progress, str(run))
    if is_first:
        save_model(model, run.checkpoint)
        rows = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses.tolist(), start=1))
        write_bytes(run.log, ("step,loss\n" + "".join(rows)).encode())


if __name__ == "__main__":
    start(main)
