"""Read the images, hold some out, and store them in one form."""

from diffusion.sources import load_dataset
from diffusion.study import layout
from diffusion.study.jobs import FetchJob
from diffusion.study.launch import start


def main() -> None:
    job = FetchJob.read()
    dataset = load_dataset(layout.located(job.data), layout.downloads(), job.needs_labels)
    dataset.save(layout.DATASET)
    print("\n".join(dataset.reading))


if __name__ == "__main__":
    start(main)
