"""A guess at how long a run takes on one CPU core, from the sizes alone."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from gat.data.graph import TRAIN, VAL, Graph
from gat.models import model_named
from gat.models.shape import layer_shapes
from gat.runs.job import Job

# Seconds, fitted to default trials on four graphs, with the numba backend on an AMD EPYC (Zen 4).
_SET_UP = 0.1  # of a run, with storing and logging it
_LAYER = 2e-4
_DENSE_PRODUCT, _SPARSE_PRODUCT = 1.7e-11, 2.7e-11  # one multiplication in either
_EDGE_VALUE, _NODE_VALUE = 3.7e-10, 3.3e-9
_SLOWER_WITHOUT_NUMBA = 8  # at all but the dense products

_PASSES = {TRAIN: 3, VAL: 1}  # a backward pass costs about two forward ones
_PATIENCES_IN_A_RUN = 4

Reach = Callable[[int], np.ndarray]  # `_reach` of one graph


def expected_seconds(jobs: Sequence[Job]) -> list[float]:
    """For one seed of each job."""
    graphs = {job.identity.fingerprint: job.graph for job in jobs}
    reach = {key: functools.cache(functools.partial(_reach, graph)) for key, graph in graphs.items()}
    return [_SET_UP + _epochs(job) * _epoch_seconds(job, reach[job.identity.fingerprint]) for job in jobs]


def _epochs(job: Job) -> int:
    settings = job.identity.experiment.settings
    return min(settings.max_epochs, _PATIENCES_IN_A_RUN * (settings.patience or settings.max_epochs))


def _epoch_seconds(job: Job, reach: Reach) -> float:
    graph, experiment = job.graph, job.identity.experiment
    shapes, dense, rest = layer_shapes(experiment, graph.features.shape[1], len(graph.class_names)), 0.0, 0.0
    for hops, shape in enumerate(reversed(shapes)):
        if experiment.has_own_layer:  # it always gets the whole graph
            nodes, edges = sum(_PASSES.values()) * np.array([graph.num_nodes, graph.edges.shape[1]])
        elif model_named(experiment.model).uses_graph:
            nodes, edges = reach(hops + 1)[0], reach(hops)[1]
        else:
            nodes, edges = reach(0)[0], 0
        outputs = shape.heads * shape.width
        projected = nodes * outputs * (2 if shape.number in experiment.settings.skip else 1)
        if shape.number == 1 and sparse.issparse(graph.features):
            rest += _SPARSE_PRODUCT * projected * graph.features.nnz / graph.num_nodes
        else:
            dense += _DENSE_PRODUCT * projected * shape.inputs
        rest += _LAYER + outputs * (_EDGE_VALUE * edges + _NODE_VALUE * nodes)
    return dense + rest * (1 if job.identity.backend == "numba" else _SLOWER_WITHOUT_NUMBA)


def _reach(graph: Graph, hops: int) -> np.ndarray:
    """The nodes within `hops` of those that are scored, and the edges into them, over an epoch's passes."""
    adjacency, total = graph.adjacency(), np.zeros(2)
    for part, passes in _PASSES.items():
        reached = graph.split == part
        for _ in range(hops):
            reached = adjacency @ reached > 0
        total += passes * np.array([reached.sum(), np.diff(adjacency.indptr)[reached].sum()])
    return total
