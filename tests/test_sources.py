import gzip
import io
import tarfile

import numpy as np
import pytest
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.settings import DataSettings
from diffusion.sources import arrays, collection, load_dataset, read_images
from diffusion.sources.pictures import read_picture
from tests.helpers import ROOT

QUARTERS = np.array([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [120, 120, 120]]], np.uint8)
PICTURE = QUARTERS.repeat(16, 0).repeat(16, 1)


def load(path, **settings):
    return load_dataset(DataSettings(name="folder", path=str(path), **settings), path)


def idx(values):
    return (
        bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()
    )


@pytest.fixture
def noise(rng):
    return rng.integers(0, 256, (600, 8, 8, 3), dtype=np.uint8)


def test_mnist(mnist):
    assert mnist.train_images.shape == (60_000, 28, 28, 1)
    assert mnist.held_out_labels[:5].tolist() == [7, 2, 1, 0, 4]


def test_a_changed_mnist_file_is_refused(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(b"other")
    with pytest.raises(StudyError, match="is not MNIST's"):
        load_dataset(DataSettings(path=str(tmp_path)), tmp_path)


def test_validation_images_come_from_the_training_set(mnist, tmp_path):
    settings = DataSettings(path=str(ROOT / "data/mnist"), held_out="validation")
    tuned = load_dataset(settings, tmp_path)
    train, held_out = (
        {i.tobytes() for i in x} for x in (tuned.train_images, tuned.held_out_images)
    )
    assert len(held_out) == 10_000 and not train & held_out
    assert train | held_out == {image.tobytes() for image in mnist.train_images}


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(path, "JPEG", exif=exif, quality=95)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: Image.fromarray(PICTURE).quantize(4).save(path, "PNG"),
        lambda path: Image.fromarray(PICTURE).convert("RGBA").save(path, "WEBP", lossless=True),
        lambda path: Image.fromarray(PICTURE).convert("CMYK").save(path, "JPEG", quality=95),
        lambda path: Image.fromarray(PICTURE).resize((640, 640), 0).save(path, "JPEG"),
        lambda path: Image.fromarray(np.pad(PICTURE, [(0, 0), (9, 9), (0, 0)])).save(path, "BMP"),
        turned,
    ],
)
def test_a_picture_reads_the_same_however_it_was_saved(save, tmp_path):
    save(tmp_path / "file")
    assert (
        np.abs(read_picture(tmp_path / "file", 32)[8::16, 8::16] - QUARTERS.astype(int)).max() < 6
    )


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
def test_sixteen_bits_are_scaled(tmp_path, ending):
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / f"deep.{ending}")
    assert np.array_equal(read_picture(tmp_path / f"deep.{ending}", 32)[..., 1], PICTURE[..., 0])


def test_a_turned_grey_tiff_is_upright(tmp_path):
    grey, exif = np.pad(PICTURE[..., 0], [(0, 0), (9, 9)]), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.tif", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "turned.tif", 32)[..., 0], PICTURE[..., 0])


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (["pets/cat", "pets/dog/2019"], ["cat", "dog"]),
        (["seg_train/cat", "seg_test/dog"], ["cat", "dog"]),
        (["train", "car"], ["car", "train"]),
        (["train", "test"], None),
        (["images", "."], None),
    ],
)
def test_which_folders_are_classes(tmp_path, folders, classes):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(tmp_path / folder / "a.png")
    labels = read_images(tmp_path, None, None, at_least=1).labels
    assert (labels if labels is None else sorted(labels)) == classes


def test_a_sources_test_images_are_never_trained_on(tmp_path, noise):
    labels, names = np.arange(600) % 2, np.array([{}])
    arrays = {"X_train": noise.astype(int), "Y_train": labels, "names": names}
    np.savez(tmp_path / "a.npz", **arrays, X_test=noise[:100], Y_test=labels[:100])
    dataset = load(tmp_path / "a.npz")
    assert np.array_equal(dataset.train_images, noise[100:]) and len(dataset.classes) == 2


def test_transparency_shows_white(tmp_path):
    Image.new("RGBA", (8, 8), (9, 9, 9, 0)).save(tmp_path / "clear.png")
    assert (read_picture(tmp_path / "clear.png", 8) == 255).all()


def test_a_folder_as_people_keep_it(tmp_path, noise):
    folder = tmp_path / "mes données [1]"
    for index, image in enumerate(noise):
        path = folder / ("train", "test")[index % 3 == 0] / ("chat", "été")[index % 2]
        path.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path / f"photo {index}.{('PNG', 'bmp')[index % 5 == 0]}")
    for litter in (".DS_Store", "._photo 1.PNG", "Thumbs.db", "notes.txt", "__MACOSX/a.png"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"litter")
    dataset = load(folder, size=8)
    assert dataset.classes.tolist() == ["chat", "été"] and len(dataset.held_out_images) == 120

    np.savez(tmp_path / "same.npz", images=noise, labels=np.arange(600) % 2)
    same = load(tmp_path / "same.npz")
    assert np.array_equal(same.held_out_images, dataset.held_out_images)
    assert np.array_equal(same.train_labels, dataset.train_labels)

    broken = folder / "train/chat/photo 2.PNG"
    broken.write_bytes(broken.read_bytes()[:90])
    with pytest.raises(StudyError, match=r"cannot read the image .*photo 2\.PNG"):
        load(folder)


def test_copies_stay_on_one_side_of_the_split(tmp_path, noise):
    np.savez(tmp_path / "copies.npz", np.concatenate([noise, noise, noise[:7]]))
    dataset = load(tmp_path / "copies.npz")
    assert not {i.tobytes() for i in dataset.train_images} & {
        i.tobytes() for i in dataset.held_out_images
    }


def test_array_layouts_sizes_and_channels(tmp_path, noise):
    def read(images, size=None, channels=None):
        np.savez(tmp_path / "a.npz", images=images)
        return read_images(tmp_path / "a.npz", size, channels, at_least=1).images

    grey = noise[..., :1]
    assert np.array_equal(read(noise.transpose(0, 3, 1, 2)), noise)
    assert np.array_equal(read(grey[..., 0]), grey)
    assert np.array_equal(read(grey.repeat(3, -1)), grey)
    assert read(grey, 12, 3).shape == (600, 12, 12, 3)
    assert np.abs(read(noise, None, 1)[..., 0] - noise @ [0.299, 0.587, 0.114]).max() < 1


def test_idx_files_keep_their_own_test_set(tmp_path, noise):
    images, labels = noise[..., 0], (np.arange(600) % 3).astype(np.uint8)
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(images[:450]))
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(idx(labels[:450]))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images[450:])))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels[450:])))
    assert np.array_equal(load(tmp_path).held_out_images[..., 0], images[450:])
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(images[:450])[:-9])
    with pytest.raises(StudyError, match="cannot read the IDX file"):
        load(tmp_path)


def test_cifar10_records(tmp_path, rng):
    images = rng.integers(0, 256, (3, 32, 32, 3), dtype=np.uint8)
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        for label, name in ((2, "test_batch"), (1, "data_batch_2"), (0, "data_batch_1")):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size, planes = 3073, images[label].transpose(2, 0, 1).tobytes()
            archive.addfile(member, io.BytesIO(bytes([label]) + planes))
    found = arrays.read_cifar10(tmp_path / "cifar.tar.gz")
    assert np.array_equal(found.images, images)
    assert found.labels.tolist() == [0, 1, 2] and found.test_count == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda x: {"images": x[:499]}, "499 images; a meaningful score needs 500"),
        (lambda x: {"images": x[:1].repeat(600, 0)}, "1 of 600 images differ"),
        (lambda x: {"images": x / 255}, "must be whole numbers"),
        (lambda x: {"images": x // 16}, "brightest pixel is 15"),
        (lambda x: {"images": x, "labels": np.arange(5)}, "one label for each image"),
        (lambda x: {"images": x, "labels": np.arange(600)}, "600 classes for 600 images"),
        (lambda x: {"a": x, "b": x}, "an array named images"),
        (lambda x: {"images": np.array([{}])}, "plain arrays"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, noise, content, message):
    np.savez(tmp_path / "a.npz", **content(noise))
    with pytest.raises(StudyError, match=message):
        load(tmp_path / "a.npz")


def test_too_many_files_are_refused_before_any_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "MAX_IMAGES", 500)
    for index in range(501):
        (tmp_path / f"{index}.png").touch()
    with pytest.raises(StudyError, match="too many"):
        load(tmp_path)
