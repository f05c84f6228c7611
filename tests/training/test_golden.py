"""What stored seeds rely on. If a loss here moves, raise NUMERICS; a key or fingerprint must never move."""

from dataclasses import replace

import pytest

from gat.config.execution import Execution
from gat.config.params import Params
from gat.runs.job import make_job
from gat.store.record import NUMERICS
from tests.helpers import losses, training

GOLDEN_NUMERICS = 1


@pytest.mark.parametrize(
    ("dataset", "model", "changes", "epochs", "train_and_validation_loss"),
    [
        ("cora", "gat", {}, 10, [1.930801, 1.935585]),
        ("cora", "gat", {"split": 1}, 10, [1.933441, 1.936811]),
        ("cora", "gatv2", {}, 10, [1.931016, 1.935616]),
        ("cora", "const-gat", {}, 10, [1.930272, 1.935494]),
        ("cora", "mlp", {}, 10, [1.891639, 1.933106]),
        ("citeseer", "gcn64", {}, 10, [1.637035, 1.723441]),
        ("pubmed", "gat", {}, 10, [1.074820, 1.080004]),
        pytest.param(
            "ppi",
            "gat",
            {"hidden": [4, 4], "heads": [2, 2, 1]},
            1,
            [0.670102, 0.623223],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_losses(real, dataset, model, changes, epochs, train_and_validation_loss):
    assert NUMERICS == GOLDEN_NUMERICS
    found = losses(training(real(dataset), "numba", model, **changes), epochs)[0, -1]
    assert found.tolist() == pytest.approx(train_and_validation_loss, abs=5e-6)


@pytest.mark.parametrize(
    ("dataset", "fingerprint"),
    [
        ("cora", "10aa1660ceb5520e"),
        ("citeseer", "3b922485863d2080"),
        ("pubmed", "3dab14ee9ae97cd6"),
        ("ppi", "9cb903537a18ebad"),
        ("karate", "4af54fd6cde972c8"),
    ],
)
def test_fingerprints(real, dataset, fingerprint):
    assert real(dataset).fingerprint == fingerprint


@pytest.mark.parametrize(
    ("dataset", "device", "key"), [("cora", "cpu", "5be5e6763793ec93"), ("ppi", "cuda", "b5f93d3a69601fd1")]
)
def test_keys(real, dataset, device, key):
    changes = {"max_epochs": 500} if dataset == "ppi" else {}  # as in the study ppi-skip
    identity = make_job(Params(), real(dataset), "gat", changes, [0], Execution(device=device)).identity
    assert replace(identity, numerics=1).key == key
