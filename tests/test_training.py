import math

import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.core.hardware import choose_hardware
from diffusion.gaussian import Denoiser, GaussianObjective, loss_weight
from diffusion.schedules import Level, make_schedule
from diffusion.settings import TrainSettings
from diffusion.training import Objective, Trainer
from diffusion.training.batches import Shuffled, Stratified, similar_together
from diffusion.training.optimizers import ema_decay, orthogonalise, rate_factor
from tests.helpers import tiny_model


@pytest.fixture
def make_trainer(mnist, cpu):
    images = torch.tensor(mnist.train_images[:50, 6:22:2, 6:22:2])

    def make(model=None, seed=0, hardware=cpu, **changes):
        model = model or tiny_model()
        settings = TrainSettings(**{"steps": 6, "batch_size": 16, "warmup_steps": 2} | changes)
        return Trainer(model.network, model.objective(settings), [images], settings, seed, hardware)

    return make


def weights(trainer):
    return torch.cat([parameter.flatten() for parameter in trainer.network.parameters()])


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ({}, {}),
        ({"target": "x0", "schedule": "ve"}, {"weighting": "min_snr"}),
        ({"target": "eps"}, {"optimizer": "adamw", "weighting": "none", "lr": 0.01}),
        ({"forward_process": {"name": "absorbing"}, "schedule": "log_linear"}, {}),
    ],
)
def test_the_loss_falls(make_trainer, model, changes):
    losses = make_trainer(tiny_model(**model), steps=80, **changes).fit()
    assert losses[-20:].mean() < 0.75 * losses[:4].mean()


@pytest.mark.parametrize("changes", [{"ema": 0.9}, {"optimizer": "adamw", "batches": "stratified"}])
@pytest.mark.parametrize("process", [None, "block_absorbing"])
def test_resuming_changes_nothing(make_trainer, tmp_path, changes, process):
    whole, first, second = (
        make_trainer(tiny_model(forward_process={"name": process}), **changes) for _ in range(3)
    )
    for _ in range(3):
        first.step()
    first.save(tmp_path / "progress")
    second.restore(tmp_path / "progress")
    assert second.steps_done == 3
    assert torch.equal(second.fit(), whole.fit())
    assert torch.equal(weights(second), weights(whole))


def test_arms_share_weights_data_order_and_noise(make_trainer):
    def first_batch(schedule, seed):
        trainer = make_trainer(tiny_model(schedule=schedule, target="eps", seed=seed), seed)
        start, (corrupt, loss, *_), seen = weights(trainer), trainer.objective, []

        def spy(images):
            corrupted = corrupt(images)
            seen.extend([images, corrupted[2]])
            return corrupted

        trainer.objective = Objective(spy, loss)
        trainer.step()
        return start, *seen

    linear = first_batch("linear", 0)
    assert all(map(torch.equal, linear, first_batch("cosine", 0)))
    assert not any(map(torch.equal, linear, first_batch("linear", 1)))


@pytest.mark.parametrize("batch_size", [3, 25])
def test_each_epoch_shows_every_example_once(batch_size, cpu):
    seen = []
    objective = Objective(
        lambda rows: seen.extend(rows.tolist()) or (rows.float()[:, None],),
        lambda network, x: network(x).mean(),
    )
    settings = TrainSettings(steps=10, batch_size=batch_size)
    Trainer(torch.nn.Linear(1, 1), objective, [torch.arange(10)], settings, 0, cpu).fit()
    assert [sorted(seen[i : i + 10]) for i in (0, 10, 20)] == [list(range(10))] * 3
    assert seen[:10] != seen[10:20]


def test_stratified_batches_balance_the_classes_without_reading_a_label(mnist):
    images, labels = (
        torch.tensor(mnist.train_images[:6000]),
        torch.tensor(mnist.train_labels[:6000]),
    )

    def imbalance(kind):
        batches = kind(images, 96, 0)
        counts = torch.stack([labels[batches.rows(i)].bincount(minlength=10) for i in range(200)])
        return counts.double().var(0).mean()

    assert imbalance(Stratified) < 0.7 * imbalance(Shuffled)
    batches = Stratified(images, 100, 3)
    visits = torch.cat([batches.rows(step) for step in range(1200)]).bincount(minlength=6000)
    assert visits.min() >= 16 and visits.max() <= 24


@pytest.mark.parametrize("data", [torch.zeros(40, 3), torch.arange(1), torch.arange(50)])
def test_any_data_can_be_put_in_order(data):
    assert sorted(similar_together(data).tolist()) == list(range(len(data)))


def test_a_loss_that_is_not_finite_stops_the_run(make_trainer, tmp_path):
    with pytest.raises(StudyError, match=r"not finite at step \d+; lower train.lr"):
        make_trainer(steps=1000, lr=1e30).fit(tmp_path / "progress")
    assert not list(tmp_path.iterdir())


def test_adamw_is_torchs(cpu):
    ours, theirs, x = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.randn(4, 3)
    theirs.load_state_dict(ours.state_dict())
    settings = TrainSettings(
        steps=9, batch_size=4, optimizer="adamw", weight_decay=0.1, warmup_steps=0, cooldown=0
    )
    objective = Objective(lambda x: (x,), lambda network, x: network(x).square().mean())
    Trainer(ours, objective, [x], settings, 0, cpu).fit()
    optimizer = torch.optim.AdamW(theirs.parameters(), settings.lr, weight_decay=0.1)
    for _ in range(9):
        optimizer.zero_grad()
        objective.loss(theirs, x).backward()
        optimizer.step()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-6)


@pytest.mark.parametrize("shape", [(2, 16, 64), (2, 64, 16)])
def test_muon_evens_out_singular_values_and_keeps_directions(shape):
    gradients = 1e-14 * torch.randn(shape)
    u, _, v = torch.linalg.svd(gradients, full_matrices=False)
    inner = u.mT @ orthogonalise(gradients) @ v.mT
    values = inner.diagonal(dim1=1, dim2=2)
    assert values.min() > 0.6 and values.max() < 1.25
    assert torch.allclose(inner, torch.diag_embed(values), atol=1e-3)
    assert not orthogonalise(torch.zeros(shape)).any()


def test_the_rate_rises_holds_and_falls():
    settings = TrainSettings(steps=10, warmup_steps=2, cooldown=0.4)
    assert [rate_factor(settings, i) for i in range(10)] == [0.5, *[1] * 6, 0.75, 0.5, 0.25]
    squared = settings.model_copy(update={"cooldown_power": 2})
    assert [rate_factor(squared, i) for i in (0, 5, 8)] == [0.5, 1, 0.25]


def test_ema_warm_up_forgets_the_initial_weights():
    def left(warmup):
        settings = TrainSettings(ema=0.9999, ema_warmup=warmup)
        return math.prod(ema_decay(settings, step) for step in range(2000))

    assert left(True) < 0.001 and left(False) == approx(0.82, abs=0.005)


def test_the_network_ends_with_the_average(make_trainer):
    plain, averaged = make_trainer(steps=1), make_trainer(steps=1, ema=0.75, ema_warmup=False)
    start = weights(plain)
    plain.fit(), averaged.fit()
    assert torch.allclose(weights(averaged), 0.75 * start + 0.25 * weights(plain), atol=1e-7)


def test_min_snr_weights():
    log_snr = torch.tensor([0, 1, 20.0]).log()
    assert loss_weight("min_snr", "eps", log_snr).tolist() == approx([1, 1, 0.25])
    assert loss_weight("min_snr", "x0", log_snr).tolist() == approx([0, 1, 5])
    assert loss_weight("min_snr", "v", log_snr).tolist() == approx([0, 1 / 2, 5 / 21])
    assert loss_weight("sigmoid", "x0", log_snr).tolist() == approx([0, 1 / 2, 20 / 21])


def test_bf16_needs_the_hardware(monkeypatch):
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert choose_hardware("cpu").dtype == torch.bfloat16
    assert choose_hardware("cpu", "float32").dtype == torch.float32
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert choose_hardware("cpu").dtype == torch.float32
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert choose_hardware("cpu").dtype == torch.float32


@pytest.mark.parametrize("target", ["eps", "x0", "v", "bounded_v"])
def test_the_loss_scores_the_image_that_the_samplers_see(target):
    schedule, clean = make_schedule("vp"), torch.linspace(-1, 1, 64).view(1, 64)
    objective = GaussianObjective(schedule, target, "sigmoid")
    torch.manual_seed(0)
    noisy, log_snr, wanted = objective.corrupt(clean)

    def network(x, _):
        return 2 * x.flip(1)

    x0 = Denoiser(network, target, schedule)(noisy, Level.from_log_snr(log_snr.item()))
    expected = log_snr.sigmoid() * (x0 - clean).square().mean()
    assert torch.allclose(objective.loss(network, noisy, log_snr, wanted), expected, rtol=1e-3)


def test_only_the_default_number_of_steps_is_cut_on_a_small_set(cpu):
    objective = Objective(lambda x: (x,), lambda network, x: network(x).square().mean())

    def steps(settings):
        trainer = Trainer(torch.nn.Linear(1, 1), objective, [torch.ones(12, 1)], settings, 0, cpu)
        return len(trainer.fit())

    assert steps(TrainSettings()) == 10 and steps(TrainSettings(steps=30)) == 30
