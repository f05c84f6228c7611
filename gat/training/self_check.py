"""Choose a GPU's fast path, after holding each of its two parts to the plain path on a small graph."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gat.backends.plain import Backend
from gat.data.graph import TEST, TRAIN, VAL, Graph, make_graph
from gat.settings import Experiment, Settings
from gat.training.batches import Batches
from gat.training.cuda_graph import PLAIN_USES, choose_stream, in_one_line
from gat.training.loop import Training

SEEDS = (0, 1)
ROUNDING = 1e-4  # of the largest value, between sums in different orders


class FastPath(NamedTuple):
    backend: Backend
    notes: list[str]  # on each part that is not used


@functools.cache
def fast_path(device: torch.device) -> FastPath:
    """The `torch` backend, with Triton kernels and CUDA graphs as far as they work on this device."""
    choose_stream(device, for_capture=True)
    batches = Batches(_small_graph(), Experiment("gat", Settings(hidden=(5,), heads=(3, 2))), device)
    of_kernels = _fault("Triton kernels", lambda: _kernels_agree(batches))
    kind = Backend if of_kernels else _triton_backend()
    of_graphs = _fault("CUDA graphs", lambda: _replays_agree(batches, kind))
    return FastPath(kind(replays=not of_graphs), [note for note in (of_kernels, of_graphs) if note])


def _fault(part: str, agrees: Callable[[], bool]) -> str:
    try:
        if agrees():
            return ""
        reason = "their results differ from the plain path's"
    except Exception as error:  # such as a missing package, C compiler or driver library
        reason = in_one_line(error)
    return f"{part} are not used on this GPU ({reason}). Training goes on without them, more slowly."


def _triton_backend() -> type[Backend]:
    from gat.backends.gpu.backend import TritonBackend

    return TritonBackend


def _kernels_agree(batches: Batches) -> bool:
    """On one pass. Adam would turn the rounding noise in a gradient of 0 into whole steps."""

    def loss_and_gradients(backend: Backend) -> list[Tensor]:
        objective = Training(batches, SEEDS, backend).objective
        measures, gradients = objective.differentiate(next(batches.training(0, 1)), 1)
        every_gradient = torch.cat([torch.as_tensor(each).flatten() for each in gradients])
        return [measures[:, 0], objective.evaluate(batches.validation)[:, 0], every_gradient]

    pairs = zip(loss_and_gradients(_triton_backend()()), loss_and_gradients(Backend()), strict=True)
    return all((found - wanted).abs().max() <= ROUNDING * wanted.abs().max() for found, wanted in pairs)


def _replays_agree(batches: Batches, kind: type[Backend]) -> bool:
    """Bit for bit, since a replay launches the same kernels."""
    replaying, plain = (Training(batches, SEEDS, kind(replays)) for replays in (True, False))
    for training in (replaying, plain):
        training.first_epochs(PLAIN_USES + 2)
    if replaying.replays and replaying.replays.failure:
        raise replaying.replays.failure
    return [seed.history for seed in replaying.progress] == [seed.history for seed in plain.progress]


def _small_graph(nodes: int = 45, features: int = 64) -> Graph:
    """Its features are sparse. Node 0 is a hub, and the last few nodes have no neighbour."""
    random, linked = np.random.default_rng(0), np.arange(nodes - 3)
    values = random.normal(size=(nodes, features)) * (random.random((nodes, features)) < 0.05)
    return make_graph(
        name="self-check",
        features=values,
        edges=np.hstack([[linked, random.permutation(linked)], [linked, np.zeros_like(linked)]]),
        labels=random.integers(3, size=nodes),
        split=np.resize([TRAIN, VAL, TEST], nodes),
        scaling="none",
        class_names=("a", "b", "c"),
    )
