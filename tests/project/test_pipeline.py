"""The real `dvc repro`, in a copy of the project whose experiments are cut down."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gat.store.rows import read_rows
from tests.helpers import ROOT, mlflow_runs

PARTS = ["gat", "stages", "layers", "examples", ".dvcignore", ".gitignore", "dvc.yaml", "params.yaml"]


def run(command, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command.split(),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PATH": path},
    )
    assert done.returncode == code, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def stages_run(command):
    return re.findall(r"Running stage '(.*)'", run(command))


def edit(change):
    yaml, path = YAML(), Path("params.yaml")
    params = yaml.load(path)
    change(params)
    yaml.dump(params, path)


def records(name):
    return [row.record for row in read_rows(Path(f"reports/seeds/{name}.csv"))]


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    for part in PARTS:  # with the compiled kernels, to save time
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy2)(ROOT / part, part)
    shutil.copytree(
        ROOT / "results", "results", ignore=shutil.ignore_patterns("*.json", "studies", "crosscheck")
    )
    Path(".dvc").mkdir()
    for name in ("config", ".gitignore"):
        shutil.copy(ROOT / ".dvc" / name, ".dvc")
    monkeypatch.delenv("GAT_BENCH_HOME")
    monkeypatch.setenv("GAT_BENCH_WORKERS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(home))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    run("git init -q")


def test_table_2_and_what_an_edit_reruns(monkeypatch):
    def cut_down(params):
        params["experiments"] = {
            f"{name}-gat": {"dataset": name, "seeds": 2, "max_epochs": 5} for name in ("cora", "citeseer")
        }

    edit(cut_down)
    with monkeypatch.context() as patch:
        patch.setenv("GAT_BENCH_TRACKING", "on")
        assert {"download@cora", "preprocess@cora", "train@cora-gat"} < set(stages_run("dvc repro table2"))
    first = records("cora-gat")
    _, parents, children = mlflow_runs(f"sqlite:///{Path.cwd()}/mlflow.db")
    (parent,) = (each for each in parents if each.info.run_name == "cora-gat")
    assert [c.data.metrics["test"] for c in children if c.data.tags["key"] == parent.data.tags["key"]] == [
        each.result.test for each in first
    ]
    metrics = json.loads(run("dvc metrics show --json reports/metrics/table2.json"))
    shown = metrics[""]["data"]["reports/metrics/table2.json"]["data"]["cora-gat"]
    assert shown["mean"] == pytest.approx(parent.data.metrics["mean"])
    assert f"{100 * shown['mean']:.2f} ± " in Path("reports/table2.md").read_text()
    run("dvc plots show reports/curves/cora-gat.csv")
    assert "val_score" in Path("dvc_plots/index.html").read_text()

    edit(lambda params: params["datasets"]["cora"].update(lr=0.01))
    assert stages_run("dvc repro table2") == ["train@cora-gat", "table2"]
    assert records("cora-gat")[0].result.val_loss != first[0].result.val_loss

    run("git add -A")
    run("git commit -q -m first")
    assert stages_run("dvc exp run table2 -S datasets.cora.dropout=0.5") == ["train@cora-gat", "table2"]
    assert "cora-gat is modified: dropout=0.5 lr=0.01" in Path("reports/table2.md").read_text()

    edit(lambda params: params["datasets"]["cora"].update(learning_rate=1))
    assert "learning_rate" in run("dvc repro table2", code=255)
    assert len(records("cora-gat")) == 2


def test_own_graph_and_layer_on_the_dgl_backend():
    def own_only(params):
        params["backend"] = "dgl"
        params["datasets"] = {"mine": {"path": "examples/own-graph", "max_epochs": 5}}
        params["experiments"] = {
            "mine-gat": {"dataset": "mine", "seeds": 2},
            "mine-dot": {"dataset": "mine", "seeds": 2, "model": "layers.dot_attention:DotAttention"},
        }
        params["studies"] = {"rates": {"dataset": "mine", "seeds": 2, "grid": {"lr": [0.1]}}}

    edit(own_only)
    run("dvc repro train@mine-gat train@mine-dot study@rates")
    run("dvc repro --single-item own")
    assert {
        r.identity.backend for name in ("mine-gat", "mine-dot", "studies/rates") for r in records(name)
    } == {"dgl"}
    assert re.search(r"DotAttention.*\| [+−][\d.]+ \[", Path("reports/own.md").read_text())
    assert "lr=0.1" in Path("reports/studies/rates.md").read_text()

    edges = Path("examples/own-graph/edges.csv")
    edges.write_text("".join(edges.read_text().splitlines(keepends=True)[:-1]))
    before = records("studies/rates")[0].identity.fingerprint
    run("dvc repro study@rates")
    assert records("studies/rates")[0].identity.fingerprint != before


def test_ppi_trains_last():
    from dvc.repo import Repo
    from dvc.repo.reproduce import plan_repro

    with Repo(".") as repo:
        order = [stage.addressing for stage in plan_repro(repo.index.graph, repo.index.stages)]
    training = [name for name in order if name.startswith(("train", "sweep"))]
    assert training[-2:] == ["train@ppi-gat", "train@ppi-const-gat"]
    assert all(
        order.index(name) < order.index(training[-2]) for name in ("table2", "crosscheck", "study@splits")
    )
