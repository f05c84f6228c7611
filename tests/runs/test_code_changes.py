"""Edited code trains again, an undone edit finds the old seeds, and the releases' seeds still count."""

import json
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gat.config.execution import Execution
from gat.config.params import Params
from gat.errors import GatBenchError
from gat.launch.task import Task
from gat.launch.worker import Worker
from gat.runs.cache import stored_seeds
from gat.runs.job import make_job
from gat.store import upkeep
from gat.store.code import REPLAY_EPOCHS, ROUNDING, all_training_code, checked_versions
from gat.store.entries import Store
from gat.store.rows import read_rows
from tests.helpers import (
    RELEASED_CODE,
    ROOT,
    gat_bench,
    gat_json,
    losses,
    record_on,
    results,
    start,
    training,
    wait_until,
)

QUICK = "--dataset karate --seeds 2 --workers 1 --set max_epochs=30 --set keep_on=last --backend torch"
# From the 25th epoch on, which no short replay reaches, this keeps no weights.
LATE_EDIT = ("gat/training/stopping.py", "if at_best[settings.keep_on]:", "if self.epoch < 25:")


@pytest.fixture
def own_copy():
    """`python -m gat` now runs a copy, which a test may edit."""
    shutil.copytree(ROOT / "gat", "gat")


def edit(file, old, new):
    """Returns the function that undoes it."""
    path = Path(file)
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new))
    return lambda: path.write_text(before)


def test_todays_code_has_been_checked():
    todays = {code.hash() for code in all_training_code()}
    assert todays <= checked_versions(), "The code that trains has changed. Run: make check-code"


def test_every_published_row_is_from_checked_code():
    files = (ROOT / "reports" / "seeds").rglob("*.csv")
    versions = {row.record.provenance.version for path in files for row in read_rows(path)}
    assert len(versions) > 1
    assert versions <= checked_versions()


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_a_releases_seeds_are_reused(real, release):
    settings = {"hidden": [2], "heads": [2, 1], "lr": 0.05, "max_epochs": 20}
    job = make_job(Params(), real("karate"), "gat", settings, [0], Execution(device="cpu"), backend="torch")
    assert stored_seeds(Store(ROOT / "tests" / "samples" / release / "store"), job)[0].result.test == 0.5


def test_a_seed_of_edited_code_in_the_checked_entry_is_set_apart_and_kept(real):
    store, good = Store.at_home(), record_on(real("karate"), "cpu", 0, 0.8)
    stray = replace(
        good, result=replace(good.result, test=0.1), provenance=replace(good.provenance, code="f00")
    )
    store.put(stray)
    job = make_job(Params(), real("karate"), "gat", {}, [0], Execution(device="cpu"))
    assert job.identity == stray.identity
    assert stored_seeds(store, job) == {}
    assert upkeep.add_records(store, [good, stray]) == {"added": 1, "identical": 1, "different": 0}
    assert stored_seeds(store, job) == {0: good}
    assert store.get(stray.filed_under("f00").identity.key)[0].result.test == 0.1


@pytest.mark.parametrize("edited", ["package", "class"])
def test_a_worker_refuses_code_that_was_edited_after_the_command_began(real, edited):
    identity, code = record_on(real("karate"), "cpu", 0, 0.8).identity, "f00"
    if edited == "class":
        identity = replace(identity, model="torch.nn:Linear", layer_source="f00")
        code = identity.training_code.hash()
    with pytest.raises(GatBenchError, match="edited"):
        Worker(real("karate"), Task(identity, (0,), None, "", 1, 0, code=code), "cpu", print)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cora", "pubmed"])
def test_backends_round_far_below_the_tolerance_of_a_replay(real, name):
    fast, plain = (losses(training(real(name), each), REPLAY_EPOCHS) for each in ("numba", "torch"))
    assert np.abs(fast - plain).max() < ROUNDING / 10


@pytest.mark.slow
def test_a_late_edit_to_the_package_trains_again_and_undoing_finds_the_old_seeds(own_copy):
    first = gat_json(QUICK)
    undo = edit(*LATE_EDIT)
    done = gat_bench(f"{QUICK} --json")
    assert "modified" in done.stderr
    assert [run["best_epoch"] for run in json.loads(done.stdout)["runs"]] == [24, 24]
    fresh = gat_json(f"{QUICK} --fresh")

    undo()
    assert gat_json(QUICK) == first  # the seconds too, so nothing was trained
    assert [run["best_epoch"] for run in first["runs"]] == [30, 30]
    edit(*LATE_EDIT)
    assert gat_json(QUICK) == fresh


def check_the_code():
    """What `make check-code` does to the copy once its runs have agreed."""
    shutil.copytree(ROOT / "scripts", "scripts")
    code = (
        "from scripts.check_code import *; add_to_the_list({c.label: c.hash() for c in all_training_code()})"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_guide_to_adding_a_model(own_copy):
    """Its steps, in docs/architecture.md. The new model doubles GCN's messages."""
    gat_seeds = gat_json(QUICK)
    shutil.copy("gat/models/gcn.py", "gat/models/doubled.py")
    edit("gat/models/doubled.py", "return ops.aggregate(", "return 2 * ops.aggregate(")
    edit("gat/models/doubled.py", 'GCN = Model("gcn", "GCN"', 'DOUBLED = Model("doubled", "Doubled"')
    edit("gat/models/doubled.py", "GCN.uses", "DOUBLED.uses")
    edit(
        "gat/models/__init__.py",
        "_NETWORKS = (",
        "from gat.models.doubled import DOUBLED\n_NETWORKS = (DOUBLED, ",
    )
    assert gat_json(QUICK) == gat_seeds  # the other models' seeds still count, seconds and all

    doubled = gat_json(QUICK, "--model", "doubled")
    rivals = [gat_json(QUICK, "--model", model) for model in ("gcn", "mlp")]
    assert len({each["runs"][0]["val_loss"] for each in [doubled, *rivals]}) == 3
    check_the_code()
    done = gat_bench(f"{QUICK} --model doubled --json")
    assert json.loads(done.stdout) == doubled  # what was trained before the check counts after it
    assert "modified" not in done.stderr


CLASS = """
import os
import torch

class Layer(torch.nn.Linear):
    calls = 0

    def forward(self, graph, features):
        from schedule import scale

        self.calls += self.training
        return super().forward(features) * scale(self.calls) * float(os.environ.get("GAIN", 1))
"""


@pytest.fixture
def own_class():
    Path("schedule.py").write_text("def scale(calls):\n    return 1.0\n")
    Path("late.py").write_text(CLASS)
    return "--dataset karate --seeds 1 --workers 1 --set max_epochs=30 --set keep_on=last --model late:Layer"


@pytest.mark.slow
def test_a_late_edit_to_a_module_that_a_users_class_imports_lazily(own_class):
    first = gat_json(own_class)
    undo = edit("schedule.py", "1.0", "1.0 if calls < 25 else 3.0")
    assert results(gat_json(f"{own_class} --fresh")) != results(first)
    undo()
    assert gat_json(own_class)["runs"] == first["runs"]


@pytest.mark.slow
def test_a_warm_up_that_ends_after_any_replay_trains_again():
    shutil.copy(ROOT / "tests" / "samples" / "models" / "cases" / "late-edit" / "net.py", ".")
    graph = ROOT / "tests" / "samples" / "cases" / "ties-for-ever"
    command = f"--dataset {graph} --model net:Net --seeds 1 --set max_epochs=150 --set keep_on=last"
    with_graph = gat_json(command, "--workers", 1)["mean"]
    edit("net.py", "100_000", "30")
    assert gat_json(command, "--workers", 1)["mean"] != with_graph


@pytest.mark.slow
def test_a_class_that_reads_something_else_trains_again_and_loses_nothing(own_class):
    before, after = (results(gat_json(own_class, env={"GAIN": gain})) for gain in ("1", "3"))
    assert before != after
    store = Store.at_home()
    stored = [
        each for key in store.all_keys() for each in store.get(key).values() if each.identity.layer_source
    ]
    assert {each.result.val_loss for each in stored} == {before[0]["val_loss"], after[0]["val_loss"]}


@pytest.mark.slow
def test_a_checkpoint_of_other_code_is_not_resumed(home):
    command = "--dataset karate --seeds 1 --workers 1 --set patience=null --set max_epochs=10000000"

    def until(found):
        with Path("log").open("w") as log:
            process = start(command, env={"GAT_BENCH_CHECKPOINT_SECONDS": "0.05"}, stderr=log)
        try:
            return wait_until(found)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()

    (path,) = until(lambda: list(home.glob("store/*/checkpoint-0.npz")))
    store = Store.at_home()
    header, arrays = store.get_checkpoint(path.parent.name, [0])
    counters = {name: header[name] for name in ("epoch", "steps", "seconds")}
    for code, resumes in ((RELEASED_CODE, True), ("f00", False)):
        store.put_checkpoint(store.identity(path.parent.name), [0], {**counters, "code": code}, arrays)
        said = until(lambda: re.search("resuming|checkpoint is not used", Path("log").read_text()))
        assert (said[0] == "resuming") == resumes


CLASSIFIER = """
import os
from sklearn.linear_model import LogisticRegression

class Classifier(LogisticRegression):
    def fit(self, x, y):
        return super().fit(x * float(os.environ["GAIN"]), y)
"""


@pytest.mark.slow
def test_a_classifier_that_reads_a_variable_is_fitted_again_when_that_changes():
    Path("mine.py").write_text(CLASSIFIER)
    first, again, changed = (
        json.loads(gat_bench("--dataset karate --model mine:Classifier --json", env={"GAIN": gain}).stdout)
        for gain in ("1", "1", "3")
    )
    assert again == first  # with the same seconds, so it came from the store
    assert changed["runs"][0]["val_loss"] != first["runs"][0]["val_loss"]
