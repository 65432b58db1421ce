"""Score one run: its samples under each judge, and its model on held-out images."""

from diffusion.core.files import write_json
from diffusion.metrics.judges import Judge
from diffusion.metrics.model_scores import score_model
from diffusion.metrics.sample_scores import score_samples
from diffusion.metrics.sampler_sweep import sweep_samplers
from diffusion.models import load_model
from diffusion.sources import Dataset, Samples
from diffusion.study.layout import DATASET, judge_file
from stages.common.jobs import FrechetJob
from stages.common.launch import requested_run, start


def main() -> None:
    run = requested_run()
    job, dataset = FrechetJob.read(run.arm), Dataset.load(DATASET)
    model, images = load_model(run.checkpoint), Samples.load(run.samples).images
    hardware, levels = job.hardware(), model.settings.levels
    judges = {name: Judge.load(judge_file(name)).to(hardware.device) for name in job.judges}
    by_judge = {name: score_samples(net, dataset, images, levels) for name, net in judges.items()}
    figures, denoising = score_model(
        model, dataset.held_out_images, hardware, job.likelihood_images, job.likelihood_cut_off
    )
    sweep = sweep_samplers(
        model, job.sample, job.sampler_budgets, list(judges.values()), dataset, run.seed, hardware
    )
    scores = {"judges": by_judge, "model": figures, "denoising": denoising, "samplers": list(sweep)}
    write_json(run.scores, scores)


if __name__ == "__main__":
    start(main)
