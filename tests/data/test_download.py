"""The HTTP path, on a loopback server."""

import hashlib
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gat.data import download
from gat.data.dataset import Source
from gat.data.load import load_graph
from gat.data.public import ppi
from gat.errors import GatBenchError

CONTENT = b"real data " * 20_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        behaviour = self.server.script.pop(0) if len(self.server.script) > 1 else self.server.script[0]
        if behaviour == "hang":
            return time.sleep(1)
        body = b"<html>Try again later</html>" if behaviour == "page" else CONTENT
        self.send_response(behaviour if isinstance(behaviour, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if behaviour == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("GAT_BENCH_MIRROR", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.3)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.script, server.url = [], ["whole"], f"http://127.0.0.1:{server.server_port}"
        server.source = Source("set/file", f"{server.url}/upstream/file", hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("behaviour", "cause", "tries"),
    [
        ("cut", "cut off after 1,000", 3),
        ("page", "wrong SHA-256", 1),
        (404, "HTTP 404", 1),
        ("hang", "timed out", 3),
    ],
)
def test_a_failed_download_keeps_nothing(server, home, behaviour, cause, tries):
    server.script = [behaviour]
    with pytest.raises(GatBenchError, match=cause) as failure:
        download.fetch(server.source, home / "file")
    assert f"Get it from {server.source.url} and save it as {home / 'file'}" in str(failure.value)
    assert len(server.paths) == tries
    assert not list(home.rglob("*"))


def test_retries_then_never_asks_again(server, home, capsys):
    server.script = [503, "cut", "whole"]
    for _ in range(2):
        download.fetch(server.source, home / "file")
    assert (home / "file").read_bytes() == CONTENT
    assert len(server.paths) == 3
    assert "100%" in capsys.readouterr().err


def test_the_mirror_comes_first_and_a_bad_one_is_passed_over(server, home, monkeypatch):
    monkeypatch.setenv("GAT_BENCH_MIRROR", f"{server.url}/mirror/")
    server.script = ["page", "whole"]
    download.fetch(server.source, home / "file")
    assert server.paths == ["/mirror/set/file", "/upstream/file"]


def test_a_damaged_copy_is_replaced(server, tmp_path):
    (tmp_path / "file").write_bytes(CONTENT[:10])
    download.fetch(server.source, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_one_missing_data_set_leaves_the_others_usable(server, monkeypatch):
    server.script = [404]
    sources = [replace(ppi.PPI, url=f"{server.url}/ppi.zip")]
    monkeypatch.setitem(ppi.DATASETS, "ppi", replace(ppi.DATASETS["ppi"], sources=sources))
    with pytest.raises(GatBenchError, match=r"ppi\.zip"):
        load_graph("ppi")
    assert load_graph("karate").num_nodes == 34
