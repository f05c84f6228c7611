"""Does a model still behave as published? A few epochs on a tiny graph tell.

The answer needs no stored seed, so it also covers an empty store and imported rows that have no curves.
After a deliberate change, raise NUMERICS and replace PUBLISHED with what `python -m gat.runs.probe` prints.
"""

import functools
import importlib.util
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from gat.config.params import Params
from gat.data.graph import Graph, make_graph
from gat.files import WriteError, write_text
from gat.launch import local
from gat.launch.task import Task
from gat.models import MODEL_NAMES
from gat.settings import Changes
from gat.store.code import digest
from gat.store.record import Identity
from gat.training.result import SeedResult

Probe = tuple[str, bool]  # a model, and whether the task is inductive

# The mean training and validation loss, the test score, the kept epoch and the last.
PUBLISHED: dict[Probe, list[float]] = {
    ("gat", False): [7.86626, 1.22584, 0.3, 1, 5],
    ("gat", True): [0.66194, 0.70713, 0.53333, 8, 8],
    ("const-gat", False): [2.38531, 1.1397, 0.25, 2, 7],
    ("const-gat", True): [0.60637, 0.68143, 0.625, 7, 8],
    ("gatv2", False): [8.77323, 1.35173, 0.35, 1, 5],
    ("gatv2", True): [0.72816, 0.71011, 0.36364, 5, 8],
    ("gcn", False): [0.96408, 1.21688, 0.4, 5, 16],
    ("gcn", True): [0.67653, 0.61158, 0, 8, 8],
    ("gcn64", False): [0.82893, 1.25849, 0.4, 1, 6],
    ("gcn64", True): [0.67653, 0.61158, 0, 8, 8],
    ("sage", False): [1.44102, 2.00262, 0.45, 1, 5],
    ("sage", True): [0.67904, 0.81613, 0.72727, 5, 8],
    ("mlp", False): [1.26335, 1.28176, 0.7, 15, 16],
    ("mlp", True): [0.52504, 0.55912, 0.42857, 5, 8],
}
TOLERANCE = 5e-4
# A model that is not listed is probed through the plainest one, which exercises little but the loop.
_STAND_IN = "mlp"

_QUICK: Changes = {"lr": 0.03, "max_epochs": 16, "patience": 4, "keep_on": "loss"}
_DEEP: Changes = {"hidden": [4, 4], "heads": [2, 2, 2], "skip": [2], "dropout": 0.0, "max_epochs": 8}


def probe_for(model: str, graph: Graph) -> Probe:
    inductive = graph.graph_ids is not None
    return (model if (model, inductive) in PUBLISHED else _STAND_IN), inductive


def behaviours(probes: Iterable[Probe], code: str) -> dict[Probe, str]:
    """For each probe, "" if the code behaves as published, and otherwise a name for how it does behave."""
    # Like bytecode, the answers follow from the source alone, so they are kept beside it.
    cache, source = Path(importlib.util.cache_from_source(__file__)).parent, Path(__file__).read_bytes()
    paths = {probe: cache / f"probe-{digest(code, source, probe)}.txt" for probe in probes}
    found = {probe: path.read_text() for probe, path in paths.items() if path.exists()}
    for probe, result in run_probes([probe for probe in paths if probe not in found]).items():
        marks = marks_of(result)
        same = np.allclose(marks, PUBLISHED[probe], rtol=0, atol=TOLERANCE)
        found[probe] = "" if same else digest([round(mark, 4) for mark in marks])[:8]
        if not result.error:
            with suppress(WriteError):
                write_text(paths[probe], found[probe])
    return found


def run_probes(probes: list[Probe], backend: str = "torch") -> dict[Probe, SeedResult]:
    """The torch backend needs no compiling."""
    tasks, graphs = [], {}
    for model, inductive in probes:
        graph, changes = _tiny_graph(inductive), _QUICK | (_DEEP if inductive else {})
        settings = Params().experiment(graph.name, model, changes, inductive=inductive, strict=False).settings
        identity = Identity(graph.name, graph.fingerprint, model, "", settings.differences(), backend, "cpu")
        tasks.append(Task.throwaway(identity, 0))
        graphs[graph.fingerprint] = graph
    return dict(zip(probes, (record.result for record in local.train(tasks, graphs, 1)), strict=True))


def marks_of(result: SeedResult) -> list[float]:
    losses = [float(np.mean(result.curves.get(name, [0]))) for name in ("train_loss", "val_loss")]
    return [round(mark, 5) for mark in (*losses, result.test or 0, result.best_epoch, result.epochs)]


@functools.cache
def _tiny_graph(inductive: bool) -> Graph:
    """Large features make the attention far from even, so that a small change to it shows."""
    random, nodes = np.random.RandomState(0), np.arange(60)  # NumPy never changes this generator's draws
    features = 3 * random.randn(60, 20) * (random.rand(60, 20) < (1 if inductive else 0.1))
    sources = random.randint(60, size=150)
    edges = np.stack([sources, (sources + 5 * random.randint(12, size=150)) % 60])
    return make_graph(
        name="probe",
        features=features if inductive else sparse.csr_array(features),
        edges=edges,
        labels=(features[:, :3] > 0).astype(int)
        if inductive
        else features[:, :18].reshape(60, 3, 6).sum(2).argmax(1),
        split=np.maximum(nodes % 5 - 1, 1) if inductive else nodes % 3 + 1,
        graph_ids=nodes % 5 if inductive else None,
        scaling="none",
        class_names=("a", "b", "c"),
    )


if __name__ == "__main__":
    for each, outcome in run_probes([(name, kind) for name in MODEL_NAMES for kind in (False, True)]).items():
        print(f"    {each}: {marks_of(outcome)},")
