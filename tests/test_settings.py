import pytest

from diffusion.core.errors import StudyError
from diffusion.study.params import read_params
from stages import configure
from tests.helpers import ROOT

BASE = f"seeds: [0]\narms: {{a: {{}}}}\ndata: {{path: '{ROOT}/data/mnist'}}\n"


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        keys = [line.split(":")[0] for line in text.splitlines()]
        rest = [line for line in BASE.splitlines() if line.split(":")[0] not in keys]
        (tmp_path / "params.yaml").write_text("\n".join([*rest, text]))
        return tmp_path / "params.yaml"

    return write


def test_params_yaml_lists_every_key():
    shipped = read_params(ROOT / "params.yaml")
    assert shipped.model_dump(exclude_unset=True) == shipped.model_dump()


@pytest.mark.parametrize(
    ("text", "images", "steps"),
    [
        ("", 400, 334),
        ("", 2000, 900),
        ("train: {max_epochs: null}", 400, 900),
        ("train: {max_epochs: 1}", 60_000, 625),
        ("train: {steps: 200000, max_epochs: Auto}", 50_000, 200_000),
    ],
)
def test_a_small_set_gets_fewer_steps(params, text, images, steps):
    assert read_params(params(text)).train.for_images(images).steps == steps


def test_values_as_people_type_them(params):
    text = "T: 1e3\nschedule: Cosine\ntrain: {lr: 1e-4, steps: '0100'}\nsample: {clamp: no, n: 010}"
    path = params(text + "\ndata: {name: Fashion_MNIST}")
    study = read_params(path)
    assert (study.T, study.schedule, study.data.name) == (1000, "cosine", "fashion-mnist")
    assert (study.train.lr, study.train.steps) == (1e-4, 100)
    assert (study.sample.clamp, study.sample.n) == (False, 10)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_params(path) == study


def test_an_arm_overrides_only_what_it_names(params):
    study = read_params(params("train: {steps: 7, lr: 0.5}\narms: {a: {train: {lr: 0.1}}, b: }"))
    assert [(study.arm(n).train.steps, study.arm(n).train.lr) for n in "ab"] == [(7, 0.1), (7, 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shedule: x", "shedule: unknown key; allowed here: T, schedule"),
        ("train: {step: 1}", "train.step: unknown key; allowed here: steps"),
        ("arms: {a: {seeds: [1]}}", "arms.a.seeds: unknown key"),
        ("arms: {a: {train: {lr: -1}}}", "arms.a.train.lr: should be greater than 0"),
        ("arms: {a: {schedule: x}}", "arms.a.schedule: unknown schedule 'x'; choose from "),
        ("arms: {floor: {}}", "arms: 'floor' cannot name an arm"),
        ("arms: {'a; rm': {}}", "cannot name an arm"),
        ("against: {a: b}", "against.a: pair two different arms, of a"),
        ("arms: {a: , b: }\nagainst: {a: b, b: a}", "paired twice"),
        ("arms: {a: , b: {sample: {n: 9}}}\nagainst: {a: b}", "cannot be compared"),
        ("score: {sampler_budgets: [301]}", "score.sampler_budgets: the schedule has 300 steps"),
        ("score: {sampler_budgets: [5, 5]}", "score.sampler_budgets: should all differ"),
        ("features: {judges: [conv, Conv]}", "features.judges: should all differ"),
        ("train: {max_epochs: 0}", "train.max_epochs: should be a number above 0, auto or null"),
        ("equivalent_within: 10", "equivalent_within: should be less than or equal to 1"),
        ("T: 2.5", "T: should be a valid integer"),
        ("T: true", "T: should be a number"),
        ("T: 20\nschedule: linear", "needs T of 21 or more"),
        ("T: 1\nT: 2", "duplicate key"),
        ("seeds: [1, 1]", "seeds: should all differ"),
        ("train: 5", "train: should hold keys and values"),
        ("train: {lr: .nan}", "train.lr: should be a finite number"),
        ("sample: {sampler: x}", "sample.sampler: should be 'ancestral', 'ddim'"),
        ("sample: {steps: 301}", "sample.steps: the schedule has 300 steps"),
        ("sample: {grid: x}", "sample.grid: unknown schedule"),
        ("network: {groups: 5}", "network: groups (5) must divide"),
        ("network: {attention: [16]}", "network.attention: choose among the feature maps' sizes"),
        ("schedule: linear\nshift: 9", "shift: the schedule must end in noise"),
        ("schedule: {name: normal, men: 1}", "unknown key; allowed here: shift"),
        ("schedule: {name: normal, width: 0}", "normal.width: should be greater than or equal"),
        ("schedule: {name: normal, mean: yes}", "normal.mean: should be a"),
        ("schedule: {mean: 1}", "schedule: should be a name, or {name: …}"),
        ("schedule: {name: linear, beta_start: 0.1}", "must not be above beta_end"),
        ("schedule: {name: linear, beta_end: 0.002}", "must end in noise"),
        ("schedule: {name: ve, zero_terminal_snr: true}", "is for tables"),
        ("schedule: fitted\nshift: 1", "takes no shift"),
        ("schedule: fitted\nforward_process: {name: sedd}", "Gaussian noise"),
        ("sample: {grid: {name: cosine, shift: 99}}", "sample.grid: cosine.shift: should be less"),
        ("train: {weighting: {name: sigmoid, gamma: 1}}", "train.weighting: sigmoid.gamma: unk"),
        ("seeds: 3", "seeds: should be a list"),
        ("sample: {n: 1}", "sample.n: should be 2 or more"),
        ("schedule: geometric", "needs forward_process.name"),
        ("forward_process: {name: x}", "forward_process: unknown forward process 'x'"),
        ("forward_process: {nam: x}", "forward_process: unknown key nam"),
        ("forward_process: {name: sedd, level: 4}", "'level'"),
        ("data: {name: folder, path: ~/x}", "/x does not exist"),
        ("data: {name: folder, path: .}", "holds the study's own outputs"),
        ("data: {name: cifar10, path: .}", "set data.name to folder"),
    ],
)
def test_a_fault_is_one_line_that_names_the_key(params, tmp_path, text, message):
    params(text)
    with pytest.raises(StudyError) as caught:
        configure.main()
    assert message in str(caught.value) and "\n" not in str(caught.value)
    assert not (tmp_path / "data").exists()


def test_a_processs_options_go_with_its_name(params):
    arms = (
        "arms: {a: {forward_process: {name: Block-Absorbing}}, b: {forward_process: {name: sedd}}}"
    )
    shared = "forward_process: {name: block_absorbing, block_size: 7, levels: 4}"
    study = read_params(params(f"{shared}\n{arms}"))
    same, other = (study.arm(name).forward_process for name in "ab")
    assert (same.options, other.options, other.levels) == ({"block_size": 7}, {}, 4)


def test_a_schedules_options_go_with_its_name(params):
    arms = "arms: {a: {schedule: {width: 2}}, b: {schedule: {name: Laplace}}, c: {schedule: ve}}"
    study = read_params(params("schedule: {name: normal, mean: -1}\n" + arms))
    wanted = [{"name": "normal", "mean": -1, "width": 2}, "laplace", "ve"]
    assert [study.arm(name).schedule for name in "abc"] == wanted
