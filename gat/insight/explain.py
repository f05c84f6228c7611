"""Measure a model's attention, export it and draw it."""

from pathlib import Path
from typing import Any

import numpy as np

from gat.data.graph import TEST, Graph
from gat.errors import InputError
from gat.files import write_csv
from gat.insight import pictures
from gat.insight.inference import Inference
from gat.insight.measures import measure, relative_entropy, self_attention
from gat.training.saved_model import SavedModel

READABLE_DEGREE = 12


class Explanation:
    """Of several graphs, this covers the one that holds `node`, or else the test graphs, or else all."""

    def __init__(self, model: SavedModel, graph: Graph, node: str | None = None) -> None:
        self.model, self.graph, ids = model, graph, graph.ids
        if node is not None and node not in ids:
            raise InputError(f"{graph.name} has no node {node!r}. Its ids look like {ids[0]!r}.")
        self.nodes, self.scope = np.arange(graph.num_nodes), graph.name
        if (parts := graph.graph_ids) is not None and node is not None:
            self.nodes = np.flatnonzero(parts == parts[ids.index(node)])
            self.scope = f"the graph of {graph.name} that holds node {node}"
        elif parts is not None and TEST in graph.split:
            self.nodes = np.flatnonzero(np.isin(parts, parts[graph.nodes_in(TEST)]))
            self.scope = f"the test graphs of {graph.name}"
        degrees = np.bincount(graph.edges[1], minlength=graph.num_nodes)[self.nodes]
        typical = int(self.nodes[np.abs(degrees - READABLE_DEGREE).argmin()])
        self.centre = typical if node is None else ids.index(node)
        self.layers, self.first_output = Inference(model, graph, any_scale=True).look_inside(self.nodes)
        self.measures = [measure(number, layer) for number, layer in enumerate(self.layers, start=1)]

    def summary(self) -> dict[str, Any]:
        """What --json prints."""
        return {
            "model": self.model.experiment.model,
            "seed": self.model.seed,
            "dataset": self.graph.name,
            "scope": self.scope,
            "layers": [layer._asdict() for layer in self.measures],
        }

    def draw(self, folder: Path) -> list[Path]:
        graph, layers = self.graph, self.layers
        names = ("neighbourhood", "entropy", "tsne", "self-attention")
        stems = [folder / name for name in names]
        pictures.neighbourhood(graph, layers, self.centre, stems[0])
        pictures.entropy([relative_entropy(layer) for layer in layers], stems[1])
        pictures.tsne(graph, self.nodes, self.first_output, layers[0], stems[2])
        pictures.self_attention([self_attention(layer) for layer in layers], stems[3])
        return [stem.with_suffix(".png") for stem in stems]

    def write_edges(self, folder: Path) -> list[Path]:
        ids, files = self.graph.ids, []
        for number, (sources, targets, weights, _) in enumerate(self.layers, start=1):
            files.append(folder / f"attention-layer{number}.csv")
            header = ["source", "target", *(f"head_{head + 1}" for head in range(weights.shape[1]))]
            edges = zip(sources, targets, weights.astype(float).round(7).tolist(), strict=True)
            write_csv(files[-1], header, ([ids[source], ids[target], *row] for source, target, row in edges))
        return files

    def write_self_attention(self, folder: Path) -> Path:
        rows = (
            [layer.layer, head, layer.nodes, round(share, 5), round(layer.uniform or 0, 5)]
            for layer in self.measures
            for head, share in enumerate(layer.self_attention_by_head, start=1)
        )
        path = folder / "self-attention.csv"
        write_csv(path, ["layer", "head", "nodes", "self_attention", "uniform"], rows)
        return path

    def write_all(self, folder: Path) -> list[Path]:
        *three, self_picture = self.draw(folder)
        return [*three, *self.write_edges(folder), self_picture, self.write_self_attention(folder)]
