"""Parts and classes."""

import json
import os

import numpy as np
import pytest
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.settings import DataSettings
from diffusion.sources import Dataset, check_source, collection, load_dataset, read_images
from tests.helpers import ROOT
from tests.source_helpers import GREY, LABELS, NOISE, bag, load, save_pictures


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


def test_a_downloaded_set_takes_no_path_but_the_default():
    check_source(DataSettings(name="cifar10", path="/any/study/data/mnist"))
    with pytest.raises(StudyError, match="is downloaded"):
        check_source(DataSettings(name="cifar10", path="photos"))


def laid_out(root, folders, **options):
    """The part and the class of each folder, as "train:cat"."""
    for index, folder in enumerate(folders.split(",")):
        save_pictures(root / folder, [np.full((8, 8), 100 + index, np.uint8)])
    found = read_images(root, **options)
    labels = [""] * len(found.images) if found.labels is None else found.labels
    rows = found.images[:, 0, 0, 0].argsort()
    return " ".join(f"{found.parts[row]}:{labels[row]}" for row in rows)


PETS = "train:a train:b test:a test:b"


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("train/a,train/b,test/a,test/b", PETS),
        ("train/a,train/b,eval/a,eval/b", PETS),
        ("a/train,b/train,a/test,b/test", PETS),
        ("seg_train/seg_train/a,seg_train/seg_train/b,seg_test/a,seg_test/b,seg_pred", PETS),
        ("Training Set/a,Training Set/b,hold-out/a,hold-out/b,.", PETS),
        ("set/trainset/a,set/trainset/b,set/TestData/a,set/TestData/b", PETS),
        ("train/a,train/b,dev/b", "train:a train:b validation:b"),
        ("train,eval,test", "train: validation: test:"),
        ("train2017,val2017", "train: validation:"),
        ("images,test_images", "train: test:"),
        (".,test", "train: test:"),
        ("train/a/images,train/b/images,val/images", "train:a train:b validation:"),
        ("train/car,train/train,test/car,test/train", "train:car train:train test:car test:train"),
        ("pets/cat,pets/dog/2019", "train:cat train:dog"),
        ("train,car", "train:train train:car"),
        (
            "bullet train,test tube,a,b,c",
            "train:bullet train train:test tube train:a train:b train:c",
        ),
        ("00000,00001", "train:00000 train:00001"),
        ("train1,train2", "train: train:"),
        ("test/a,test/b", "train:a train:b"),
        ("images,.", "train: train:"),
    ],
)
def test_parts_and_classes_of_folders(tmp_path, folders, expected):
    assert laid_out(tmp_path, folders) == expected


@pytest.mark.parametrize(
    ("folders", "splits", "expected"),
    [
        ("train/a,train/b,query/a,query/b", {"query": "test"}, PETS),
        ("lernen/a,lernen/b,prüfen/a,prüfen/b", {"prüfen": "test"}, PETS),
        ("train/a,train/b,test/a,test/b,misc", {"misc": "skip"}, PETS),
        ("a,b,test/a,test/b", {"test": "test"}, PETS),
        ("cat/x1,cat/x2,dog/x1,dog/x2", {}, "train:cat train:cat train:dog train:dog"),
        ("valid,invalid", {}, "train:valid train:invalid"),
    ],
)
def test_an_ambiguous_layout_names_its_setting(tmp_path, folders, splits, expected):
    with pytest.raises(StudyError, match=r"Set data\.splits"):
        laid_out(tmp_path, folders)
    assert laid_out(tmp_path, folders, splits=splits) == expected
    with pytest.raises(StudyError, match="nothing is named tset"):
        laid_out(tmp_path, folders, splits={"tset": "test"})


def test_files_may_be_split_by_their_names(tmp_path):
    for name, image in zip(("test_1", "train_1", "train_2"), NOISE, strict=False):
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    assert read_images(tmp_path).parts.tolist() == ["test", "train", "train"]


PARTS = {"train": slice(500), "val": slice(500, 650), "test": slice(650, 800)}


def test_a_folder_as_people_keep_it(tmp_path):
    folder = tmp_path / "mes données [1]"
    for part, rows in PARTS.items():
        save_pictures(folder / part / "chat", NOISE[rows][::2], "PNG")
        save_pictures(folder / part / "été", NOISE[rows][1::2], "bmp")
    for litter in (".DS_Store", "._0001.PNG", "Thumbs.db", "labels.csv", "__MACOSX/a.png"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"litter")
    dataset, tuned = load(folder, size=8), load(folder, size=8, held_out="validation")
    assert bag(dataset.train_images) == bag(tuned.train_images) == bag(NOISE[:500])
    assert bag(dataset.held_out_images) == bag(NOISE[650:])
    assert bag(tuned.held_out_images) == bag(NOISE[500:650])
    assert set(dataset.held_out_labels[:10]) == {0, 1}
    assert dataset.reading == (
        "500 training and 150 held-out images, of 8×8 pixels, in colour.",
        "2 classes: chat, été.",
        "The source's own parts: training, 500 in train; validation, 150 in val; "
        "test, 150 in test.",
        "Files that were not read: labels.csv.",
        "The held-out images are the source's test part.",
        "The validation part is not used.",
    )

    arrays = {f"x_{part}": NOISE[rows] for part, rows in PARTS.items()}
    arrays |= {f"y_{part}": LABELS[rows] for part, rows in PARTS.items()}
    np.savez(tmp_path / "same.npz", **arrays)
    same = load(tmp_path / "same.npz")
    assert np.array_equal(same.held_out_images, dataset.held_out_images)
    assert np.array_equal(same.train_labels, dataset.train_labels)

    broken = folder / "train/chat/0002.PNG"
    broken.write_bytes(broken.read_bytes()[:90])
    with pytest.raises(StudyError, match=r"cannot read the image .*0002\.PNG"):
        load(folder)


@pytest.mark.parametrize(
    ("train", "held_out"),
    [
        ("x_train y_train", "x_test y_test"),
        ("X_train Y_train", "X_val Y_val"),
        ("images labels", "test_images test_labels"),
        ("train_images train_labels", "val_images val_labels"),
        ("trainX trainY", "testX testY"),
        ("xtrain ytrain", "xtest ytest"),
        ("train train_labels", "eval eval_labels"),
    ],
)
def test_the_parts_of_a_npz_are_kept(tmp_path, train, held_out):
    values = (NOISE[:700], LABELS[:700, None], NOISE[650:], LABELS[650:, None])
    arrays = dict(zip(f"{train} {held_out}".split(), values, strict=True))
    np.savez(tmp_path / "a.npz", **arrays, names=np.array([{}]), train_masks=GREY)
    dataset = load(tmp_path / "a.npz")
    assert bag(dataset.train_images) == bag(NOISE[:650])
    assert bag(dataset.held_out_images[dataset.held_out_labels == 1]) == bag(NOISE[651::2])
    assert "Dropped: 50 images that the test or validation part also has." in dataset.reading
    assert "Arrays that were not used: names, train_masks." in dataset.reading


def test_a_small_test_part_is_refused_and_not_pooled(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=NOISE[:600], x_test=NOISE[600:699])
    with pytest.raises(StudyError, match=r"test part has 99 images .* data\.splits"):
        load(tmp_path / "a.npz")
    assert len(load(tmp_path / "a.npz", splits={}).held_out_images) == 699 // 5


def test_unnamed_arrays_need_their_parts_named(tmp_path):
    np.savez(tmp_path / "a.npz", NOISE[:600], LABELS[:600], NOISE[600:], LABELS[600:])
    with pytest.raises(StudyError, match=r"arr_0, arr_2 .* data\.splits"):
        load(tmp_path / "a.npz")
    dataset = load(tmp_path / "a.npz", splits={"arr_2": "test"})
    assert bag(dataset.held_out_images) == bag(NOISE[600:]) and len(dataset.classes) == 2


def test_validation_never_sees_the_drawn_test_part(tmp_path):
    np.save(tmp_path / "a.npy", NOISE)
    final, tuned = (load(tmp_path / "a.npy", held_out=part) for part in ("test", "validation"))
    assert bag([*tuned.train_images, *tuned.held_out_images]) == bag(final.train_images)


def test_repeats_neither_leak_nor_skew(tmp_path, mnist):
    digits = mnist.train_images[:2000].copy()
    digits[::4] = 0
    np.save(tmp_path / "a.npy", digits)
    dataset = load(tmp_path / "a.npy")
    train, held_out = dataset.train_images, dataset.held_out_images
    assert bag([*train, *held_out]) == sorted(set(bag(digits))) and len(held_out) == 300
    assert held_out.mean() == pytest.approx(train.mean(), rel=0.05)
    assert "Dropped: 499 repeats of an image, which is kept once." in dataset.reading


def test_labels_are_dropped_if_a_part_in_use_has_none(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=NOISE[:600], y_train=LABELS[:600], x_test=NOISE[600:])
    dataset = load(tmp_path / "a.npz")
    assert len(dataset.classes) == 1 and "200 of the images have none" in dataset.reading[1]
    assert len(load(tmp_path / "a.npz", held_out="validation").classes) == 2


def test_class_names_are_valid_text_and_the_file_is_reproducible(tmp_path):
    saved = []
    for root in (tmp_path / "here", tmp_path / "there"):
        save_pictures(root / os.fsdecode("café".encode("latin-1")), GREY[:250], "bmp")
        save_pictures(root / "猫", GREY[250:500], "bmp")
        load(root, size=8).save(root / "dataset.npz")
        saved.append((root / "dataset.npz").read_bytes())
    dataset = Dataset.load(root / "dataset.npz")
    assert saved[0] == saved[1] and dataset.classes.tolist() == ["caf\\xe9", "猫"]
    assert "猫".encode() in json.dumps(dataset.reading, ensure_ascii=False).encode()
    assert Dataset.load(ROOT / "tests/stored/dataset-1.npz").reading == ()


def test_a_link_to_a_folder_is_refused(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(StudyError, match="links to a folder"):
        load(tmp_path)


def test_too_many_files_are_refused_before_any_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "MAX_IMAGES", 500)
    for index in range(501):
        (tmp_path / f"{index}.png").touch()
    with pytest.raises(StudyError, match="too many"):
        load(tmp_path)


def test_data_without_labels_is_refused_where_labels_are_needed(tmp_path):
    np.save(tmp_path / "images.npy", GREY)
    settings = DataSettings(name="folder", path=str(tmp_path / "images.npy"))
    assert len(load_dataset(settings, tmp_path).train_images) > 0
    with pytest.raises(StudyError, match=r"needs two or more classes\. There are no labels"):
        load_dataset(settings, tmp_path, needs_labels=True)
