"""Read the images, hold some out, and store them in one form."""

from diffusion.sources import load_dataset
from diffusion.study.layout import DATASET, SCRATCH
from stages.common.jobs import FetchJob
from stages.common.launch import start


def main() -> None:
    dataset = load_dataset(FetchJob.read().data, SCRATCH / "downloads")
    dataset.save(DATASET)
    count, size, _, channels = dataset.train_images.shape
    classes = len(dataset.classes)
    print(
        f"{count:,} training and {len(dataset.held_out_images):,} held-out images, "
        f"{size}×{size}×{channels}, "
        + (f"in {classes} classes" if classes > 1 else "without labels")
    )


if __name__ == "__main__":
    start(main)
