"""The linear denoiser, and the defaults that follow the data."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.fft import idctn

from diffusion.gaussian import Spectrum
from diffusion.gaussian.spectrum import are_photographs
from diffusion.metrics import copied_share
from diffusion.models import load_model, save_model
from diffusion.schedules import Level
from diffusion.settings import TrainSettings
from diffusion.sources.pixels import to_unit_range
from diffusion.study.record import Record
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.training import Trainer
from tests.helpers import ROOT, tiny_model


def smooth_images(count=4000, height=6, width=8):
    """Gaussian, with a variance that falls with frequency, and mostly in brightness."""
    decay = 1 + torch.arange(height)[:, None] + torch.arange(width)
    waves = torch.randn(count, 3, height, width) / decay
    planes = torch.from_numpy(idctn(waves.numpy(), axes=(2, 3), norm="ortho"))
    axes = torch.linalg.qr(torch.tensor([[1.0, 1, 1], [1, 0, -2], [1, -1, 1]]))[0]
    x = planes.movedim(1, -1) * torch.tensor([1, 0.4, 0.2]) @ axes.T
    return (140 + 127.5 * x).round().clamp(0, 255).byte()


def prepared(images, **settings):
    model = tiny_model(images.shape[1:3], images.shape[3], **settings)
    model.objective(TrainSettings()).prepare([images], TrainSettings())
    return model


@pytest.mark.parametrize("target", ["eps", "x0", "v", "flow"])
def test_an_untrained_model_is_the_exact_denoiser_of_gaussian_images(target, cpu):
    images, level = smooth_images(), Level.from_log_snr(2)
    clean = to_unit_range(images)
    noisy = level.noised(clean[:50], torch.randn_like(clean[:50]))
    mean, covariance = clean.flatten(1).mean(0), clean.flatten(1).T.cov()
    noised = level.signal**2 * covariance + level.noise**2 * torch.eye(len(mean))
    gain = level.signal * torch.linalg.solve(noised, covariance)
    exact = mean + (noisy.flatten(1) - level.signal * mean) @ gain
    ours = prepared(images, target=target).denoiser(cpu)(noisy, level).flatten(1)
    assert (ours - exact).square().mean() < 0.03 * (exact - mean).square().mean()


def test_photographs_are_told_from_digits(mnist):
    digits, photographs = torch.as_tensor(mnist.train_images[:2000]), smooth_images(100)
    assert not are_photographs(digits) and not are_photographs(digits.expand(-1, -1, -1, 3))
    assert are_photographs(photographs) and are_photographs(photographs[..., :1])
    assert prepared(digits).spectrum is None and prepared(photographs).spectrum
    assert prepared(digits, linear_denoiser=True).spectrum
    assert prepared(photographs, linear_denoiser=False).spectrum is None


def test_a_checkpoint_keeps_its_linear_denoiser_through_further_training(tmp_path, cpu):
    model, x, level = prepared(smooth_images(100)), torch.randn(2, 3, 6, 8), Level(0.8, 0.6)
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    loaded.objective(TrainSettings()).prepare([smooth_images(100) // 2], TrainSettings())
    assert torch.equal(loaded.denoiser(cpu)(x, level), model.denoiser(cpu)(x, level))


def test_a_released_checkpoint_never_gains_one():
    model = load_model(ROOT / "tests/stored/bounded-1.safetensors")
    images = smooth_images(20, model.size, model.size)[..., : model.channels]
    model.objective(TrainSettings()).prepare([images], TrainSettings())
    assert model.spectrum is None


def test_identical_images_have_a_finite_spectrum(cpu):
    images = torch.tensor([10, 200, 90], dtype=torch.uint8).expand(20, 8, 8, 3)
    assert Spectrum.of(images).variances.min() > 0
    model, settings = tiny_model(8, 3), TrainSettings(steps=3, batch_size=4)
    losses = Trainer(model.network, model.objective(settings), [images], settings, 0, cpu).fit()
    assert losses.isfinite().all()


def test_flips_mirror_half_of_a_batch_and_leave_its_noise():
    images, batches = smooth_images(8), []
    for flip in (False, True):
        torch.manual_seed(0)
        batches.append(tiny_model((6, 8), 3, target="x0").objective(TrainSettings(flip=flip)))
        batches[-1] = batches[-1].corrupt(images)
    (noisy, log_snr, plain), (noisy_flipped, _, flipped) = batches
    assert torch.equal(flipped[::2], plain[::2]) and torch.equal(flipped[1::2], plain[1::2].flip(3))
    signal = log_snr.sigmoid().sqrt().view(-1, 1, 1, 1)
    torch.testing.assert_close(noisy - signal * plain, noisy_flipped - signal * flipped)


def test_a_mirrored_copy_counts_once(mnist):
    few = replace(
        mnist, train_images=mnist.train_images[:2000], held_out_images=mnist.held_out_images[:500]
    )
    images = np.concatenate([few.train_images[:100, :, ::-1], mnist.held_out_images[500:700]])
    assert copied_share(images, few) < 0.05
    assert copied_share(images, few, mirrored=True) == pytest.approx(1 / 3, abs=0.05)


def test_the_report_gives_the_settings_that_photographs_were_trained_with():
    record = Record.load(ROOT / "metrics/record.json").model_copy(update={"photographs": True})
    arm = Results(record).arms["baseline"]
    assert arm.linear_denoiser is True and arm.train.weighting["bias"] > 0
    assert "over a linear denoiser" in write_report(Results(record), ())
