"""Find a schedule for each arm that asks for `fitted`."""

from diffusion.core.files import write_json
from diffusion.study import layout
from diffusion.study.jobs import FitJob
from diffusion.study.launch import start


def main() -> None:
    job, fits = FitJob.read(), {}
    for name in job.arms:
        # Imported late, so that a study without such an arm never waits for torch.
        from diffusion.study.fitting import fit_schedule
        from diffusion.study.pilots import PilotRunner

        pilots = PilotRunner(job, name)
        fits[name] = fit_schedule(pilots.run, pilots.has_photographs())
    write_json(layout.FITS, fits)


if __name__ == "__main__":
    start(main)
