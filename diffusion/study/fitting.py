"""Finding the band of log-SNR on which a model trains best. docs/fitting.md has the method."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator
from scipy.optimize import brute

from diffusion.study.fits import Fit
from diffusion.study.pilots import Pilot

Points = NDArray[np.float64]
"""Rows of a band's mean and the log of its width."""
Surface = Callable[[Points], NDArray[np.float64]]
RunPilots = Callable[[str, list[Pilot]], list[dict[str, Any]]]

_SCOUTS = np.array(list(product([-3, -1, 1, 3], np.log([1.2, 1.9, 3]))))
_LIMITS = np.array([[-4, np.log(0.9)], [5, np.log(3.5)]])
_AROUND = np.array([[0, 0], [-1, -0.25], [-1, 0.25], [1, -0.25], [1, 0.25]])
_SCOUT_SHARE, _SHORTER_SHARES = 0.25, (0.5, 0.25)
_LENGTHS, _SMOOTHING = np.array([4.0, 1.4]), 0.05
"""How far apart two bands are when they tell little of each other, and how noisy a pilot is."""


def fit_schedule(run: RunPilots, photographs: bool = False) -> Fit:
    """Short scouts map the whole range. Whole trainings then correct the map near its best."""
    # The few steps of a solver serve photographs best when they are spaced as linear's are.
    band = partial(_band, chain="linear") if photographs else _band
    scouts = run("scouting", [Pilot(band(point), _SCOUT_SHARE, True) for point in _SCOUTS])
    rough = _surface(_SCOUTS, _log_distances(scouts))
    near = (_lowest(rough, _LIMITS) + _AROUND).clip(*_LIMITS)
    *wholes, rival = run("refining", [*(Pilot(band(point)) for point in near), Pilot("linear")])
    correction = _surface(near, _log_distances(wholes) - rough(near))

    def surface(points: Points) -> NDArray[np.float64]:
        return rough(points) + correction(points)

    best = _lowest(surface, np.stack([near.min(0), near.max(0)]))
    shorter = run("timing", [Pilot(band(best), share) for share in _SHORTER_SHARES])
    expected = {"steps": rival["steps"], "distance": float(np.exp(surface(best[None])[0]))}
    return {
        "schedule": band(best),
        "scouts": scouts,
        "pilots": [*wholes, *shorter, rival],
        "steps_to_match": _steps_to_match(rival["distance"], [expected, *shorter]),
    }


def _band(point: Points, **options: str) -> dict[str, Any]:
    mean, width = float(point[0]), float(np.exp(point[1]))
    # Adding 0.0 turns −0.0 into 0.0.
    return {"name": "normal", "mean": round(mean, 1) + 0.0, "width": round(width, 1), **options}


def _log_distances(pilots: list[dict[str, Any]]) -> NDArray[np.float64]:
    return np.log([pilot["distance"] for pilot in pilots])


def _surface(points: Points, values: NDArray[np.float64]) -> Surface:
    """The mean of a Gaussian process through noisy values."""
    fitted = RBFInterpolator(
        points / _LENGTHS, values, kernel="gaussian", epsilon=1, smoothing=_SMOOTHING
    )
    return lambda where: np.asarray(fitted(where / _LENGTHS), np.float64)


def _lowest(surface: Surface, limits: Points) -> Points:
    ranges = tuple(map(tuple, limits.T))

    def height(point: Points) -> float:
        return float(surface(point[None])[0])

    return np.asarray(brute(height, ranges, Ns=46, finish=None))


def _steps_to_match(distance: float, runs: list[dict[str, Any]]) -> int | None:
    """The steps at which the runs, longest first, reach a distance. None if they never do."""
    steps, reached = np.log([[run["steps"], run["distance"]] for run in runs]).T
    if np.log(distance) < reached[0]:
        return None
    return round(math.exp(np.interp(np.log(distance), np.maximum.accumulate(reached), steps)))
