"""Read the images, hold some out, and store them in one form."""

from diffusion.sources import load_dataset
from diffusion.study import layout
from diffusion.study.jobs import FetchJob
from diffusion.study.launch import start


def main() -> None:
    dataset = load_dataset(layout.located(FetchJob.read().data), layout.downloads())
    dataset.save(layout.DATASET)
    count, size, _, channels = dataset.train_images.shape
    classes = len(dataset.classes)
    print(
        f"{count:,} training and {len(dataset.held_out_images):,} held-out images, "
        f"{size}×{size}×{channels}, "
        + (f"in {classes} classes" if classes > 1 else "without labels")
    )


if __name__ == "__main__":
    start(main)
