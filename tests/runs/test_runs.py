"""The command, the workers and the store together."""

import os
import pty
import re
import select
import shutil
import statistics
import subprocess
import sys
import termios
from dataclasses import replace
from pathlib import Path

import pytest

from gat.config.params import paper_experiment
from gat.launch import resources
from gat.store.entries import Store
from gat.store.rows import Row, write_rows
from tests.helpers import gat_bench, gat_json, record, results, start

QUICK = "--dataset karate --set max_epochs=20"


@pytest.mark.slow
def test_json_output():
    summary = gat_json(f"{QUICK} --seeds 3 --first-seed 5 --workers 1")
    scores = [run["test"] for run in summary["runs"]]
    about = [summary[name] for name in ("dataset", "model", "backend", "device", "metric", "n")]
    assert about == ["karate", "gat", "numba", "cpu", "accuracy", 3]
    assert (summary["mean"], summary["std"]) == pytest.approx(
        (statistics.mean(scores), statistics.stdev(scores))
    )
    assert [run["seed"] for run in summary["runs"]] == [5, 6, 7]
    assert set(summary["runs"][0]) == {
        "seed",
        "test",
        "val",
        "val_loss",
        "epochs",
        "best_epoch",
        "seconds",
        "error",
    }
    assert gat_json(f"{QUICK} --seeds 1 --first-seed 5")["std"] is None


@pytest.mark.slow
def test_workers_and_order_change_no_bit_and_stored_seeds_are_reused():
    command = "--dataset cora --set max_epochs=30"
    later = gat_json(f"{command} --seeds 2 --first-seed 2 --workers 1")
    extended = gat_json(f"{command} --seeds 4 --workers 1")
    fresh = gat_json(f"{command} --seeds 4 --workers 3 --fresh")
    assert extended["runs"][2:] == later["runs"]  # the seconds too, so they were not trained again
    assert results(fresh) == results(extended)
    assert fresh["runs"][2]["seconds"] != later["runs"][0]["seconds"]
    assert gat_json(f"{command} --seeds 4")["runs"] == fresh["runs"]


@pytest.mark.slow
def test_verbose_prints_every_epoch_and_params_yaml_is_read():
    Path("params.yaml").write_text("backend: dgl\ndatasets: {karate: {max_epochs: 4}}")
    done = gat_bench("--dataset karate --seeds 1 --verbose")
    assert re.findall(r"epoch +(\d+)  train loss \d.*val loss \d.*accuracy \d", done.stderr) == [
        "1",
        "2",
        "3",
        "4",
    ]
    assert "Reading ./params.yaml" in done.stderr
    assert "dgl backend" in done.stdout
    assert "max_epochs=4" in done.stdout


@pytest.mark.slow
def test_ppi_trains_and_shows_its_progress():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 160))
    small = "--set max_epochs=3 --set hidden=[8,8] --set heads=[8,8,1]"
    process, shown = start(f"--dataset ppi --seeds 1 {small} --verbose", stderr=terminal), b""
    while process.poll() is None:
        shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    assert re.search(rb"seed 0 epoch \d, val micro-F1 0\.\d+, [\d.]+ s/epoch", shown)
    assert re.search(r"micro-F1(.|\n)*PPI +0\.[345]\d+ +1 +0.973 ± 0.002 .* modified", process.stdout.read())


def test_help_loads_nothing_heavy():
    script = "import sys, gat.cli; print({'numpy', 'torch', 'mlflow', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@pytest.mark.slow
def test_default_workers_respect_affinity_and_memory(real, monkeypatch):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert resources.default_workers(1, threads=1) == 1
    finally:
        os.sched_setaffinity(0, cores)
    monkeypatch.setattr(resources, "count_cores", lambda: 64)
    monkeypatch.setattr(resources, "free_memory", lambda _: 4e9)
    memory = resources.worker_memory(real("ppi"), paper_experiment("ppi", "gat", inductive=True))
    assert 1 <= resources.default_workers(memory, threads=1) <= 3
    assert resources.default_workers(1, threads=4) == 16


def test_whatever_can_change_a_result_changes_the_key():
    identity = record().identity
    changes = {
        "fingerprint": "x",
        "model": "mlp",
        "layer_source": "x",
        "settings": {"lr": 1.0},
        "backend": "dgl",
        "device": "cuda",
        "numerics": 0,
        "code_hash": "x",
    }
    keys = {replace(identity, **{name: value}).key for name, value in changes.items()}
    assert len(keys | {identity.key}) == len(changes) + 1
    assert replace(identity, dataset="renamed").key == identity.key


@pytest.mark.slow
def test_shards_merge_into_one_store(home, tmp_path):
    other = {"GAT_BENCH_HOME": str(tmp_path / "other")}
    theirs = gat_json(f"{QUICK} --seeds 2 --first-seed 1 --workers 1 --save models", env=other)
    ours = gat_json(f"{QUICK} --seeds 2 --workers 1")
    assert "Added 1 seeds; 1 were here already" in gat_bench("store merge", tmp_path / "other").stdout
    assert gat_json(f"{QUICK} --seeds 3")["runs"] == [*ours["runs"], theirs["runs"][1]]
    assert len(list(home.rglob("model-*.npz"))) == 2
    assert "holds no store" in gat_bench("store merge models", code=2).stderr


def test_import_adds_rows_and_replaces_none():
    store = Store.at_home()
    store.put(record(0, test=0.5))
    write_rows(Path("reports/seeds/cora-gat.csv"), [Row(record(seed)) for seed in range(3)])
    output = gat_bench("store import").stdout
    assert "Added 2 seeds" in output and "1 more differ" in output
    assert [each.result.test for each in store.get(record().identity.key).values()] == [0.5, 0.8, 0.8]


@pytest.mark.slow
def test_list_and_prune(real):
    store, made_up = Store.at_home(), record(dataset="karate")
    current = replace(made_up, identity=replace(made_up.identity, fingerprint=real("karate").fingerprint))
    old = replace(current, identity=replace(current.identity, numerics=0))
    for each in (made_up, current, old, record(dataset="mine")):
        store.put(each)
    listed = gat_json("store")["entries"]
    assert sorted(entry["stale"] for entry in listed) == ["", "", "data changed", "older numerics"]
    assert all(entry["bytes"] > 100 and entry["seeds"] == 1 for entry in listed)
    assert current.identity.key in gat_bench("store list").stdout

    assert gat_bench("store prune --dry-run").stdout.count("Would delete") == 2
    assert len(store.all_keys()) == 4
    gat_bench("store prune")
    gat_bench("store prune", record(dataset="mine").identity.key)
    assert store.all_keys() == [current.identity.key]
    gat_bench("store prune ..", code=2)


def test_a_seed_in_the_wrong_folder_is_not_used():
    store, ours, theirs = Store.at_home(), record(), record(changes={"lr": 0.1})
    store.put(theirs)
    shutil.move(store.folder / theirs.identity.key, store.folder / ours.identity.key)
    assert store.get(ours.identity.key) == {}
