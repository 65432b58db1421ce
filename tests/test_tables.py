"""A CSV as people really save it reads as a clean one does, or its fault is named."""

import gzip

import numpy as np
import pytest

from diffusion.core.errors import StudyError
from diffusion.sources import read_images
from tests.source_helpers import GREY, LABELS, bag, load

IMAGES = GREY[:40]
ROWS = np.column_stack([np.arange(40) % 10, IMAGES.reshape(40, -1)])
PIXELS = [f"pixel{index}" for index in range(64)]


def text(rows, header=None, separator=","):
    lines = [*([header] if header else []), *rows]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


CLEAN = text(ROWS, ["label", *PIXELS])
FLOATS = text([[int(row[0]), *row[1:] / 255] for row in ROWS], ["label", *PIXELS], ";")
BY_NAME = np.argsort(["label", *PIXELS])
FORMS = {
    "Kaggle": CLEAN,
    "rows and columns": text(ROWS, ["label", *(f"{i}x{j}" for i in range(8) for j in range(8))]),
    "no header": text(ROWS),
    "no header, label last": text(np.roll(ROWS, -1, 1)),
    "label last": text(np.roll(ROWS, -1, 1), [*PIXELS, "character"]),
    "sorted as text": text(ROWS[:, BY_NAME], list(np.array(["label", *PIXELS])[BY_NAME])),
    "pandas": text([[i, *row] for i, row in enumerate(ROWS)], ["", "Label", *range(64)]),
    "savetxt": text([[f"{x:.18e}" for x in row] for row in ROWS], separator=" "),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": text([[f'"{x}"' for x in row] for row in ROWS], ['"label"', *PIXELS]),
    "Excel": "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "decimal commas": FLOATS.replace(".", ","),
    "title": "Digits, 2024" + "," * 63 + "\n\n" + CLEAN,
    "title with a stray quote": '"Digits\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n" + "," * 64 + "\n", 5) + "Exported today\n",
    "trailing commas": text(ROWS).replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(FORMS[form].encode())
    found = read_images(tmp_path / "a.csv")
    assert np.array_equal(found.images[..., 0], IMAGES)
    assert "".join(found.labels) == "0123456789" * 4


def test_digits_without_a_header(tmp_path, mnist):
    rows = np.column_stack([mnist.train_labels[:30], mnist.train_images[:30].reshape(30, -1)])
    for shift in (0, -1):
        (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text(np.roll(rows, shift, 1)).encode()))
        found = read_images(tmp_path / "a.csv.gz")
        assert np.array_equal(found.images, mnist.train_images[:30])
        assert found.labels[:3].tolist() == ["5", "0", "4"]


def test_kaggles_folder_and_a_split_column(tmp_path):
    flat, labels = GREY.reshape(800, -1).tolist(), LABELS.tolist()
    rows = [[label, *row] for label, row in zip(labels, flat, strict=True)]
    (tmp_path / "train.csv").write_text(text(rows[:600], ["label", *PIXELS]))
    (tmp_path / "test.csv").write_text(text(flat[600:], PIXELS))
    (tmp_path / "sample_submission.csv").write_text("ImageId,Label\n1,0\n")
    assert bag(load(tmp_path).held_out_images) == bag(GREY[600:])
    rows = [[*row, "Training" if index < 600 else "Test"] for index, row in enumerate(rows)]
    (tmp_path / "all.csv").write_text(text(rows, ["emotion", *PIXELS, "Usage"]))
    dataset = load(tmp_path / "all.csv")
    assert bag(dataset.held_out_images) == bag(GREY[600:]) and len(dataset.classes) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-30].encode(), r"line 41, column \d+ is empty"),
        ((CLEAN + "1,x" + ",0" * 63).encode(), "line 42, column 2 holds 'x'"),
        ((CLEAN + "1" + ",0" * 65).encode(), "line 42 has too many columns"),
        ((CLEAN + "1" + ",0" * 70).encode(), "line 42"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
        (b"file,label\na.png,cat\n", "not a table of pixels"),
        (text(ROWS[:, [0, 0, *range(1, 65)]]).encode(), "66 columns"),
        (text(ROWS[:, [*range(1, 65), 9]]).encode(), "the first column or the last"),
    ],
    ids=range(8),
)
def test_a_fault_is_named(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(StudyError, match=message):
        read_images(tmp_path / "a.csv")
