"""What a run of hours needs: a bar that moves, an estimate, and a cap that can be raised."""

import json
import re
import shlex
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from gat.config.execution import Execution
from gat.config.params import Params
from gat.launch.long_runs import published_advice
from gat.launch.progress import ProgressBar
from gat.launch.task import EpochDone, Task
from gat.runs.job import make_job
from gat.runs.runner import count_missing
from gat.store.entries import Store
from gat.store.rows import Row, read_rows, write_rows
from gat.training.result import Epoch
from tests.helpers import ROOT, gat_bench, gat_json, record, record_on, results

CAPPED = record(dataset="ppi", changes={"max_epochs": 500}).identity


def said_after_epochs(capsys, seconds_an_epoch, checking=False, identity=CAPPED, epochs=500):
    store = None if checking else Store.at_home()
    tasks = [replace(task_for(identity, seed), store=store) for seed in range(10)]
    bar = ProgressBar(tasks, {identity.key: "F1"}, 1)
    positions = []
    for number in (1, 2, 3):
        bar.show_epoch(EpochDone(identity.key, 0, number, Epoch(1, 0.5, 1, 0.5), seconds_an_epoch))
        positions.append(bar.bar.n)
    bar.close()
    assert positions == pytest.approx([1 / epochs, 2 / epochs, 3 / epochs])
    return capsys.readouterr().err


def task_for(identity, seed):
    return Task(identity, (seed,), None, "", 1, 0)


def test_a_long_run_says_once_how_long_it_takes_and_what_to_do(capsys):
    said = said_after_epochs(capsys, 14.4)
    assert said.count("about 20.0 hours, at 2.0 hours a seed") == 1
    assert all(hint in said for hint in ("goes on from its last checkpoint", "quick look", "--device cuda"))


@pytest.mark.parametrize(("patience", "epochs", "hours"), [(100, 1000, "4.0"), (None, 3000, "12.0")])
def test_the_estimate_expects_early_stopping_before_a_distant_cap(capsys, patience, epochs, hours):
    identity = record(dataset="ppi", changes={"patience": patience, "max_epochs": 3000}).identity
    assert f"{hours} hours a seed of {epochs:,}" in said_after_epochs(capsys, 14.4, False, identity, epochs)


def test_a_mean_time_names_every_machine_that_is_in_it():
    first = record(dataset="ppi")
    seeds = [replace(first, provenance=replace(first.provenance, hardware=name)) for name in ("Old", "New")]
    said = published_advice(ROOT / "reports/seeds/ppi-gat.csv", seeds, "F1")
    assert (said.count("Old"), said.count("New")) == (1, 1)


def test_the_published_seeds_are_announced_and_the_advice_imports_them(capsys, real):
    job = make_job(Params(), real("ppi"), "const-gat", {}, range(10), Execution("cpu"))
    published = [row.record.result for row in read_rows(ROOT / "reports/seeds/ppi-const-gat.csv")]
    score, epochs, seconds = np.mean([(each.test, each.epochs, each.seconds) for each in published], 0)
    said = said_after_epochs(capsys, 14.4, identity=job.identity, epochs=epochs)
    assert all(
        each in said for each in (f"{score:.4f}", f"{epochs:,.0f} epochs", f"{seconds / 3600:.1f} hours")
    )

    _, *arguments = shlex.split(re.search("gat-bench store import .*", said)[0])
    assert count_missing(job) == 10
    gat_bench("", *arguments)
    assert count_missing(job) == 0

    other = replace(job.identity, settings={**job.identity.settings, "lr": 0.1})
    assert "published" not in said_after_epochs(capsys, 14.4, identity=other, epochs=1000)


@pytest.mark.parametrize(("cap", "announced"), [(3000, ["500", "3000"]), (500, ["500"]), (20, [])])
def test_seeds_under_a_lower_cap_are_announced_with_that_cap(
    capsys, monkeypatch, tmp_path, real, cap, announced
):
    def seed(number, cap, epochs, **more):
        return Row(
            record_on(real("ppi"), "cpu", number, 0.9, changes={"max_epochs": cap}, epochs=epochs, **more), ""
        )

    write_rows(tmp_path / "ppi-capped.csv", [seed(0, 500, 467), seed(1, 500, 500)])
    write_rows(tmp_path / "ppi-uncapped.csv", [seed(0, 3000, 900)])
    write_rows(tmp_path / "ppi-other.csv", [seed(0, 500, 500, model="const-gat")])
    monkeypatch.setattr("gat.launch.long_runs.PUBLISHED", tmp_path)
    identity, epochs = seed(0, cap, 1).record.identity, {3000: 900, 500: 483.5, 20: 20}[cap]
    said = said_after_epochs(capsys, 14.4, identity=identity, epochs=epochs)
    assert re.findall(r"published with max_epochs=(\d+)", said) == announced
    assert re.findall(r"n = (\d), (\d) stopped", said) == [("2", "1"), ("1", "0")][: len(announced)]


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    monkeypatch.setattr("gat.launch.progress.time", SimpleNamespace(time=lambda: now[0]))
    return now


def test_the_estimate_leaves_out_the_time_before_the_first_epoch(clock):
    identity = CAPPED
    bar = ProgressBar([task_for(identity, 0)], {identity.key: "F1"}, 1)
    for number, clock[0] in ((1, 1060.0), (2, 1061.0), (3, 1062.0)):
        bar.show_epoch(EpochDone(identity.key, 0, number, Epoch(1, 0.5, 1, 0.5), 1.0))
    assert re.search("<08:1[67]", str(bar.bar))  # 497 epochs of a second each
    bar.close()


@pytest.mark.parametrize(
    ("first_epoch", "advice", "left"),
    [(401, "about 66 min", "<1:05:[34]"), (2, "about 3.3 hours", "<3:18:[34]")],
    ids=["resumed", "started again"],
)
def test_the_estimate_counts_the_checkpoints_of_running_and_waiting_seeds(
    clock, capsys, first_epoch, advice, left
):
    identity = CAPPED
    bar = ProgressBar([task_for(identity, seed) for seed in (0, 1)], {identity.key: "F1"}, 1)
    for seed in (0, 1):
        Store.at_home().put_checkpoint(identity, [seed], {"epoch": 400}, {})
        bar.show_checkpoints(replace(task_for(identity, seed), store=Store.at_home()))
    for number in range(first_epoch, first_epoch + 3):
        clock[0] += 20
        bar.show_epoch(EpochDone(identity.key, 0, number, Epoch(1, 0.5, 1, 0.5), 20.0))
    assert re.search(left, str(bar.bar))  # 197 or 596 epochs of 20 seconds
    bar.close()
    assert advice in capsys.readouterr().err


def test_the_bar_gives_one_experiments_scores_under_its_own_name():
    mlp, gcn = record(model="mlp", test=0.5125), record(model="gcn")
    tasks = [task_for(each.identity, 0) for each in (mlp, gcn)]
    bar = ProgressBar(tasks, {task.identity.key: "F1" for task in tasks}, 2)

    def shown():
        return re.findall(r"cora-\w+|0\.\d{4}", str(bar.bar))

    bar.show_finished(mlp)
    assert shown() == ["cora-mlp", "0.5125"]
    bar.show_epoch(EpochDone(gcn.identity.key, 0, 1, Epoch(1, 0.5, 1, 0.7679), 1.0))
    assert shown() == ["cora-gcn", "0.7679"]
    bar.close()


def test_a_task_knows_the_epoch_that_it_goes_on_from(tmp_path):
    identity, store = record().identity, Store(tmp_path)
    task = replace(task_for(identity, 0), store=store)
    assert task.saved_epoch() == 0
    end_state = store.end_state_path(identity, 0, 20)
    store.put_checkpoint(identity, [0], {"epoch": 20}, {}, end_state)
    task = replace(task, end_states=(end_state,))
    assert task.saved_epoch() == 20
    store.put_checkpoint(identity, [0], {"epoch": 31}, {})
    assert task.saved_epoch() == 31
    store.checkpoint_path(identity.key, [0]).write_text("damaged")
    assert task.saved_epoch() == 0


def test_a_long_check_promises_no_checkpoint_and_advises_no_other_settings(capsys):
    said = said_after_epochs(capsys, 14.4, checking=True)
    assert "about 20.0 hours" in said
    assert not any(hint in said for hint in ("checkpoint", "--set", "--device"))


def test_a_short_run_gets_no_advice(capsys):
    assert "may take" not in said_after_epochs(capsys, 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["gat", "const-gat"])
def test_a_capped_seed_goes_on_under_a_higher_cap_with_the_same_bits(model):
    command = f"--dataset cora --model {model} --seeds 2 --workers 1 --set"
    gat_bench(command, "max_epochs=20")
    done = gat_bench(command, "max_epochs=45", "--json")
    assert "resuming seed 1 from epoch 20" in done.stderr
    assert results(json.loads(done.stdout)) == results(gat_json(command, "max_epochs=45", "--fresh"))


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "same_way"), [("1", True), ("2", False)])
def test_a_seed_rounds_like_a_rerun_only_if_all_of_its_epochs_ran_alike(threads, same_way):
    command = "--dataset karate --workers 1 --seeds 1 --set"
    gat_bench(command, "max_epochs=5", env={"GAT_BENCH_THREADS": threads})
    for cap in (10, 15):  # the second step must not forget the first
        assert f"from epoch {cap - 5}" in gat_bench(command, f"max_epochs={cap}").stderr
    gat_bench(command, "max_epochs=16", "--fresh")
    store = Store.at_home()
    stored = [store.read(path) for path in store.folder.glob("*/seed-0.json")]
    by_epochs = {each.result.epochs: each.provenance for each in stored}
    assert by_epochs[15].rounds_like(by_epochs[16]) == same_way
