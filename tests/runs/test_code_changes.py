"""Edited code trains again, an undone edit finds the old seeds, and a refactoring trains nothing."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from gat.runs import probe
from gat.store.code import REPLAY_EPOCHS, ROUNDING
from gat.store.entries import Store
from tests.helpers import BACKENDS, ROOT, gat_bench, gat_json, losses, results, start, training, wait_until

pytestmark = pytest.mark.slow

QUICK = "--dataset karate --seeds 2 --workers 1 --set max_epochs=30"
STEEPER = ("gat/models/gat.py", "self.settings.negative_slope)", "2 * self.settings.negative_slope)")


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


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_passes_the_probe(backend):
    for each, result in probe.run_probes(list(probe.PUBLISHED), backend).items():
        assert probe.marks_of(result) == pytest.approx(probe.PUBLISHED[each], abs=probe.TOLERANCE / 5), each


@pytest.mark.parametrize("name", ["cora", "pubmed"])
def test_backends_round_far_below_the_tolerance_of_a_replay(real, name):
    fast, plain = (losses(training(real(name), each), REPLAY_EPOCHS) for each in ("numba", "torch"))
    assert np.abs(fast - plain).max() < ROUNDING / 10


def test_an_edited_model_trains_again_and_undoing_finds_the_old_seeds(own_copy):
    first = gat_json(QUICK)
    undo = edit(*STEEPER)
    done = gat_bench(f"{QUICK} --json")
    edited = json.loads(done.stdout)
    assert "the code has been edited" in done.stderr and "are in the store" not in done.stderr
    assert edited["runs"][0]["val_loss"] != first["runs"][0]["val_loss"]
    on_dgl = gat_json(f"{QUICK} --backend dgl")  # the fast backend follows the edit, as the definition does
    assert edited["runs"][0]["val_loss"] == pytest.approx(on_dgl["runs"][0]["val_loss"], abs=1e-5)

    undo()
    assert gat_json(QUICK) == first  # the seconds too, so nothing was trained
    edit(*STEEPER)
    assert gat_json(QUICK) == edited


def test_a_refactoring_only_replays_and_only_once(own_copy):
    first = gat_json(QUICK)
    edit("gat/models/gat.py", "alpha", "weights_of_edges")
    for replays in (True, False):
        done = gat_bench(f"{QUICK} --json")
        assert json.loads(done.stdout) == first
        assert ("Replaying" in done.stderr) == replays


def test_an_edit_that_the_probe_cannot_see_is_caught_by_the_replay(own_copy):
    command = f"{QUICK} --set negative_slope=0.5"
    first = gat_json(command)
    edit(STEEPER[0], STEEPER[1], "0.2 if self.settings.negative_slope == 0.2 else 5.0)")
    assert results(gat_json(command)) != results(first)


def test_an_edited_stopping_rule_trains_again(own_copy):
    command = f"{QUICK} --set patience=6 --set patience_on=loss --set lr=0.1 --set max_epochs=300"
    first = gat_json(command)
    edit("gat/training/stopping.py", "self.waited == patience", "self.waited == patience + (patience == 6)")
    assert all(
        new["epochs"] > old["epochs"]
        for new, old in zip(gat_json(command)["runs"], first["runs"], strict=True)
    )


def test_a_module_that_a_users_layer_imports_late_counts_too():
    Path("scale.py").write_text("SCALE = 1.0\n")
    Path("late.py").write_text(
        "import torch\n"
        "class Layer(torch.nn.Linear):\n"
        "    def forward(self, graph, features):\n"
        "        from scale import SCALE\n"
        "        return super().forward(features) * SCALE\n"
    )
    command = f"{QUICK} --model late:Layer"
    first = gat_json(command)
    undo = edit("scale.py", "1.0", "30.0")
    assert results(gat_json(command)) != results(first)
    undo()
    assert gat_json(command)["runs"] == first["runs"]


def test_a_checkpoint_of_other_code_is_not_resumed(own_copy, home):
    command = "--dataset karate --seeds 1 --workers 1 --set negative_slope=0.5 --set patience=null"
    environment = {"GAT_BENCH_CHECKPOINT_SECONDS": "0.05"}

    def until_checkpoint(after):
        with Path("log").open("w") as log:
            process = start(f"{command} --set max_epochs=10000000", env=environment, stderr=log)
        try:
            wait_until(lambda: after(Path("log").read_text()) and list(home.glob("store/*/checkpoint-0.npz")))
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
        return Path("log").read_text()

    until_checkpoint(lambda _: True)
    edit(STEEPER[0], STEEPER[1], "0.2 if self.settings.negative_slope == 0.2 else 5.0)")
    said = until_checkpoint(lambda log: "checkpoint is not used" in log or "resuming" in log)
    assert "the code has changed, so its checkpoint is not used" in said
    assert len(Store.at_home().all_keys()) == 1
