"""Draw one run's samples."""

from diffusion.models import load_model
from diffusion.sampling import generate
from diffusion.training import ranks
from stages.common.jobs import SampleJob
from stages.common.launch import requested_run, spread_over, start
from stages.common.progress import forget_progress


def main() -> None:
    run = requested_run()
    job = SampleJob.read(run.arm)
    spread_over(job.processes, "stages.sample")
    model, hardware = load_model(run.checkpoint), job.hardware()
    # Only now is it certain that DVC has stored the checkpoint.
    forget_progress(str(run))
    with ranks.joined_ranks(hardware.device):
        samples = generate(model, job.sample, run.seed, hardware)
        if ranks.rank() == 0:
            samples.save(run.samples)


if __name__ == "__main__":
    start(main)
