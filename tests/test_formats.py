"""Files of many images, as well-known datasets and samplers write them."""

import gzip
import io
import json
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.settings import DataSettings
from diffusion.sources import (
    Dataset,
    Samples,
    collection,
    downloads,
    load_dataset,
    read_images,
    stored_arrays,
)
from tests.source_helpers import GREY, LABELS, NOISE, bag, idx, load

# Smooth, as photographs are, since the order of a flat row's colours is told from that.
PHOTOS = np.stack([Image.fromarray(x[:2, :2]).resize((8, 8), Image.BILINEAR) for x in NOISE[:20]])
PLANES = PHOTOS.transpose(0, 3, 1, 2)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (GREY, GREY),
        (GREY.reshape(-1, 64), GREY),
        (GREY[:, None].astype(">i4"), GREY),
        (np.asfortranarray(GREY), GREY),
        (GREY[..., None].repeat(3, -1), GREY),
        (GREY[0], GREY[:1]),
        (GREY > 127, (GREY > 127) * 255),
        (GREY // 128, GREY // 128 * 255),
        (GREY * np.uint16(257), GREY),
        (GREY.astype(np.float32), GREY),
        ((GREY / 255).astype(np.float16), GREY),
        (np.where(GREY == 255, 1.1, GREY / 127.5 - 1), GREY),
        (PLANES, PHOTOS),
        (PHOTOS[0], PHOTOS[:1]),
        (PLANES.reshape(20, -1), PHOTOS),
        (PHOTOS.reshape(20, -1), PHOTOS),
    ],
)
def test_a_npy_in_any_usual_form(tmp_path, stored, expected):
    np.save(tmp_path / "a.npy", stored)
    images = read_images(tmp_path / "a.npy").images
    assert np.array_equal(images, expected.reshape(len(expected), 8, 8, -1))


def test_sizes_and_channels(tmp_path):
    np.save(tmp_path / "a.npy", NOISE[:9])
    assert read_images(tmp_path / "a.npy", 12, 3).images.shape == (9, 12, 12, 3)
    grey = read_images(tmp_path / "a.npy", None, 1).images[..., 0]
    assert np.abs(grey - NOISE[:9] @ [0.299, 0.587, 0.114]).max() < 1


@pytest.mark.parametrize(
    "arrays",
    [
        {"arr_0": PHOTOS, "arr_1": LABELS[:20]},
        {"arr_0": PHOTOS, "arr_1": LABELS[:20], "mu": np.ones(64), "sigma": np.ones((48, 48))},
        {"data": PLANES.reshape(20, -1), "labels": LABELS[:20], "mean": np.ones(192)},
        {"samples": PLANES / 255, "label": np.eye(2)[LABELS[:20]]},
        {"faces": PHOTOS, "target": LABELS[:20].astype(float)},
    ],
    ids=["OpenAI samples", "OpenAI reference", "ImageNet32", "one-hot", "any name"],
)
def test_a_npz_as_others_write_it(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    found = read_images(tmp_path / "a.npz")
    assert np.array_equal(found.images, PHOTOS) and "".join(found.labels) == "01" * 10


def save_svhn(path, images, labels):
    from scipy.io import savemat

    savemat(f"{path}_32x32.mat", {"X": images.transpose(1, 2, 3, 0), "y": labels[:, None]})


def save_npy_pair(path, images, labels):
    np.save(path.with_name(f"x_{path.name}"), images)
    np.save(path.with_name(f"y_{path.name}"), labels)


def save_shards(path, images, labels):
    for shard in (0, 1):
        np.savez(f"{path}_data_batch_{shard}", data=images[shard::2], labels=labels[shard::2])


def save_parquet(path, images, labels, names=("0", "1")):
    import pyarrow as pa
    import pyarrow.parquet as pq

    cells = []
    for image in images:
        Image.fromarray(image).save(content := io.BytesIO(), "BMP")
        cells.append({"bytes": content.getvalue(), "path": None})
    features = {"img": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"img": cells, "label": labels}, metadata=metadata)
    pq.write_table(table, f"{path}-00000-of-00001-3fa9c1.parquet", row_group_size=250)


@pytest.mark.parametrize("save", [save_svhn, save_npy_pair, save_shards, save_parquet])
def test_a_folder_with_a_file_for_each_part(tmp_path, save):
    save(tmp_path / "train", NOISE[:600], LABELS[:600])
    save(tmp_path / "test", NOISE[600:], LABELS[600:])
    Image.new("L", (8, 8)).save(tmp_path / "preview.png")
    dataset = load(tmp_path)
    assert bag(dataset.train_images[dataset.train_labels == 1]) == bag(NOISE[1:600:2])
    assert bag(dataset.held_out_images) == bag(NOISE[600:])


def test_parquet_class_names_and_withheld_labels(tmp_path):
    save_parquet(tmp_path / "a", NOISE[:3], [1, 0, -1], ["ship", "frog"])
    (file,) = tmp_path.iterdir()
    assert read_images(file).labels.tolist() == ["frog", "ship", ""]
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(StudyError, match=r"cannot read .*\.parquet"):
        read_images(file)


def test_a_file_for_each_class(tmp_path):
    np.save(tmp_path / "cat.npy", GREY[:2].reshape(2, -1))
    np.save(tmp_path / "dog.npy", GREY[2:5].reshape(3, -1))
    assert read_images(tmp_path).labels.tolist() == ["cat"] * 2 + ["dog"] * 3


def test_idx_files_keep_their_own_test_set(tmp_path):
    labels = LABELS.astype(np.uint8)
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(GREY[:450]))
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(idx(labels[:450]))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(GREY[450:])))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels[450:])))
    assert bag(load(tmp_path).held_out_images) == bag(GREY[450:])
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(GREY[:450])[:-9])
    with pytest.raises(StudyError, match=r"cannot read .*idx3-ubyte: it ends early"):
        load(tmp_path)


def test_cifar10_records(tmp_path, rng, monkeypatch):
    images = rng.integers(0, 256, (3, 100, 32, 32, 3), dtype=np.uint8)
    with tarfile.open(tmp_path / "cifar.tar", "w") as archive:
        for index, name in ((2, "test_batch"), (1, "data_batch_2"), (0, "data_batch_1")):
            planes = images[index].transpose(0, 3, 1, 2).reshape(100, -1)
            content = np.column_stack([LABELS[:100], planes]).astype(np.uint8).tobytes()
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    monkeypatch.setattr(downloads, "download_cifar10", lambda folder: folder / "cifar.tar")
    dataset = load_dataset(DataSettings(name="cifar10"), tmp_path)
    assert np.array_equal(dataset.train_images, np.concatenate(images[:2]))
    assert np.array_equal(dataset.held_out_images, images[2])
    assert np.array_equal(dataset.held_out_labels, LABELS[:100])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": GREY[:499]}, "499 images; a meaningful score needs 500"),
        ({"images": GREY[:1].repeat(600, 0)}, "1 of 600 images differ"),
        ({"images": (GREY - 33.0) / 78}, r"no usual range.*data\.range"),
        ({"images": GREY / 255 - 0.5}, "no usual range"),
        ({"images": GREY + np.int16(1)}, "bit depth is unclear"),
        ({"images": GREY * np.nan}, "NaN"),
        ({"images": GREY // 16}, "brightest pixel is 15"),
        ({"images": GREY, "labels": np.arange(5)}, "one label for each image"),
        ({"images": GREY, "labels": np.arange(800)}, "800 classes for 800 images"),
        ({"x_val": GREY[:400], "x_test": GREY[400:]}, "no training part"),
        ({"images": GREY[:600], "kept_back": GREY[600:]}, r"data\.splits"),
        ({"a": GREY, "b": GREY}, r"data\.splits"),
        ({"images": np.ones((600, 70))}, r"it has images \(600, 70\)"),
        ({"images": np.array([{}])}, "plain arrays"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(StudyError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.pkl", "a.zip", "a.xlsx", "a"])
def test_any_other_file_gets_the_list_of_kinds(tmp_path, name):
    (tmp_path / name).write_bytes(b"something else")
    with pytest.raises(StudyError, match=r"\.npz, \.npy, .*\.parquet"):
        load(tmp_path / name)


def test_the_limit_is_on_the_scaled_images_and_so_is_the_memory(tmp_path, monkeypatch):
    large = NOISE[:200].repeat(16, 1).repeat(16, 2)
    np.savez(tmp_path / "a.npz", images=large)
    for module in (stored_arrays, collection):
        monkeypatch.setattr(module, "MAX_BYTES", large.nbytes // 2)
    monkeypatch.setattr(stored_arrays, "_CHUNK_BYTES", 2**17)
    tracemalloc.start()
    images = read_images(tmp_path / "a.npz", 8).images
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.corrcoef(images.ravel(), NOISE[:200].ravel())[0, 1] > 0.95
    assert peak < large.nbytes / 4
    with pytest.raises(StudyError, match="too many"):
        read_images(tmp_path / "a.npz")


def test_a_header_that_claims_180_gib_is_refused(tmp_path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (983_040, 256, 256, 3)}
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "images.npy")
    for name in ("a.npy", "a.npz"):
        with pytest.raises(StudyError, match="claims 193,273,528,320 bytes"):
            load(tmp_path / name, size=32)


@pytest.mark.parametrize(
    "original",
    [
        Samples(NOISE[:30], NOISE[None, :1]),
        Dataset(NOISE[:30], LABELS[:30], NOISE[:1], LABELS[:1], np.array(["a", "b"]), ("Read.",)),
    ],
    ids=["samples", "dataset"],
)
def test_a_flipped_bit_names_the_file_or_changes_nothing(tmp_path, original):
    path = tmp_path / "stored.npz"
    original.save(path)
    content, refusals = path.read_bytes(), 0
    pixels = content.index(NOISE[:30].tobytes())
    for place in [*range(pixels - 128, pixels + 3), *range(len(content) - 450, len(content), 3)]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            loaded = type(original).load(path)
        except StudyError as error:
            assert str(path) in str(error) and "\n" not in str(error)
            refusals += 1
        else:
            assert all(map(np.array_equal, vars(loaded).values(), vars(original).values()))
    assert refusals > 150
