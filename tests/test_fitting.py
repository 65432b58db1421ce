"""The search for a schedule, on made-up pilots whose best band is known."""

import math

import numpy as np
import pytest
from pytest import approx

from diffusion.study.fitting import fit_schedule


def bowl(mean, width, luck=0.0, seed=0, linear=20):
    """The distance is 10 at the best band, and falls with the square root of the steps."""
    rng = np.random.default_rng(seed)

    def true_distance(band):
        if band == "linear":
            return linear
        away = ((band["mean"] - mean) / 3) ** 2 + math.log(band["width"] / width) ** 2
        return 10 * (1 + away)

    def result(pilot):
        distance = true_distance(pilot.schedule) / pilot.share**0.5 * rng.lognormal(0, luck)
        return {"schedule": pilot.schedule, "steps": 1000 * pilot.share, "distance": distance}

    return (lambda label, pilots: list(map(result, pilots))), true_distance


@pytest.mark.parametrize(("mean", "width"), [(-1, 1.5), (2.5, 2.5), (-3, 1.2), (4, 3)])
def test_the_best_band_is_found_despite_luck(mean, width):
    found = []
    for seed in range(5):
        run, true_distance = bowl(mean, width, 0.05, seed)
        found.append(true_distance(fit_schedule(run)["schedule"]))
    assert np.mean(found) < 10.7


def test_the_steps_to_match_linear():
    fit = fit_schedule(bowl(-1, 1.5, linear=16)[0])
    assert fit["steps_to_match"] == approx(1000 * (10 / 16) ** 2, rel=0.1)
    assert fit_schedule(bowl(-1, 1.5, linear=8)[0])["steps_to_match"] is None


def test_on_photographs_every_band_is_tried_and_given_with_linears_chain():
    fit = fit_schedule(bowl(-1, 1.5)[0], photographs=True)
    *bands, linear = (run["schedule"] for run in [fit, *fit["scouts"], *fit["pilots"]])
    assert {band["chain"] for band in bands} == {"linear"} and linear == "linear"
    assert "chain" not in fit_schedule(bowl(-1, 1.5)[0])["schedule"]
