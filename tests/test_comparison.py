import json
import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.coverage import FOLDER, WORLDS, coverage, power, width
from diffusion.core.errors import StudyError
from diffusion.metrics.comparison import compare_arms, compare_measures, mean_interval

# Two patterns of luck with mean 0, std 1 and no correlation.
LUCK = np.array([[1, -1, 1, -1, 1, -1, 1, -1], [1, 1, -1, -1, 1, 1, -1, -1]]) * math.sqrt(7 / 8)


def two_arms(ratios, spread):
    """Eight seeds, and a judge for each ratio."""
    a, b = np.exp(spread * LUCK)[..., None]
    return {"a": a * np.ones(len(ratios)), "b": b * ratios}


def many_arms(arms, seeds, judges=2):
    luck = np.random.default_rng(0).normal(0, 0.11, (arms, seeds, judges))
    return {f"arm{i}": 20 * np.exp(rows) for i, rows in enumerate(luck)}


def half_width(ratio):
    return math.log(ratio["high"] / ratio["low"]) / 2


def test_uncorrelated_arms_get_students_interval_on_the_logs():
    found = compare_arms(two_arms([0.5, 0.8], 0.1), judges=["conv", "dense"])["b"]
    half = stats.t(13).ppf(0.975) * 0.1 * math.sqrt(2 / 8)
    wanted = [math.sqrt(0.4) * math.exp(side * half) for side in (0, -1, 1)]
    assert [found[key] for key in ("mean", "low", "high")] == approx(wanted)
    assert [found["judges"][judge]["mean"] for judge in ("conv", "dense")] == approx([0.5, 0.8])
    assert found["judges"]["conv"]["high"] == approx(0.5 * math.exp(half))


def test_strongly_paired_measures_get_the_paired_interval():
    a = np.exp(LUCK[0, :, None] + [0, -9])
    b = a * [0.98, 1.01] * np.exp(0.004 * LUCK[1, :, None])
    for column, found in enumerate(compare_measures({"a": a, "b": b})["b"]):
        wanted = stats.ttest_rel(np.log(b[:, column]), np.log(a[:, column])).confidence_interval()
        assert np.log([found["low"], found["high"]]) == approx(wanted, abs=1e-6)
    assert half_width(compare_measures({"a": a, "b": b}, paired=False)["b"][0]) > 1


@pytest.mark.parametrize(
    ("ratios", "spread", "verdict"),
    [
        ([0.7, 0.7], 0.1, "b is better"),
        ([1.4, 1.4], 0.1, "a is better"),
        ([0.6, 1.0], 0.1, "b is better"),
        ([1.0, 1.0], 0.02, "equivalent"),
        ([0.95, 0.95], 0.01, "equivalent"),
        ([0.95, 1.05], 0.01, "equivalent"),
        ([0.95, 0.95], 0.2, "undecided"),
        ([0.5, 2.0], 0.05, "the judges disagree: b is better by judge 1; a is better by judge 2"),
    ],
)
def test_verdicts(ratios, spread, verdict):
    found = compare_arms(two_arms(ratios, spread))["b"]
    assert found["verdict"] == verdict
    assert (found["seeds_needed"] is not None) == (verdict == "undecided")


def test_the_margin_is_the_users():
    arms = two_arms([0.95], 0.01)
    assert compare_arms(arms, equivalent_within=0.02)["b"]["verdict"] == "b is better"


def test_the_advice_rests_on_the_spread_and_not_on_the_gap():
    def advice(ratio, spread):
        return compare_arms(two_arms([ratio], spread))["b"]["seeds_needed"]

    # 2.03 · 0.2 · √(2/n) falls below log 1.1 at n = 36.
    assert advice(1.0, 0.2) == advice(0.85, 0.2) == 36
    # This interval is narrower than the margin, so the advice is for half of it.
    assert advice(0.95, 0.08) == 23


def test_swapping_two_arms_inverts_the_ratio():
    arms = many_arms(2, 5)
    there, back = compare_arms(arms)["arm1"], compare_arms(arms, against={"arm0": "arm1"})["arm0"]
    assert (there["low"], there["against"]) == (approx(1 / back["high"]), "arm0")


def test_other_arms_lend_their_spread():
    arms, pair = many_arms(9, 3), {"arm1": "arm0"}
    alone = compare_arms({arm: arms[arm] for arm in ("arm0", "arm1")})["arm1"]
    assert half_width(compare_arms(arms, against=pair)["arm1"]) < 0.8 * half_width(alone)
    assert compare_arms(arms, against=pair, shared_trainings=[arms])["arm1"] == alone


@pytest.mark.parametrize("failed", [[900, 901, 902], [300, 9000, 2000], [20, 21, 400]])
def test_a_failed_arm_leaves_the_others_intervals_alone(failed):
    arms, pairs = many_arms(5, 3, 1), {"arm1": "arm0", "arm2": "arm0"}
    assert compare_arms(arms | {"static": failed}, against=pairs) == compare_arms(
        arms, against=pairs
    )


def test_static_loses_at_three_seeds():
    arms = many_arms(3, 3, 1) | {"static": [900, 1300, 1100]}
    assert compare_arms(arms)["static"]["verdict"] == "arm0 is better"


def test_unequal_sets_need_no_pairing():
    a, b = np.exp(0.1 * LUCK[0]), 2 * np.exp(0.2 * LUCK[1, :4])
    found = compare_arms({"a": a, "b": b, "lone": [3.0]}, paired=False)
    welch = stats.ttest_ind(np.log(b), np.log(a), equal_var=False).confidence_interval()
    assert 1 < half_width(found["b"]) / ((welch.high - welch.low) / 2) < 1.15
    assert (found["b"]["mean"], found["lone"]["mean"]) == approx((2, 3))
    assert found["lone"]["low"] is None


def test_one_seed_gives_a_ratio_and_no_interval():
    found = compare_arms({"a": [[4, 1]], "b": [[2, 2]]})["b"]
    assert (found["mean"], found["low"], found["high"]) == (approx(1), None, None)
    assert (found["verdict"], found["seeds_needed"]) == ("undecided", None)
    assert compare_arms({"a": [[1.0]]}) == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ([3, 4, 5], [3, 4, 5], "equivalent"),
        ([0, 0, 0], [0, 0, 0], "equivalent"),
        ([2, 2, 2], [1, 1, 1], "b is better"),
        ([3, 4, 5], [0, 0, 0], "b is better"),
        ([3, 4], [0, 4], "undecided"),
        ([1e-300, 1e300], [1e300, 1e-300], "undecided"),
    ],
)
def test_degenerate_distances_give_finite_answers(a, b, verdict):
    for arms in ({"a": a, "b": b}, {"a": a, "b": b, "c": a, "d": a}):
        found = json.loads(json.dumps(compare_arms(arms), allow_nan=False))["b"]
        assert found["verdict"] == verdict and 0 < found["low"] <= found["mean"] <= found["high"]


@pytest.mark.parametrize(
    ("b", "options", "cause"),
    [
        ([1, math.nan], {}, "finite"),
        ([], {}, "at least one"),
        ([1, -1], {}, "0 or more"),
        ([[1], [1, 2]], {}, "array of numbers"),
        (1.0, {}, "shape"),
        ([[1, 2], [1, 2]], {}, "same judges"),
        ([1, 2, 3], {}, "same seeds"),
        ([1, 2], {"against": {"b": "c"}}, "unknown arm 'c'"),
        ([1, 2], {"against": {"b": "b"}}, "itself"),
        ([1, 2], {"shared_trainings": [["a", "b"], ["b"]]}, "twice"),
        ([1, 2], {"judges": ["conv", "dense"]}, "names"),
        ([1, 2], {"equivalent_within": 0}, "above 0"),
    ],
)
def test_refusals(b, options, cause):
    with pytest.raises(StudyError, match=cause):
        compare_arms({"a": [1, 2], "b": b}, **options)


def test_a_large_study_nears_the_normal_interval():
    found = compare_arms(many_arms(100, 1000, 1))
    half = stats.norm.ppf((1 + 0.95 ** (1 / 99)) / 2) * 0.11 * math.sqrt(2 / 1000)
    assert [half_width(ratio) for ratio in found.values()] == approx([half] * 99, rel=0.1)


def test_a_mean_has_students_interval():
    assert mean_interval([-1, 0, 4]) == approx({"mean": 1, "low": -5.572411, "high": 7.572411})
    assert mean_interval([2]) == {"mean": 2, "low": None, "high": None}


@pytest.mark.parametrize("world", WORLDS)
def test_the_intervals_cover_the_truth(world):
    # 0.93 allows for the chance error of 4,000 studies. The benchmark is held to 0.94 below.
    sizes = [(2, 2), (2, 8), (3, 12), (10, 3)]
    assert min(coverage(WORLDS[world], *size, studies=4000) for size in sizes) >= 0.93


def test_the_committed_simulation_is_of_this_method_and_covers():
    table = json.loads((FOLDER / "results/coverage.json").read_bytes())["coverage"]
    cells = [share for world in WORLDS for row in table[world].values() for share in row.values()]
    assert min(cells) >= 0.94
    again = coverage(WORLDS["real luck"], 3, 3)
    assert again == approx(table["real luck"]["3 arms"]["3 seeds"], abs=2e-4)


def test_six_seeds_find_a_distance_that_is_a_quarter_lower():
    assert power(0.75, studies=4000) > 0.9


def test_weak_pairing_costs_no_width():
    assert width(0.0) < 0.97 and width(0.3) < 1.02
