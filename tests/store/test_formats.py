"""Files of each version of each format. Every later release must open them, so never rewrite them."""

import numpy as np
import pytest

import gat
from gat.data.graph import VAL
from gat.store.entries import Store, read_checkpoint
from gat.store.rows import read_rows
from gat.training import checkpoint
from tests.helpers import ROOT, training

SAMPLES = ROOT / "tests" / "samples" / "v1"
STORE, KEY = Store(SAMPLES / "store"), "a30842cab0f0e16b"
SETTINGS = {"hidden": [2], "heads": [2, 1], "lr": 0.05, "max_epochs": 20}


def test_a_prepared_graph():
    graph = gat.load(SAMPLES / "karate.npz")
    assert (graph.fingerprint, graph.counts()["edges"]) == ("4af54fd6cde972c8", 190)


def test_a_stored_seed_and_its_published_row():
    stored, ((published, _),) = STORE.get(KEY)[0], read_rows(SAMPLES / "rows.csv")
    for record in (stored, published):
        assert record.result.outcome == (0.5, 0.625, 0.683509111404419, 20, 3, None)
        assert (record.identity.key, record.identity.settings) == (KEY, SETTINGS)
    assert len(stored.result.curves["val_loss"]) == 20


def test_a_checkpoint(real):
    resumed, unbroken = (training(real("karate"), "torch", seeds=[1], **SETTINGS) for _ in range(2))
    checkpoint.restore(resumed, STORE.get_checkpoint(KEY, [1]))
    assert resumed.epoch == 10
    assert resumed.run()[0].curves["val_loss"] == pytest.approx(
        unbroken.run()[0].curves["val_loss"], abs=1e-5
    )


def test_a_saved_model(real):
    graph = real("karate")
    chances = gat.predict(STORE.model_path(KEY, 0), graph).iloc[:, 2:].to_numpy()
    nodes = graph.nodes_in(VAL)
    assert -np.log(chances[nodes, graph.labels[nodes]]).mean() == pytest.approx(0.683509, abs=1e-5)


def test_a_seed_and_its_row_in_version_2():
    folder = SAMPLES.with_name("v2")
    stored, ((published, _),) = Store(folder / "store").get(KEY)[0], read_rows(folder / "rows.csv")
    for record in (stored, published):
        assert record.result.outcome == STORE.get(KEY)[0].result.outcome
        assert (record.identity.key, record.provenance.code) == (KEY, "c29a85061db9")
    assert stored.result.confusion == [[0, 0, 5], [0, 1, 3], [1, 0, 5], [1, 1, 3]]


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_a_later_checkpoint_goes_on_under_a_higher_cap(real, version):
    (by_epoch,) = Store(SAMPLES.with_name(version) / "store").end_states().values()
    longer = SETTINGS | {"max_epochs": 30}
    resumed, unbroken = (training(real("karate"), "torch", **longer) for _ in range(2))
    checkpoint.restore(resumed, read_checkpoint(by_epoch[20]))
    assert resumed.epoch == 20
    assert resumed.run()[0].curves["val_loss"] == pytest.approx(
        unbroken.run()[0].curves["val_loss"], abs=1e-5
    )
