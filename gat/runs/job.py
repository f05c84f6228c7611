"""Some seeds of one experiment on one graph, with the backend and device decided."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gat.config.execution import BACKENDS, Execution
from gat.config.params import Params
from gat.data.graph import Graph
from gat.errors import InputError
from gat.launch.resources import count_gpus
from gat.rules import one_of
from gat.settings import Experiment
from gat.store.layer_source import layer_source_hash
from gat.store.record import Identity, Record


@dataclass(frozen=True)
class Job:
    graph: Graph
    identity: Identity
    seeds: tuple[int, ...]


def make_job(
    params: Params,
    graph: Graph,
    model: str,
    changes: Mapping[str, Any],
    seeds: Iterable[int],
    execution: Execution,
    *,
    backend: str | None = None,
    strict: bool = True,
) -> Job:
    """`backend` overrides that of `params`."""
    inductive = graph.graph_ids is not None
    experiment = params.experiment(graph.name, model, changes, inductive=inductive, strict=strict)
    if experiment.settings.split and (inductive or graph.multilabel):
        raise InputError("split: random splits need a single graph with one class for each node.")
    if experiment.settings.feature_scaling == graph.scaling:
        experiment = Experiment(model, experiment.settings.updated({"feature_scaling": "auto"}))
    if backend is None:
        backend = "dgl" if experiment.has_own_layer else params.backend
    identity = Identity(
        graph.name,
        graph.fingerprint,
        model,
        layer_source_hash(model) if experiment.has_own_layer else "",
        experiment.settings.differences(),
        *_backend_and_device(one_of(*BACKENDS).check("backend", backend), experiment, execution),
    )
    return Job(graph, identity, tuple(seeds))


def _backend_and_device(backend: str, experiment: Experiment, execution: Execution) -> tuple[str, str]:
    if experiment.has_own_layer and backend not in ("auto", "dgl"):
        raise InputError(f"{experiment.model} is a DGL layer, so it cannot run on the {backend} backend.")
    backend, device = "dgl" if experiment.has_own_layer else backend, execution.device
    if device == "auto" and execution.launcher == "slurm":
        device = "cuda" if execution.gpus else "cpu"
    elif device == "auto":
        device = (
            "cuda" if backend != "numba" and count_gpus() and (backend != "dgl" or _dgl_has_cuda()) else "cpu"
        )
    if backend == "numba" and device == "cuda":
        raise InputError("The numba backend runs on CPUs only: use --backend torch, or --device cpu.")
    return ({"cpu": "numba", "cuda": "torch"}[device] if backend == "auto" else backend), device


def _dgl_has_cuda() -> bool:
    from gat.backends.message_passing import has_cuda

    return has_cuda()


@dataclass(frozen=True)
class Outcome:
    job: Job
    records: Sequence[Record]  # in the order of the job's seeds
    unsaved: bool = False  # whether the store could not take all of them

    @property
    def failed(self) -> list[Record]:
        return [record for record in self.records if record.result.error]

    def summary(self) -> dict[str, Any]:
        """What --json prints. Failed seeds are among the runs, but in no statistic."""
        identity = self.job.identity
        scores = [record.result.test for record in self.records if record.result.test is not None]
        return {
            **{name: getattr(identity, name) for name in ("dataset", "model", "backend", "device")},
            "metric": self.job.graph.metric,
            "n": len(scores),
            "mean": statistics.fmean(scores) if scores else None,
            "std": statistics.stdev(scores) if len(scores) > 1 else None,
            "failed": len(self.failed),
            "runs": [record.result.row() for record in self.records],
        }
