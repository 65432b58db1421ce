"""Train the feature nets that judge all the samples."""

from diffusion.core.files import write_json
from diffusion.metrics.judge_training import train_judge
from diffusion.sources import Dataset
from diffusion.study.layout import ACCURACIES, DATASET, judge_file
from stages.common.jobs import FeaturesJob
from stages.common.launch import start
from stages.common.progress import fingerprint, forget_progress, progress_folder


def main() -> None:
    job, dataset = FeaturesJob.read(), Dataset.load(DATASET)
    hardware, steps, accuracies = job.hardware(), job.features.steps, {}
    for name in job.features.judges:
        progress = progress_folder("features") / fingerprint(hardware, name, steps)
        judge = train_judge(name, dataset, steps, hardware, progress)
        judge.save(judge_file(name))
        if len(dataset.classes) > 1:
            guesses = judge.classify(judge.features(dataset.held_out_images)).numpy()
            accuracies[name] = float((guesses == dataset.held_out_labels).mean())
    write_json(ACCURACIES, accuracies)
    forget_progress("features")


if __name__ == "__main__":
    start(main)
