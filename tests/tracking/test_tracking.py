"""The real MLflow: its SQLite database, and its server on loopback."""

import os
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress

import pytest

from tests.helpers import gat_bench, gat_json, mlflow_runs, start, wait_until

pytestmark = pytest.mark.slow

QUICK = "--dataset cora --workers 1 --set max_epochs=25"


@pytest.fixture(autouse=True)
def tracking(home, monkeypatch):
    monkeypatch.setenv("GAT_BENCH_TRACKING", "on")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_one_parent_and_one_child_for_each_seed(home):
    # Two commands at once create the database, and share a seed.
    for process in [start(f"{QUICK} --seeds 2 --first-seed {first}") for first in (0, 1)]:
        assert "unavailable" not in process.communicate()[1]
    gat_bench(f"{QUICK} --seeds 1 --save models")
    summary = gat_json(f"{QUICK} --seeds 3")

    client, (parent,), children = mlflow_runs(f"sqlite:///{home}/mlflow.db")
    wanted = {
        "n": 3,
        "failed": 0,
        "mean": summary["mean"],
        "std": summary["std"],
        "paper_mean": 0.83,
        "paper_std": 0.007,
    }
    assert parent.data.metrics == pytest.approx(wanted)
    assert (parent.data.params["max_epochs"], parent.data.params["lr"], parent.data.tags["device"]) == (
        "25",
        "0.005",
        "cpu",
    )
    assert all(parent.data.tags[name] for name in ("commit", "fingerprint", "versions", "hardware"))
    assert [child.data.metrics["test"] for child in children] == [run["test"] for run in summary["runs"]]
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {parent.info.run_id}
    steps = [point.step for point in client.get_metric_history(children[0].info.run_id, "curve/val_loss")]
    assert (min(steps), max(steps)) == (1, 25)
    assert [file.path for file in client.list_artifacts(children[0].info.run_id)] == ["model-0.npz"]

    client.delete_experiment(parent.info.experiment_id)
    assert "Added 3 seeds" in gat_bench("store sync").stdout


def test_a_server_that_is_down_or_hangs_is_filled_in_later(tmp_path, monkeypatch):
    with socket.socket() as placeholder:  # holds a port of ours, on which nothing listens
        placeholder.bind(("127.0.0.1", 0))
        port = placeholder.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
        assert gat_bench(f"{QUICK} --seeds 1").stderr.count("MLflow is unavailable") == 1
        gat_bench("store sync", code=1)

    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"{uri}/health", timeout=2).status == 200

    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/server.db"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(command, start_new_session=True, env=environment, **quiet)
    try:
        wait_until(is_up)
        os.killpg(server.pid, signal.SIGSTOP)
        hung = gat_bench(f"{QUICK} --seeds 2", env={"MLFLOW_HTTP_REQUEST_TIMEOUT": "2"})
        assert hung.stderr.count("MLflow is unavailable") == 1
        os.killpg(server.pid, signal.SIGCONT)

        assert "Added 2 seeds" in gat_bench("store sync").stdout
        assert gat_json(f"{QUICK} --seeds 3")["n"] == 3
        _, (parent,), children = mlflow_runs(uri)
        assert [child.data.tags["seed"] for child in children] == ["0", "1", "2"]
        assert parent.data.metrics["n"] == 3
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
