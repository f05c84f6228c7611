"""Some seeds of one experiment on one graph, with the backend and device decided."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gat.config.entries import VARIANT_RULES
from gat.config.execution import BACKENDS, Execution
from gat.config.params import Params
from gat.data.graph import Graph
from gat.data.resplit import check_split
from gat.errors import InputError
from gat.launch import gpus
from gat.launch.resources import count_gpus
from gat.rules import one_of
from gat.settings import Metric, check_settings, is_own_layer, metric_of
from gat.store.layer_source import layer_source_hash
from gat.store.record import Identity, Record
from gat.training.classes import fitted_to, majority_score

DEFAULT_BACKENDS = {"cpu": "numba", "cuda": "torch"}


@dataclass(frozen=True)
class Job:
    graph: Graph
    identity: Identity
    seeds: tuple[int, ...]

    @property
    def metric(self) -> Metric:
        return metric_of(self.identity.experiment.settings, self.graph.metric)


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
    own = None
    if is_own_layer(model):
        from gat.models.own_class import OwnClass  # imports torch

        own = OwnClass(model)
        params = replace(params, models={**params.models, model: own.defaults | params.models.get(model, {})})
        changes = own.usable(check_settings(changes, VARIANT_RULES), strict)
    inductive = graph.graph_ids is not None
    settings = params.experiment(graph.name, model, changes, inductive=inductive, strict=strict).settings
    check_split(graph, settings.split)
    settings = fitted_to(graph, settings)
    if settings.feature_scaling == graph.scaling:
        settings = settings.updated({"feature_scaling": "auto"})

    source, backend = "", one_of(*BACKENDS).check("backend", backend or ("auto" if own else params.backend))
    if own:
        if backend not in ("auto", own.backend):
            raise InputError(f"{own.name} is {own.kind}, so it cannot run on the {backend} backend.")
        backend = own.backend
        source = layer_source_hash(model) + ("-non-zeros" if own.drops_non_zeros(graph, settings) else "")
    where = _backend_and_device(backend, execution)
    identity = Identity(graph.name, graph.fingerprint, model, source, settings.differences(), *where)
    return Job(graph, identity, tuple(seeds))


def _backend_and_device(backend: str, execution: Execution) -> tuple[str, str]:
    device = execution.device
    if device == "auto" and execution.launcher == "slurm":
        device = "cuda" if execution.gpus else "cpu"
    elif device == "auto":
        device = "cuda" if backend != "numba" and _gpu_is_usable(backend) else "cpu"
    if backend == "numba" and device == "cuda":
        raise InputError("The numba backend runs on CPUs only: use --backend torch, or --device cpu.")
    return (DEFAULT_BACKENDS[device] if backend == "auto" else backend), device


def _gpu_is_usable(backend: str) -> bool:
    if not count_gpus():
        gpus.warn_if_unused()
        return False
    if backend == "dgl" and not _dgl_has_cuda():
        gpus.warn_of_cpu_build("DGL")
        return False
    return True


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
            "metric": self.job.metric.name,
            "n": len(scores),
            "mean": statistics.fmean(scores) if scores else None,
            "std": statistics.stdev(scores) if len(scores) > 1 else None,
            "majority": majority_score(self.job.graph, identity.experiment.settings),
            "failed": len(self.failed),
            "runs": [record.result.row() for record in self.records],
        }
