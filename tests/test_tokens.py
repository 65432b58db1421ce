import itertools
import math

import pytest
import torch
from pytest import approx
from torch.utils._python_dispatch import TorchDispatchMode

from diffusion.core.errors import StudyError
from diffusion.schedules import make_keep_schedule
from diffusion.study.plugins import load_plugins
from diffusion.tokens import (
    ForwardProcess,
    NoiseSchedule,
    TokenObjective,
    build_forward_process,
    nll_bound,
    sample_tokens,
    token_loss,
)
from diffusion.tokens.process import draw_categorical
from tests.helpers import ROOT

load_plugins(ROOT / "plugins")
LINEAR = make_keep_schedule("log_linear")
CONFIGS = [
    {"name": "absorbing"},
    {"name": "uniform"},
    {"name": "sedd"},
    {"name": "block_absorbing", "block_size": 2},
    {"name": "dropout"},
    {"name": "dropout", "noise_token_id": 2},
]
every_process = pytest.mark.parametrize("config", CONFIGS, ids=str)


class Tokenizer:
    def __init__(self, size, mask=None, pad=None):
        self.size, self.mask_token_id, self.pad_token_id = size, mask, pad

    def __len__(self):
        return self.size


class StopsShort(NoiseSchedule):
    def alpha_t(self, t):
        return 0.7 - 0.4 * t


def build(name, size=4, mask=3, pad=None, schedule=LINEAR, **options):
    return build_forward_process({"name": name, **options}, Tokenizer(size, mask, pad), schedule)


class Toy:
    """Three correlated tokens, each 0 or 2, with the mask's id between them."""

    sequences = torch.tensor(list(itertools.product([0, 2], repeat=3)))
    probs = torch.tensor([0.3, 0.02, 0.05, 0.13, 0.1, 0.03, 0.02, 0.35]).double()

    def __init__(self, config, schedule=LINEAR):
        self.process = build(size=3, mask=1, schedule=schedule, **config)

    def __call__(self, ids, t):
        """The exact network: each position's distribution, given the noisy others."""
        keep = self.process.keep(t)[:, None, None]
        same = ids[:, None] == self.sequences
        likelihood = keep * same + (1 - keep) * self.process.noise[ids][:, None]
        is_token = torch.nn.functional.one_hot(self.sequences, 3).double()
        others = [likelihood[..., [j for j in range(3) if j != i]].prod(-1) for i in range(3)]
        weights = torch.einsum("bsl,s,slv->blv", torch.stack(others, -1), self.probs, is_token)
        return (weights / weights.sum(-1, keepdim=True)).log().float()

    def bounds(self, network, draws=20_000):
        nats = nll_bound(network, self.process, self.sequences.repeat(draws, 1)).view(draws, 8)
        return nats.mean(0), nats.std(0) / math.sqrt(draws)

    def frequencies(self, network, steps):
        ids = sample_tokens(network, self.process, (4096, 3), steps)
        return (ids[:, None] == self.sequences).all(-1).double().mean(0)


@every_process
def test_the_bound_is_tight_for_the_exact_network(config):
    toy = Toy(config)
    bound, error = toy.bounds(toy)
    assert ((bound + toy.probs.log()).abs() < 4 * error + 0.01).all() and error.max() < 0.3


@every_process
def test_the_sampler_recovers_the_distribution(config):
    toy = Toy(config)
    frequencies = toy.frequencies(toy, 60)
    assert frequencies.sum() == 1 and (frequencies - toy.probs).abs().sum() / 2 < 0.035


@every_process
@pytest.mark.parametrize("schedule", [StopsShort(), make_keep_schedule("cosine", 30)], ids=type)
def test_the_bound_holds_for_a_poor_network_and_any_schedule(config, schedule):
    toy = Toy(config, schedule)

    def poor(ids, t):
        return 0.5 * toy(ids, t).clamp(min=-20) + torch.tensor([0.0, 0, 0.7])

    bound, error = toy.bounds(poor, 5000)
    frequencies = toy.frequencies(poor, 40)
    slack = 4 * error + 4 / (4096 * frequencies).sqrt()
    assert (bound > -frequencies.log() - slack).all()
    assert (bound * toy.probs).sum() > -(toy.probs * toy.probs.log()).sum()


def test_masked_scores_and_loss():
    process, logits = build("absorbing"), torch.tensor([0.5, 0.3, 0.2, 9]).log()
    scores = process.log_scores(logits[None], torch.tensor([[3]]), torch.tensor([[0.75]])).exp()
    assert scores[0, :3].tolist() == approx([1.5, 0.9, 0.6])
    clean, noisy, t = torch.tensor([[1, 2]] * 2), torch.tensor([[3, 2], [1, 2]]), torch.ones(2) / 4
    nats = TokenObjective(process).nats(
        lambda *_: logits.expand(2, 2, 4), clean, noisy, t, torch.ones(2, 2)
    )
    assert nats.tolist() == approx([-math.log(0.3) / 0.25, 0], rel=1e-5)


def test_uniform_noise_can_redraw_the_token_but_never_the_mask():
    ids = torch.full((200, 500), 4)
    noisy = build("uniform", size=5, mask=0)(ids, torch.full((200,), 0.5))
    assert (noisy == ids).double().mean() == approx(0.625, abs=0.005) and noisy.min() == 1


def test_rare_tokens_are_reachable():
    weights = torch.tensor([[0, 1, 1e-9, 0]] * 3)
    uniform = torch.tensor([0, 1 - 2e-9, 1 - 5e-10], dtype=torch.float64)
    assert draw_categorical(weights, uniform).tolist() == [1, 1, 2]


def test_blocks_are_contiguous_with_their_own_times():
    ids = torch.zeros(2, 2500, dtype=torch.long)
    noisy, chance, times = build("block_absorbing", block_size=1000)(ids, torch.tensor([0.2, 0.9]))
    assert times[0].unique_consecutive(return_counts=True)[1].tolist() == [1000, 1000, 500]
    assert torch.allclose(chance, times) and times[:, 0].tolist() == approx([0.2, 0.9])
    assert (noisy[:, 1000:2000] == 3).float().mean(1) == approx(chance[:, 1000], abs=0.05)


@every_process
def test_padding_is_neither_noised_scored_nor_drawn(config):
    process = build(size=5, mask=0, pad=4, **config)
    ids = torch.tensor([[1, 2, 3, 4, 4, 4]] * 64)
    noisy = process(ids, torch.ones(64))
    assert torch.equal((noisy[0] if isinstance(noisy, tuple) else noisy) == 4, ids == 4)
    logits = torch.randn(64, 6, 8, requires_grad=True)
    token_loss(lambda *_: logits, process, ids).sum().backward()
    assert logits.grad[:, :3].any() and not logits.grad[:, 3:].any()
    assert not nll_bound(lambda *_: logits, process, torch.full_like(ids, 4)).any()
    assert sample_tokens(lambda *_: logits, process, (64, 6), 6).unique().tolist() == [1, 2, 3]


@pytest.mark.parametrize("config", CONFIGS[:4], ids=str)
def test_nothing_outgrows_the_logits_at_a_large_vocabulary(config):
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if isinstance(result, torch.Tensor):
                self.size = max(self.size, result.numel())
            return result

    process = build(size=50_000, mask=103, **config)
    ids, logits = torch.randint(200, 50_000, (4, 8)), torch.zeros(4, 8, 50_000, requires_grad=True)
    with Largest() as largest:
        loss = token_loss(lambda *_: logits, process, ids).sum()
        loss.backward()
        sample_tokens(lambda *_: logits, process, (4, 8), 4)
    assert loss.isfinite() and largest.size == logits.numel()


def masked_where(rule):
    class Custom(ForwardProcess):
        def forward(self, input_ids, t):
            lost = torch.rand(input_ids.shape) < t[:, None]
            return rule(input_ids, t[:, None], lost), "an extra"

    return Custom(Tokenizer(6, mask=5), LINEAR)


def test_a_process_may_define_only_forward_and_return_extras():
    process = masked_where(lambda ids, t, lost: ids.masked_fill(lost, 5))
    nats = nll_bound(lambda ids, t: torch.zeros(*ids.shape, 6), process, torch.zeros(4000, 8))
    assert nats.mean() == approx(8 * math.log(5), rel=0.05)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda ids, t, lost: ids.masked_fill(lost, 0), "rules out"),
        (lambda ids, t, lost: ids.masked_fill(torch.rand(ids.shape) < t**1.1, 5), "by time"),
        (lambda ids, t, lost: ids.masked_fill(lost & (ids > 0), 5), "is off"),
        (lambda ids, t, lost: ids.masked_fill(lost[:, ::2].repeat_interleave(2, 1), 5), "together"),
        (lambda ids, t, lost: ids.masked_fill(lost.chunk(2, 1)[0].repeat(1, 2), 5), "together"),
    ],
)
def test_noise_that_the_loss_cannot_model_is_refused(rule, message):
    with pytest.raises(StudyError, match=f"cannot model Custom.*{message}"):
        token_loss(None, masked_where(rule), torch.zeros(1, 4))


def test_replacements_that_depend_on_the_token_are_refused():
    process = masked_where(
        lambda ids, t, lost: (ids + (lost & (torch.rand(ids.shape) < 0.8))) % 5,
    )
    process.noise_distribution = lambda: torch.tensor([0.2] * 5 + [0])
    with pytest.raises(StudyError, match="replacements"):
        token_loss(None, process, torch.zeros(1, 4))


def test_a_few_spared_tokens_are_noticed_in_a_large_vocabulary():
    class Sparing(ForwardProcess):
        def forward(self, input_ids, t):
            return torch.where(input_ids < 3, input_ids, super().forward(input_ids, t))

    with pytest.raises(StudyError, match="spares some"):
        token_loss(None, Sparing(Tokenizer(30_000, mask=103), LINEAR), torch.zeros(1, 4))


def test_a_schedule_with_jumps_is_refused():
    class Stairs(NoiseSchedule):
        def alpha_t(self, t):
            return 1 - (100 * t).round() / 100

    with pytest.raises(StudyError, match="without jumps"):
        token_loss(None, build("absorbing", schedule=Stairs()), torch.zeros(1, 4))


@pytest.mark.parametrize("name", ["log_linear", "cosine_keep", "geometric", "laplace", "ve"])
@pytest.mark.parametrize("T", [30, 4000])
def test_a_flat_guess_costs_log_v_under_any_schedule(name, T):
    process = build("absorbing", schedule=make_keep_schedule(name, T))
    nats = nll_bound(lambda ids, t: torch.zeros(*ids.shape, 4), process, torch.zeros(2000, 32))
    assert nats.mean() == approx(32 * math.log(3), rel=0.03)


def test_refusals():
    with pytest.raises(StudyError, match=r"unknown forward process 'x'.*absorbing.*uniform"):
        build("x")
    with pytest.raises(StudyError, match="no mask_token_id"):
        build("absorbing", mask=None)
    with pytest.raises(StudyError, match="its options: block_size"):
        build("block_absorbing", blocksize=3)
    with pytest.raises(StudyError, match="holds id 3"):
        token_loss(None, build("absorbing"), torch.tensor([[0, 3]]))
    assert build("uniform", mask=None).noise.tolist() == [0.25] * 4
