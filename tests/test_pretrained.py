import pytest
import torch
from torch.nn.functional import interpolate

from diffusion.core.errors import StudyError
from diffusion.metrics import check_judge, pretrained
from diffusion.metrics.judges import Judge
from diffusion.settings.judges import JudgeSettings

MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)


def judge(model, size=None):
    return Judge("pretrained", 28, 1, [], options={"model": str(model), "size": size})


def as_the_model_wants(digits, size):
    return (
        interpolate(torch.tensor(digits).permute(0, 3, 1, 2) / 255, size, mode="bilinear") - MEAN
    ) / STD


def test_a_timm_model_gives_its_own_pooled_features(mnist, tmp_path):
    import timm

    digits = mnist.train_images[:4]
    network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0)
    wanted = network.eval()(as_the_model_wants(digits, 64))
    judge("timm/resnet18.a1_in1k", 64).save(tmp_path / "judge")
    assert torch.allclose(Judge.load(tmp_path / "judge").features(digits), wanted, atol=1e-3)


def test_a_transformers_model_gives_its_class_token(mnist):
    from transformers import AutoModel

    digits, network = mnist.train_images[:4], AutoModel.from_pretrained("facebook/dinov2-small")
    wanted = network(as_the_model_wants(digits, 56)).last_hidden_state[:, 0]
    assert torch.allclose(judge("facebook/dinov2-small", 56).features(digits), wanted, atol=1e-3)


def test_a_local_folder_is_read_from_safetensors_only(mnist, tmp_path):
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    shape = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8, "image_size": 32}
    network = ViTForImageClassification(ViTConfig(**shape))
    network.save_pretrained(tmp_path)
    ViTImageProcessor(size=32).save_pretrained(tmp_path)
    for size in (None, 48):
        assert judge(tmp_path, size).features(mnist.train_images[:4]).shape == (4, 12)
    (tmp_path / "model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(StudyError, match=r"cannot load the judge .*safetensors"):
        judge(tmp_path)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(StudyError, match="pip install timm transformers"):
        check_judge(JudgeSettings(name="pretrained", model="timm/resnet18.a1_in1k"))
