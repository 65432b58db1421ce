import dataclasses

import pytest
import torch

from diffusion import score_sde
from diffusion.sampling import make_grid, sample
from diffusion.score_sde import ScoreSDEConfig, ScoreSDEModel
from tests.helpers import jolted

TINY = {
    "sample_size": 8,
    "base_channels": 8,
    "channel_mult": (1,),
    "num_res_blocks": 1,
    "resnet_groups": 4,
    "attention_resolutions": (),
}
KINDS = {"ve": ("VESDE", 1e-5), "vp": ("VPSDE", 1e-3), "subvp": ("SubVPSDE", 1e-3)}


@pytest.fixture(params=KINDS)
def model(request):
    return getattr(score_sde, f"score_sde_{request.param}")(**TINY)


def test_a_new_model_predicts_nothing(model):
    assert (type(model.sde).__name__, model.sde.t_min) == KINDS[model.config.sde_type]
    assert not model.unet.conv_out.weight.any()
    assert not model.predict_noise(torch.randn(2, 3, 8, 8), torch.rand(2)).any()


def test_score_times_std_is_minus_the_noise(model):
    jolted(model)
    x, t = torch.randn(3, 3, 8, 8), torch.tensor([model.sde.t_min, 0.5, 1])
    std, noise = model.sde.marginal_prob(x, t)[1], model.predict_noise(x, t)
    assert noise.shape == x.shape and std.shape == (3,) and noise.abs().mean() > 0.01
    assert torch.allclose(model.score(x, t) * std.view(3, 1, 1, 1), -noise, atol=1e-5)


def test_forward_perturbs_then_scores(model):
    jolted(model)
    x, t = torch.randn(2, 3, 8, 8), torch.tensor([0.2, 0.9])
    output, (mean, std) = model(x, t), model.sde.marginal_prob(x, t)
    assert torch.equal(output.std, std)
    assert torch.allclose(output.score, model.score(mean + std.view(2, 1, 1, 1) * output.target, t))
    drawn = model(x)
    (drawn.noise - drawn.target).square().mean().backward()
    assert drawn.std[0] != drawn.std[1]
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_a_saved_model_gives_the_same_samples(model, tmp_path):
    jolted(model).save_pretrained(tmp_path / "model")
    loaded = ScoreSDEModel.from_pretrained(str(tmp_path / "model"))
    assert loaded.config == model.config
    a, b = (sample(m.denoiser(), (2, 3, 8, 8), make_grid(m.sde, 4)) for m in (model, loaded))
    assert torch.equal(a, b)


def test_the_config_is_frozen_with_the_papers_defaults():
    config = ScoreSDEConfig()
    assert dataclasses.astuple(config)[1:6] == (0.01, 50, 0.1, 20, 3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.sigma_min = 1


@pytest.mark.parametrize(
    "bad",
    [{"sde_type": "x"}, {"sigma_min": 60}, {"beta_max": 0.01}, {"resnet_groups": 7}, {"typo": 1}],
)
def test_the_config_is_validated(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ScoreSDEConfig(**bad)
