"""Export a model's attention, and draw it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gat.data.graph import Graph
from gat.errors import InputError
from gat.files import write_csv
from gat.insight import pictures
from gat.insight.inference import Attention, Inference
from gat.training.saved_model import SavedModel

READABLE_DEGREE = 12


class Explanation(NamedTuple):
    node: str
    evenness: list[float]  # each layer's mean entropy as a share of uniform attention's
    files: list[Path]


def explain(
    model: SavedModel, graph: Graph, folder: Path, node: str | None = None, export: bool = True
) -> Explanation:
    """For an inductive task, this covers the graph that holds `node`."""
    ids = graph.ids
    if node is not None and node not in ids:
        raise InputError(f"{graph.name} has no node {node!r}. Its ids look like {ids[0]!r}.")
    degrees = np.bincount(graph.edges[1], minlength=graph.num_nodes)
    centre = int(np.abs(degrees - READABLE_DEGREE).argmin()) if node is None else ids.index(node)
    parts = graph.graph_ids
    nodes = np.arange(graph.num_nodes) if parts is None else np.flatnonzero(parts == parts[centre])
    layers, first_output = Inference(model, graph).look_inside(nodes)

    evenness = [relative_entropy(attention) for attention in layers]
    pictures.neighbourhood(graph, layers[0], centre, folder / "neighbourhood")
    pictures.entropy(evenness, folder / "entropy")
    pictures.tsne(graph, nodes, first_output, layers[0], folder / "tsne")
    files = [folder / f"{name}.png" for name in ("neighbourhood", "entropy", "tsne")]
    for number, (sources, targets, weights) in enumerate(layers if export else [], start=1):
        files.append(folder / f"attention-layer{number}.csv")
        header = ["source", "target", *(f"head_{head + 1}" for head in range(weights.shape[1]))]
        edges = zip(sources, targets, weights.astype(float).round(7).tolist(), strict=True)
        write_csv(files[-1], header, ([ids[source], ids[target], *row] for source, target, row in edges))
    return Explanation(
        ids[centre], [float(values.mean()) if values.size else 1.0 for values in evenness], files
    )


def relative_entropy(attention: Attention) -> np.ndarray:
    """(nodes with two or more edges, heads): 1 is uniform attention, and 0 is all of it on one edge."""
    from scipy.special import entr

    _, target, sizes = np.unique(attention.targets, return_inverse=True, return_counts=True)
    entropies = np.zeros((len(sizes), attention.weights.shape[1]))
    np.add.at(entropies, target, entr(attention.weights))
    return entropies[sizes > 1] / np.log(sizes[sizes > 1])[:, None]
