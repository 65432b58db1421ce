"""Train and examine the judges, and stop the study if none of them earns a vote."""

from diffusion.study.jobs import JudgesJob
from diffusion.study.judging import make_judges, read_outcomes, require_a_vote
from diffusion.study.launch import start


def main() -> None:
    job = JudgesJob.read()
    make_judges(job)
    require_a_vote(read_outcomes(job.features))


if __name__ == "__main__":
    start(main)
