import json

from pytest import approx

from diffusion.core.hardware import choose_hardware
from diffusion.study.gathering import schedule_curves
from diffusion.study.params import Study
from diffusion.study.provenance import made_by
from diffusion.study.record import Record
from diffusion.study.report.charts import schedules_figure, scores_figure
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.statistics import Estimate
from diffusion.study.report.summary import SAMPLE_MEASURES, summarise
from diffusion.study.report.tables import schedule_table


def results(distances, overrides=None, second_judge=None, against=None):
    def run(conv, dense):
        rest = {"n": 64, "floor": 1.0} | dict.fromkeys(SAMPLE_MEASURES, 0.5)
        judges = {"conv": rest | {"frechet": conv}, "dense": rest | {"frechet": dense}}
        return {
            "judges": judges,
            "model": {"nll_bound": conv, "nll_bound_error": 0},
            "samplers": [],
            "made_by": [made_by(choose_hardware("cpu"))],
        }

    other = second_judge or distances
    arms = {arm: (overrides or {}).get(arm, {}) for arm in distances}
    study = Study(seeds=range(len(distances["a"])), arms=arms, against=against or {})
    runs = {arm: list(map(run, distances[arm], other[arm])) for arm in arms}
    curves = {arm: schedule_curves(study.arm(arm)) for arm in arms}
    return Results(Record(study=study, runs=runs, curves=curves))


def verdict(*args, **options):
    return results(*args, **options).comparisons[0].verdict


def test_the_interval_is_students():
    assert Estimate.of([1, 2, 3]).margin == approx(4.302653 / 3**0.5)
    assert Estimate.of([1, 2, 3], comparisons=5).margin == approx(9.924843 / 3**0.5)


def test_pairing_finds_a_steady_gap_between_noisy_seeds():
    assert verdict({"a": [10, 20, 30], "b": [9, 19.1, 28.9]}) == "b is better"
    assert verdict({"a": [9, 19.1, 28.9], "b": [10, 20, 30]}) == "a is better"


def test_the_published_gap_is_no_difference():
    assert verdict({"a": [41.4, 41.0, 36.3], "b": [71.0, 53.0, 30.3]}) == "no difference found"
    assert verdict({"a": [1, 2, 3], "b": [1, 2, 3]}) == "no difference found"


def test_one_seed_gives_no_verdict_and_no_nan():
    found = results({"a": [1.0], "b": [99.0]})
    assert "no verdict from one seed" in write_report(found)
    summary = summarise(found)
    assert summary["frechet"] == {"a": 1, "b": 99, "floor": 1}
    assert "margin" not in json.dumps(summary, allow_nan=False)


def test_judges_that_disagree_are_reported():
    distances = {"a": [10, 20, 30], "b": [9, 19.1, 28.9]}
    said = verdict(distances, second_judge={"a": [1, 2, 3], "b": [2, 1, 3]})
    assert said == "the judges disagree: b is better by conv; no difference found by dense"


def test_more_arms_widen_the_intervals():
    distances = {"a": [10, 10, 10], "b": [8, 7, 7.0]}
    assert verdict(distances) == "b is better"
    assert verdict(distances | dict.fromkeys("cde", (1, 2, 3))) == "no difference found"


def test_tokens_are_never_ranked_against_a_gaussian_arm():
    tokens = {"forward_process": {"name": "absorbing"}}
    found = results(dict.fromkeys("abc", (1, 2)), {"b": tokens, "c": tokens})
    assert [(c.arm, c.against) for c in found.comparisons] == [("c", "b")]
    assert "not ranked against each other" in write_report(found)
    assert list(summarise(found)["own_floor"]) == ["b", "c"]


def test_named_pairs_replace_the_usual_ones():
    found = results({"a": [1, 2], "b": [5, 7], "c": [4, 6]}, against={"c": "b"})
    assert summarise(found)["difference"] == {
        "c": {"against": "b", "mean": -1, "margin": 0, "verdict": "c is better"}
    }
    assert found.model_differences("nll_bound") == {"c": ("b", Estimate(-1, 0))}


def test_a_budget_series_differs_in_training_steps_alone():
    longer = {"train": {"steps": 9999}}
    found = results(dict.fromkeys("abc", (1, 2)), {"b": longer, "c": longer | {"target": "eps"}})
    assert found.budget_series == [["a", "b"]]


def test_the_report_gives_each_schedules_share_of_static():
    report = write_report(results(dict.fromkeys("ab", (1, 2)), {"a": {"schedule": "linear"}}))
    assert "| 0.330 |\n| cosine | 0.899 | 0.494 | 0.094 | 0.067 |" in report


def test_arms_with_one_curve_share_a_line():
    found = results({"a": [1], "b": [1], "c": [1]}, {"b": {"schedule": "linear"}})
    lines = schedules_figure(found, schedule_table(found)).axes[0].lines
    assert [line.get_label() for line in lines] == ["a (cosine), and 1 more alike", "b (linear)"]


def test_a_failed_arm_does_not_squash_the_others():
    found = results({"a": [9, 11], "b": [900, 1100]}, second_judge={"a": [9, 11], "b": [8, 12]})
    wide, narrow = scores_figure(found).axes
    assert (wide.get_xscale(), narrow.get_xscale()) == ("log", "linear")
    assert 0 < wide.get_xlim()[0] < 1 and wide.get_xlim()[1] > 1100
