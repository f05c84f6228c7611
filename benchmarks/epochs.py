"""Time per epoch (update plus validation) and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import sparse

from gat.backends.message_passing import has_cuda
from gat.data.graph import Graph, make_graph
from gat.data.load import load_graph
from gat.launch.resources import worker_environment

Row = dict[str, str]


def race(entries: Sequence[tuple[str, Graph]], device: str, rounds: int) -> list[tuple[float, float]]:
    """Median seconds per epoch and peak bytes of each (contender, graph), on one thread.

    They take turns, so a machine whose speed drifts treats them alike. The median drops the cold first turn.
    """
    with ExitStack() as stack:
        folder, processes = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for name, graph in entries:
            if not (path := folder / f"{graph.fingerprint}.npz").exists():
                graph.save(path)
            command = [sys.executable, "-m", "benchmarks.contender", name, str(path), device]
            environment, pipe = os.environ | worker_environment(threads=1), subprocess.PIPE
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=environment
            )
            processes.append(stack.enter_context(process))
        turns = [[_take_turn(process) for process in processes] for _ in range(rounds)]
    return [(statistics.median(turn[0] for turn in own), own[-1][1]) for own in zip(*turns, strict=True)]


def _take_turn(process: "subprocess.Popen[str]") -> tuple[float, float]:
    assert process.stdin and process.stdout
    process.stdin.write("go\n")
    seconds, peak = process.stdout.readline().split()
    return float(seconds), float(peak)


def compare(datasets: Sequence[str], device: str) -> Iterator[Row]:
    with_dgl = find_spec("dgl") and (device == "cpu" or has_cuda())
    peers = [*(["stock DGL"] if with_dgl else []), *(["stock PyG"] if find_spec("torch_geometric") else [])]
    for graph in map(load_graph, datasets):
        inductive = graph.graph_ids is not None
        if device == "cpu":
            ours = ["numba", *(["dense products"] if inductive else []), "torch"]
        else:
            ours = ["torch"] if inductive else ["torch x100", "torch"]
        names = [*ours, *(["dgl"] if with_dgl else []), *peers]
        slow = inductive and device == "cpu"
        results = race([(name, graph) for name in names], device, rounds=3 if slow else 9)
        baseline = len(names) - len(peers) if peers else 0
        for name, (seconds, peak) in zip(names, results, strict=True):
            yield {
                "Data": graph.name,
                "Implementation": name,
                "ms per epoch and seed": _milliseconds(seconds),
                f"Speed against {names[baseline]}": f"{results[baseline][0] / seconds:.2f}×",
                "Peak MB": f"{peak / 1e6:,.0f}",
            }


def scaling(device: str, factors: Sequence[int] = (1, 10, 50)) -> Iterator[Row]:
    pubmed = load_graph("pubmed")
    graphs = [_enlarged(pubmed, factor) for factor in factors]
    results = race([("numba" if device == "cpu" else "torch", graph) for graph in graphs], device, rounds=9)
    for factor, graph, (seconds, peak) in zip(factors, graphs, results, strict=True):
        edges = graph.counts()["edges"]
        yield {
            "Size": f"{factor}× Pubmed",
            "Edges": f"{edges:,}",
            "ms per epoch": _milliseconds(seconds),
            "ns per edge": f"{seconds / edges * 1e9:.0f}",
            "Peak MB": f"{peak / 1e6:,.0f}",
        }


def _enlarged(graph: Graph, factor: int) -> Graph:
    """A random lift: `factor` copies of each node, with each edge joining the copies in a random rotation.

    Degrees and the share of training nodes stay as they were, but the copies form one graph.
    """
    one, other = graph.edges[:, graph.edges[0] < graph.edges[1]]
    copies = np.arange(factor)[:, None]
    rotated = (copies + np.random.default_rng(0).integers(factor, size=len(one))) % factor
    return make_graph(
        name=graph.name,
        features=sparse.vstack([graph.features] * factor, format="csr"),
        edges=np.stack([copies * graph.num_nodes + one, rotated * graph.num_nodes + other]).reshape(2, -1),
        labels=np.tile(graph.labels, factor),
        split=np.tile(graph.split, factor),
        scaling=graph.scaling,
        class_names=graph.class_names,
    )


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"
