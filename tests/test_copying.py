from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from diffusion.metrics import calibrate_copying, copied_share, nearest_pairs
from diffusion.metrics.damage import blurred, noised
from diffusion.sources.pixels import quantised


def with_images(mnist, train, held_out):
    return replace(mnist, train_images=train, held_out_images=held_out)


@pytest.mark.parametrize("count", [400, 5000])
def test_copies_count_and_new_images_do_not(count, mnist):
    train, fresh = mnist.train_images[:count], mnist.train_images[-400:]
    dataset = with_images(mnist, train, mnist.train_images[20_000 : 20_000 + count // 4])
    calibration, copies = calibrate_copying(dataset), train[-400:]

    def share(images):
        return copied_share(images, dataset, calibration)

    assert share(copies) == 1 and share(fresh) < 0.05
    assert share(np.concatenate([copies[:100], fresh[:300]])) == approx(0.25, abs=0.05)
    assert share(noised(copies, 16)) > 0.95 and share(blurred(copies, 0.7)) > 0.95
    assert share(copies // 2) == 1
    averages = train[:400].reshape(50, 8, 28, 28, 1).mean(1).astype(np.uint8)
    assert share(averages) < 0.05 and share(blurred(fresh, 2)) < 0.05


@pytest.mark.parametrize("tile", ["blank", "stock"])
def test_a_tile_that_fills_the_set_is_no_copy(tile, mnist):
    images = mnist.train_images[:2000].copy()
    images[::4] = images[0] if tile == "stock" else 0
    dataset = with_images(mnist, images[:1200], mnist.held_out_images[:400])
    assert copied_share(images[1200:], dataset) < 0.05
    assert copied_share(images[::4], dataset) == 0
    assert copied_share(images[:400], dataset) == 1


def test_a_copy_of_a_repeated_image_counts(mnist):
    train = mnist.train_images[:300]
    dataset = with_images(mnist, train.repeat(3, 0), mnist.held_out_images[:100])
    assert copied_share(noised(train, 8), dataset) == 1


def test_token_samples_are_held_against_quantised_images(mnist):
    dataset = with_images(mnist, mnist.train_images[:400], mnist.held_out_images[:200])
    assert copied_share(quantised(dataset.train_images, 2), dataset, levels=2) == 1
    assert copied_share(quantised(mnist.train_images[-400:], 2), dataset, levels=2) < 0.05


def test_the_nearest_pairs_put_copies_first(mnist):
    dataset = with_images(mnist, mnist.train_images[:3000], mnist.held_out_images[:100])
    samples = np.concatenate([mnist.train_images[-5:], noised(dataset.train_images[[2500]], 8)])
    pairs = nearest_pairs(samples, dataset, 3)
    assert np.array_equal(pairs.samples[0], samples[-1])
    assert np.array_equal(pairs.training_images[0], dataset.train_images[2500])
