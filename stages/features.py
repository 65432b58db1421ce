"""Train the judges that score all the samples, side by side."""

from diffusion.study.jobs import JudgesJob
from diffusion.study.judging import make_judges
from diffusion.study.launch import start


def main() -> None:
    make_judges(JudgesJob.read())


if __name__ == "__main__":
    start(main)
