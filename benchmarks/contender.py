"""One implementation on one graph, in a separate process so that its peak memory can be measured.

For each line on stdin it runs epochs for a moment, and answers with seconds per epoch and peak bytes.
"""

import json
import resource
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import stock_epoch
from gat.backends import get_backend
from gat.config.params import Params
from gat.data.graph import TRAIN, VAL, Graph
from gat.families import family_of
from gat.models.steps import network_steps
from gat.settings import Changes, Experiment
from gat.training.batches import Batches
from gat.training.self_check import fast_path

SLICE_SECONDS = 0.2
# Ours shuffle PPI's graphs. By then, seven in eight pairs come from the cache, or 19 in 20 are replayed.
GPU_WARM_UP_EPOCHS = {"torch": 40, "fast": 120, "stock": 5, "compiled": 5}


def dense_products(graph: Graph, experiment: Experiment) -> Callable[[], None]:
    """An inductive epoch's matrix products and nothing else: every head's, in the paper's order."""
    assert graph.graph_ids is not None
    updates = len(np.unique(graph.graph_ids[graph.nodes_in(TRAIN)])) // experiment.settings.batch_graphs
    rows, validation_rows = len(graph.nodes_in(TRAIN)) // updates, len(graph.nodes_in(VAL))
    random, products = np.random.default_rng(0), []
    for step in network_steps(experiment, graph.features.shape[1], len(graph.class_names)):
        x = random.random((max(rows, validation_rows), step.inputs), np.float32)
        w = random.random((step.inputs, step.heads * step.width), np.float32)
        d_z = x[:rows] @ w
        update = [(x[:rows], w), (x[:rows].T, d_z), *([(d_z, w.T)] if step.number > 1 else [])]
        copies = 2 if step.number in experiment.settings.skip else 1
        products += (update * updates + [(x[:validation_rows], w)]) * copies

    def run_epoch() -> None:
        for left, right in products:
            np.matmul(left, right)

    return run_epoch


def peak_resident_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, ru_maxrss starts from the parent's peak.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def epoch_of(
    name: str, model: str, graph: Graph, device: torch.device, changes: Changes
) -> Callable[[], None]:
    """`name` is a peer, "dense products", a backend or "fast path". The last two may end in " x100"."""
    experiment = Params().experiment(
        graph.name, model, changes, inductive=graph.graph_ids is not None, strict=False
    )
    way, _, library = name.lower().partition(" ")
    if library in ("dgl", "pyg"):
        return stock_epoch(way, library, graph, experiment, device)
    if name == "dense products":
        return dense_products(graph, experiment)
    batches, seeds = Batches(graph, experiment, device), range(_seeds(name))
    if name.startswith("fast path"):
        backend, notes = fast_path(batches, seeds)
        if notes:  # a time under this name would be another path's
            raise RuntimeError(" ".join(notes))
    else:
        backend = get_backend(name.partition(" x")[0])
    training = family_of(experiment.model).training(batches, seeds, backend)

    def run_epoch() -> None:
        training.run_epoch()
        if training.replays and training.replays.failure:
            raise RuntimeError(training.replays.failure)

    return run_epoch


def _seeds(name: str) -> int:
    return int(name.partition(" x")[2] or 1)


def main(name: str, model: str, path: str, device_name: str, changes: str) -> None:
    warnings.filterwarnings("ignore", "Sparse")  # torch calls the peers' sparse tensors a beta
    device = torch.device(device_name)
    run_epoch = epoch_of(name, model, Graph.open(path), device, json.loads(changes))
    torch.set_flush_denormal(True)
    # On one thread, CPU time is the time on an idle machine.
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    if device.type == "cuda":  # all contenders compile and capture at once, before any is timed
        for _ in range(GPU_WARM_UP_EPOCHS[name.split()[0]]):
            run_epoch()
    elif name.startswith("compiled"):
        run_epoch()
    print("ready", flush=True)
    for _ in sys.stdin:
        epochs, started = 0, clock()
        while (elapsed := clock() - started) < SLICE_SECONDS:
            run_epoch()  # each ends by reading its validation loss, which waits for a GPU
            epochs += 1
        peak = torch.cuda.max_memory_reserved() if device.type == "cuda" else peak_resident_bytes()
        print(elapsed / epochs / _seeds(name), peak, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
