"""Downloads and writes leave a whole file or none."""

import gzip
import hashlib
import http.server
import resource
import threading

import pytest

from diffusion.core.errors import StudyError
from diffusion.core.files import write_bytes
from diffusion.settings import DataSettings
from diffusion.sources import load_dataset
from diffusion.sources.downloads import FASHION_CONTENT_MD5
from tests.helpers import ROOT
from tests.source_helpers import idx

FAULTS = ["forbidden", "page", "half"]


@pytest.fixture
def fashion(mnist, monkeypatch, tmp_path):
    """Loads `fashion-mnist` from mirrors on loopback, each named for how it behaves."""
    from torchvision.datasets import FashionMNIST

    files = {}
    for prefix, rows in (("train", slice(400)), ("t10k", slice(400, 550))):
        for name, values in (
            ("images-idx3", mnist.train_images[rows, ..., 0]),
            ("labels-idx1", mnist.train_labels[rows].astype("uint8")),
        ):
            files[f"{prefix}-{name}-ubyte.gz"] = gzip.compress(idx(values))

    class Mirror(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, kind, name = self.path.split("/")
            body = b"<html>Sign in</html>" if kind == "page" else files[name]
            self.send_response(403 if kind == "forbidden" else 200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if kind == "half" else body)

        do_HEAD = do_GET

    server = http.server.HTTPServer(("127.0.0.1", 0), Mirror)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sums = [(name, hashlib.md5(body).hexdigest()) for name, body in files.items()]
    monkeypatch.setattr(FashionMNIST, "resources", sums)

    def load(*kinds):
        mirrors = [f"http://127.0.0.1:{server.server_port}/{kind}/" for kind in kinds]
        monkeypatch.setattr(FashionMNIST, "mirrors", mirrors)
        return load_dataset(DataSettings(name="fashion-mnist"), tmp_path)

    yield load
    server.shutdown()
    server.server_close()


def test_bad_mirrors_leave_nothing_and_are_named(fashion, tmp_path):
    with pytest.raises(StudyError, match="tried .*".join(["", "/.*".join(FAULTS)])):
        fashion(*FAULTS)
    assert not list((tmp_path / "fashion-mnist").iterdir())


def test_a_good_mirror_after_bad_ones_is_used_once(fashion):
    assert len(fashion(*FAULTS, "good").held_out_images) == 150
    assert len(fashion("forbidden").train_images) == 400


def test_recompressed_files_serve_offline(fashion, tmp_path, monkeypatch):
    fashion("good")
    for file in (tmp_path / "fashion-mnist").iterdir():
        content = gzip.decompress(file.read_bytes())
        file.write_bytes(gzip.compress(content, 1))
        monkeypatch.setitem(FASHION_CONTENT_MD5, file.name, hashlib.md5(content).hexdigest())
    assert len(fashion("forbidden").train_images) == 400


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_bytes(tmp_path / "result", b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write .*result"):
            write_bytes(tmp_path / "result", bytes(2**21))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
