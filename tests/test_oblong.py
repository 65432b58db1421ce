"""Images that are not square: their default size, their readers and their judges."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.metrics import copied_share, load_judge, prepare_judge, register_judge
from diffusion.metrics.damage import blurred, shuffled
from diffusion.metrics.judges import Judge
from diffusion.settings import DataSettings, validated
from diffusion.settings.judges import JudgeSettings
from diffusion.sources import Dataset, read_images
from tests.source_helpers import save_pictures

WIDE = np.random.default_rng(0).integers(0, 256, (6, 9, 16, 3), dtype=np.uint8)


def test_size_is_a_number_or_a_pair():
    sizes = [validated(DataSettings, {"size": size}).size for size in ([16, 24], [16, 16], "16")]
    assert sizes == [(16, 24), 16, 16]


@pytest.mark.parametrize("size", [7, [16, 129], [16], [8, 8, 3], "16x24", True, [16, 8.5]])
def test_other_sizes_are_refused(size):
    with pytest.raises(StudyError, match=r"^size: should be .*\[height, width\], each from 8"):
        validated(DataSettings, {"size": size})


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([(20, 50)], (20, 50)),
        ([(20, 20)], (32, 32)),
        ([(480, 640)], (32, 43)),
        ([(64, 256)], (32, 128)),
        ([(2000, 70)], (128, 8)),
        ([(30, 40), (90, 160)], (32, 43)),
        ([(30, 40)] * 3 + [(40, 30)], (32, 32)),
        ([(30, 40)] * 19 + [(40, 30)], (32, 43)),
    ],
)
def test_files_keep_the_proportions_of_their_set(shapes, expected):
    pictures = [Image.new("L", shape[::-1], 99) for shape in shapes]
    assert read_images(pictures).images.shape[1:3] == expected


def test_large_arrays_are_scaled_to_within_the_limit():
    assert read_images([np.full((100, 200), 99, np.uint8)]).images.shape == (1, 64, 128, 1)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_set_is_measured_upright(tmp_path, ending):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(WIDE[0])).save(tmp_path / f"a.{ending}", exif=exif)
    assert np.array_equal(read_images(tmp_path).images, WIDE[:1])


def test_every_kind_of_source_keeps_the_shape(tmp_path):
    save_pictures(tmp_path / "files", WIDE)
    files = [file.read_bytes() for file in sorted((tmp_path / "files").iterdir())]
    pq.write_table(pa.table({"image": files}), tmp_path / "a.parquet")
    np.savez(tmp_path / "a.npz", WIDE.transpose(0, 3, 1, 2))
    for name in ("files", "a.parquet", "a.npz"):
        assert np.array_equal(read_images(tmp_path / name).images, WIDE)
    assert np.array_equal(read_images(tmp_path / "files", (9, 10)).images, WIDE[:, :, 3:13])
    np.save(tmp_path / "one.npy", WIDE[0, ..., 0])
    assert np.array_equal(read_images(tmp_path / "one.npy").images, WIDE[:1, ..., :1])


def test_rows_take_the_shape_of_the_size_that_fits_them(tmp_path):
    """9 × 16 values could also be a square of 12."""
    rows = WIDE[..., 0].reshape(6, -1)
    np.save(tmp_path / "a.npy", rows)
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",")
    np.savetxt(tmp_path / "short.csv", rows[:, :128], "%d", ",")
    for name in ("a.npy", "a.csv"):
        assert np.array_equal(read_images(tmp_path / name, (9, 16)).images, WIDE[..., :1])
    with pytest.raises(StudyError, match=r"\[height, width\] as data.size"):
        read_images(tmp_path / "short.csv")


def test_damage_reaches_both_ends():
    turned = WIDE.swapaxes(1, 2)
    assert np.abs(blurred(WIDE, 1).astype(int) - blurred(turned, 1).swapaxes(1, 2)).max() <= 1
    moved = shuffled(WIDE, 1)
    assert (moved != WIDE)[:, :8].mean() > 0.9
    assert np.array_equal(np.sort(moved.reshape(6, -1)), np.sort(WIDE.reshape(6, -1)))


@pytest.fixture(scope="module")
def tall(mnist):
    images, labels = mnist.train_images[:700, 3:24, 6:24:2].copy(), np.zeros(700, int)
    return Dataset(images[:500], labels[:500], images[500:], labels[500:], np.array(["0"]))


@pytest.mark.parametrize("name", ["conv", "dense", "pooled", "random"])
def test_judges_learn_without_labels_and_load_again(name, tall, cpu, tmp_path):
    scorer = prepare_judge(JudgeSettings(name=name), tall, 5, cpu, tmp_path)
    judge = load_judge(tmp_path, name, tall).judge
    assert judge.size == (21, 9)
    assert torch.equal(judge.features(tall.held_out_images), scorer.real("held_out"))


def test_a_plugin_is_told_one_number_for_squares():
    told = []
    register_judge("listener")(lambda size, channels: told.append(size) or torch.nn.Flatten())
    for size in ([8, 8], [8, 12]):
        Judge("listener", size, 1, [])
    assert told == [8, (8, 12)]


def test_copies_are_seen(tall, mnist):
    assert copied_share(tall.train_images[:100], tall) == 1
    assert copied_share(mnist.train_images[700:900, 3:24, 6:24:2], tall) < 0.1
