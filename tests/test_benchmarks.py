from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from benchmarks import timing
from benchmarks.peer import Peer, Setup, T
from benchmarks.ratios import ratios, seconds_to_verdict
from diffusion.core.hardware import Hardware


def run(seconds, conv, dense):
    return {"training_seconds": seconds - 1, "sampling_seconds": 1, "conv": conv, "dense": dense}


RACE = {
    "judges": ["conv", "dense"],
    "peer": run(300, 96, 20) | {"at_many": {"conv": 88, "dense": 18}},
    "peer_solver": run(150, 75, 15),
    "ladder": [run(2, 120, 19), run(3, 90, 21), run(5, 96, 20), run(6, 70, 12)],
    "equal_time": run(140, 8, 2),
    "step_seconds": [{"peer": peer, "ours": ours} for peer, ours in ((12, 1), (26, 2), (30, 6))],
}


def test_sooner_takes_the_first_run_that_satisfies_both_judges():
    wanted = {"sooner": 60, "faster_sampling": 12, "lower": 11, "lower_by_second_judge": 9}
    assert ratios(RACE) == wanted | {"sooner_than_solver": 25}


def test_sooner_has_no_value_when_no_run_is_as_good_as_the_peer():
    assert ratios(RACE | {"peer": RACE["peer"] | {"conv": 19}})["sooner"] is None


def test_the_seconds_to_a_verdict_follow_students_interval():
    # A spread of 0.1 gives half-widths of 0.105 with six seeds, and 0.092 with seven.
    measured = {"log_ratios": [-0.3, -0.2, -0.1], "fixed_seconds": 5, "seconds_per_seed": 10}
    assert seconds_to_verdict(measured) == 75


def test_the_fastest_job_is_found_despite_a_slow_spell_and_a_lucky_turn(monkeypatch):
    now, calls = 0, 0

    def job(seconds):
        nonlocal now, calls
        calls += 1
        now += 0.1 if calls == 14 else seconds * (3 if calls <= 7 else 1)

    monkeypatch.setattr(timing.time, "perf_counter", lambda: now)
    assert timing.fastest({"quick": partial(job, 1), "slow": partial(job, 1.3)}) == "quick"


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
@pytest.mark.parametrize("solver", [False, True])
def test_the_peers_samplers_find_the_one_image_that_an_exact_network_knows(schedule, solver):
    cpu = Hardware(torch.device("cpu"), torch.float32)
    peer = Peer(schedule, np.zeros((5, 8, 8, 1), np.uint8), cpu)
    kept = peer.ddpm.alphas_cumprod
    assert len(kept) == T

    def exact(x, t):
        return SimpleNamespace(sample=(x - 0.2 * kept[t].sqrt()) / (1 - kept[t]).sqrt())

    peer.network.forward = exact
    setup = Setup(cpu, torch.contiguous_format, batch_size=2, batch_on_each_core=solver)
    assert (peer.sample(setup, 5, 20, solver) == 153).all()
