from pathlib import Path

import pytest
import torch

from diffusion.core.errors import one_line_errors
from diffusion.settings import ComputeSettings
from diffusion.study import layout
from diffusion.study.digests import digest, tree_digest
from diffusion.study.publishing import publish
from diffusion.study.store import PROGRESS, Store


@pytest.fixture
def ask(tmp_path):
    """Asks a store for a piece of work, and returns whether it had to be done."""

    def ask(name, store=None, **options):
        made = []

        def make(folder):
            made.append((folder / "result").write_bytes(name.encode() * 1000))
            return {}

        (store or Store(tmp_path / "store")).provide(digest(name), tmp_path / name, make, **options)
        assert (tmp_path / name / "result").read_bytes() == name.encode() * 1000
        return bool(made)

    return ask


def test_work_is_done_once_and_again_if_damaged(ask, tmp_path):
    assert [ask("a"), ask("a"), ask("b")] == [True, False, True]
    (tmp_path / "a/result").write_text("edited")
    assert not ask("a")
    (tmp_path / "store" / digest("a") / "result").write_text("damaged")
    assert not ask("a", elsewhere=[tmp_path / "b", tmp_path / "a"])
    (tmp_path / "store" / digest("a") / "result").write_text("damaged")
    assert ask("a")


def test_a_forced_command_redoes_each_piece_once(ask, tmp_path):
    first, second = (Store(tmp_path / "store", command) for command in ("1", "2"))
    assert ask("a") and ask("a", first, elsewhere=[tmp_path / "a"]) and not ask("a", first)
    assert ask("a", second) and not ask("a")


def test_the_store_keeps_the_latest_and_what_is_not_its_own(ask, tmp_path):
    abandoned, mine = tmp_path / "store" / digest("old") / PROGRESS, tmp_path / "store/mine/file"
    for file in (abandoned, mine):
        file.parent.mkdir(parents=True)
        file.write_bytes(bytes(5000))
    for name in "abca":
        ask(name)
    Store(tmp_path / "store").prune(2500)
    assert mine.exists() and not abandoned.exists()
    assert [ask(name) for name in "acb"] == [False, False, True]


def test_only_unchanged_files_of_ones_own_are_removed(tmp_path):
    publish([(Path(name), b"ours") for name in "abc"], Path("list"), tmp_path)
    for name in "bd":
        (tmp_path / name).write_bytes(b"theirs")
    publish([(Path("c"), b"new")], Path("list"), tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["b", "c", "d", "list"]


def test_a_digest_follows_content_and_not_litter(tmp_path):
    (tmp_path / "a.png").write_text("1")
    first = tree_digest(tmp_path, tmp_path / ".memo")
    (tmp_path / ".DS_Store").touch()
    (tmp_path / "a.png").write_text("1")
    assert tree_digest(tmp_path, tmp_path / ".memo") == first
    (tmp_path / "a.png").write_text("22")
    assert tree_digest(tmp_path, tmp_path / ".memo") != first


def test_a_tilde_is_the_home_folder():
    assert layout.store(ComputeSettings(reuse="~/x")) == Path.home() / "x/store"


@pytest.mark.parametrize("allocate", [bytearray, torch.empty])
def test_running_out_of_memory_is_one_line(allocate):
    with pytest.raises(SystemExit, match="out of memory; lower"), one_line_errors():
        allocate(2**55)
