"""Downloading, checking and caching, against a server on loopback."""

import gzip
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from causalfair.data.downloads import PublishedFile
from causalfair.errors import DataError

CONTENT = b"sex,hired\nF,1\n"
CHECKSUMS = [hashlib.sha256(CONTENT).hexdigest()]


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        files = {
            "/plain": CONTENT,
            "/changed": CONTENT + b"M,0\n",
            "/nested": zipped("inner.zip", zipped("set.csv", CONTENT)),
        }
        self.send_response(200 if self.path in files else 404)
        self.end_headers()
        self.wfile.write(files.get(self.path, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("CAUSALFAIR_DATA", raising=False)
    monkeypatch.setenv("CAUSALFAIR_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as running:
        running.asked = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def published(server, route, inside=()):
    return PublishedFile("set/set.csv", CHECKSUMS, f"http://127.0.0.1:{server.server_port}/{route}", inside)


@pytest.mark.parametrize(("route", "inside"), [("plain", ()), ("nested", ("inner.zip", "set.csv"))])
def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(server, tmp_path, route, inside):
    file = published(server, route, inside)
    assert file.read() == file.read() == CONTENT
    assert len(server.asked) == 1
    (tmp_path / "set/set.csv").write_bytes(b"sex")
    assert file.read() == CONTENT
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("route", "inside", "cause"),
    [("changed", (), "checksum"), ("gone", (), "HTTPError"), ("plain", ("set.csv",), "BadZipFile")],
)
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, route, inside, cause):
    with pytest.raises(DataError, match=f"{cause}.*CAUSALFAIR_DATA"):
        published(server, route, inside).read()
    assert not list(tmp_path.iterdir())


def test_a_named_folder_is_read_and_checked_with_no_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CAUSALFAIR_DATA", str(tmp_path))
    file = published(server, "plain")
    with pytest.raises(DataError, match="unset CAUSALFAIR_DATA"):
        file.read()
    (tmp_path / "set").mkdir()
    (tmp_path / "set/set.csv").write_bytes(b"other")
    with pytest.raises(DataError, match="checksum"):
        file.read()
    (tmp_path / "set/set.csv.gz").write_bytes(gzip.compress(CONTENT))
    assert file.read() == CONTENT
    assert not server.asked
