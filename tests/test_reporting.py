import json
import re

import numpy as np
import pytest
import yaml
from pytest import approx

from diffusion.core.hardware import choose_hardware
from diffusion.study.gathering import schedule_curves
from diffusion.study.params import Study
from diffusion.study.provenance import made_by
from diffusion.study.record import Record
from diffusion.study.report.charts import classes_figure, schedules_figure, scores_figure
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.series import series_by_setting
from diffusion.study.report.style import rendered
from diffusion.study.report.summary import summarise
from diffusion.study.report.tables import schedule_table
from diffusion.study.report.verdicts import denoising_ratios, likelihood_ratios, verdicts

STEADY_GAP = {"a": [10, 20, 30], "b": [7, 14.1, 20.9]}


def results(distances, overrides=None, second_judge=None, copied=None, scores=None, **settings):
    """Arms train apart, so that none is taken to share another's luck."""

    def run(arm, seed):
        rest = {"n": 64, "floor": 0.001, "kid": 1, "precision": 0.5, "recall": 0.5} | (scores or {})
        conv, other = distances[arm][seed], (second_judge or distances)[arm][seed]
        return {
            "seed": seed,
            "judges": {"conv": rest | {"frechet": conv}, "random": rest | {"frechet": other}},
            "copied": (copied or {}).get(arm, 0),
            "model": {"nll_bound": conv, "nll_bound_error": 0},
            "denoising": [[-1, conv], [0, 1 + seed], [1, 1 / conv]],
            "made_by": [made_by(choose_hardware("cpu"))],
        }

    seeds = range(len(distances["a"]))
    arms = overrides or {arm: {"train": {"lr": 1 + place}} for place, arm in enumerate(distances)}
    study = Study(seeds=seeds, arms={arm: arms.get(arm, {}) for arm in distances}, **settings)
    runs = {arm: [run(arm, seed) for seed in seeds] for arm in distances}
    curves = {arm: schedule_curves(study.arm(arm)) | {"loss": [[900, 1]]} for arm in distances}
    return Results(Record(study=study, runs=runs, curves=curves))


def verdict(*arguments, **options):
    return verdicts(results(*arguments, **options))[0].words


def report(found):
    return write_report(found, ())


def test_the_report_opens_with_the_answer_and_the_summary_has_the_ratio():
    found = results(STEADY_GAP, {"a": {"schedule": "linear"}})
    assert report(found).startswith("# Report\n\n## Verdict\n\n**b (cosine) is better than a (lin")
    ratio = summarise(found)["ratio"]["b"]
    assert ratio["low"] < ratio["mean"] == approx(0.7, abs=0.002) and ratio["high"] < 1
    assert summarise(found)["difference"]["b"]["verdict"] == "b is better"


def test_the_margin_is_the_users():
    assert verdict(STEADY_GAP, equivalent_within=1) == "equivalent"


def test_the_published_gap_is_undecided_and_the_advice_is_a_command():
    found = results({"a": [41.4, 41.0, 36.3], "b": [71.0, 53.0, 30.3]})
    difference = summarise(found)["difference"]["b"]
    seeds = yaml.safe_load(re.search(r"dvc exp run -S 'seeds=(.*)'", report(found))[1])
    assert difference["verdict"] == "undecided" and seeds == list(range(difference["seeds_needed"]))
    assert f"adds {2 * (len(seeds) - 3)} trainings" in report(found)


def test_one_seed_gives_no_verdict_and_no_nan():
    found = results({"a": [1.0], "b": [99.0]})
    assert "training's luck is not covered" in report(found)
    summary = summarise(found)
    assert summary["ratio"] == {"b": {"mean": 99}}
    assert summary["difference"]["b"]["verdict"] == "undecided"
    assert "margin" not in json.dumps(summary, allow_nan=False)


def test_judges_disagree_only_when_they_find_opposite_things():
    said = verdict(STEADY_GAP, second_judge={"a": STEADY_GAP["b"], "b": STEADY_GAP["a"]})
    assert said == "the judges disagree: b is better by conv; a is better by random"
    assert "disagree" not in verdict(STEADY_GAP, second_judge={"a": [1, 2, 3], "b": [2, 1, 3]})


def test_a_judge_without_a_vote_has_no_say():
    record = results({"a": STEADY_GAP["b"], "b": STEADY_GAP["a"]}, second_judge=STEADY_GAP).record
    found = Results(record.model_copy(update={"judges": {"conv": {"votes": False}}}))
    assert verdicts(found)[0].words == "b is better" and summarise(found)["frechet"]["b"] == 14


@pytest.mark.parametrize(
    ("copied", "expected"),
    [({"b": 0.9}, "undecided"), ({"b": 0.01}, "b is better"), ({"a": 0.9}, "b is better")],
)
def test_an_arm_cannot_win_by_copying_more(copied, expected):
    found = results(STEADY_GAP, copied=copied)
    assert summarise(found)["difference"]["b"]["verdict"] == expected
    assert ("which could be why" in report(found)) == (expected == "undecided")


def test_small_distances_keep_their_significant_figures():
    found = results({"a": [0.0041, 0.0043, 0.0042], "b": [0.004, 0.004, 0.004]})
    assert "| 0.00420 ± 0.00025 |" in report(found) and summarise(found)["frechet"]["b"] == 0.004


@pytest.mark.filterwarnings("error")
def test_any_class_name_is_readable_and_stays_text():
    classes = ["café", "猫", "a|b <i> $x$" + "!" * 20]
    shares = {key: [0.2, 0.3, 0.5] for key in ("class_shares", "real_class_shares")}
    scores = shares | {"classes": classes, "frechet_balanced": 1, "class_imbalance": 0}
    found = results(STEADY_GAP, scores=scores)
    assert rendered(figure := classes_figure(found, "conv"))
    assert [x.get_text() for x in figure.axes[0].get_xticklabels()] == ["café", "no. 2", "no. 3"]
    assert r"no. 2 is 猫; no. 3 is a\|b \<i\> \$x\$" in report(found)


def test_denoising_says_at_which_levels_each_arm_wins():
    found = results(STEADY_GAP)
    lower, same, higher = (ratio["mean"] for ratio in denoising_ratios(found)["b"].each)
    assert np.allclose([lower, same, 1 / higher], [0.7, 1, 0.7], atol=0.01)
    assert ") | −1 | 1 |" in report(found)


def test_tokens_are_never_ranked_against_a_gaussian_arm():
    tokens = {"forward_process": {"name": "absorbing"}}
    found = results(dict.fromkeys("abc", (1, 2)), {"b": tokens, "c": tokens})
    assert found.pairs == {"c": "b"} and "not ranked against each other" in report(found)
    assert list(summarise(found)["own_floor"]) == ["b", "c"]


def test_named_pairs_replace_the_usual_ones():
    found = results({"a": [1, 2], "b": [6, 8], "c": [3, 4]}, against={"c": "b"})
    assert list(summarise(found)["difference"]) == ["c"]
    assert summarise(found)["difference"]["c"]["mean"] == -3.5
    assert likelihood_ratios(found, "nll_bound")["c"]["mean"] == approx(0.5)


def test_a_budget_series_differs_in_training_steps_alone():
    longer = {"train": {"steps": 9999}}
    found = results(dict.fromkeys("abc", (1, 2)), {"b": longer, "c": longer | {"target": "eps"}})
    assert series_by_setting(found) == {"train.steps": [{"a": 900, "b": 9999}]}
    assert "b took 900 of its 9,999, c took" in report(found)


def test_a_bare_name_takes_its_place_in_a_series_of_an_option():
    arms = {"b": {"schedule": {"offset": 0.1}}, "c": {"schedule": "linear"}}
    found = results(dict.fromkeys("abc", (1, 2)), arms)
    assert series_by_setting(found) == {"schedule.offset": [{"a": 0.008, "b": 0.1}]}


def test_the_report_gives_each_schedules_share_of_static():
    text = report(results(dict.fromkeys("ab", (1, 2)), {"a": {"schedule": "linear"}}))
    assert "| 0.330 |\n| cosine | 0.899 | 0.494 | 0.094 | 0.067 |" in text


def test_arms_with_one_curve_share_a_line():
    found = results({"a": [1], "b": [1], "c": [1]}, {"b": {"schedule": "linear"}})
    lines = schedules_figure(found, schedule_table(found)).axes[0].lines
    assert [line.get_label() for line in lines] == ["a (cosine), and 1 more alike", "b (linear)"]


def test_a_failed_arm_does_not_squash_the_others():
    found = results({"a": [9, 11], "b": [900, 1100]}, second_judge={"a": [9, 11], "b": [8, 12]})
    wide, narrow = scores_figure(found).axes
    assert (wide.get_xscale(), narrow.get_xscale()) == ("log", "linear")
    assert 0 < wide.get_xlim()[0] < 1 and wide.get_xlim()[1] > 1100
