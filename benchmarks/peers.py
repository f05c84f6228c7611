"""The same networks on stock DGL and PyG layers, as a careful user would set them up.

Graphs and batches are built once, Adam is fused, and validation runs without gradients. Their layers do
less than the protocol asks: one input mask for all heads, and no third dropout site.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gat.backends.message_passing import import_dgl
from gat.data.graph import TRAIN, VAL, Graph
from gat.data.scaling import Scaler, dense
from gat.models.model import Step
from gat.models.steps import network_steps
from gat.settings import Experiment


class StockNetwork(nn.Module):
    def __init__(self, library: str, graph: Graph, experiment: Experiment) -> None:
        super().__init__()
        self.library, self.settings = library, experiment.settings
        self.layers, self.skips = nn.ModuleList(), nn.ModuleDict()
        self.classes, self.activation = len(graph.class_names), getattr(functional, self.settings.activation)
        for step in network_steps(experiment, graph.features.shape[1], self.classes):
            self.layers.append(_stock_layer(library, experiment, step))
            if step.number in self.settings.skip:  # the protocol's skip is learned, and GATConv's is not
                self.skips[str(step.number)] = nn.Linear(step.inputs, step.heads * step.width)

    def forward(self, structure: Any, features: Tensor) -> Tensor:
        for number, layer in enumerate(self.layers, start=1):
            dropped = functional.dropout(features, self.settings.dropout, self.training)
            out = layer(structure, dropped).flatten(1) if self.library == "dgl" else layer(dropped, structure)
            if number in self.settings.skip:
                out = out + self.skips[str(number)](dropped)
            features = self.activation(out) if number < len(self.layers) else out
        return features.unflatten(1, (-1, self.classes)).mean(1)


def _stock_layer(library: str, experiment: Experiment, step: Step) -> nn.Module:
    sizes, rate = (step.inputs, step.width), experiment.settings.dropout
    if library == "dgl":
        dgl = import_dgl().nn
        return {
            "gat": lambda: dgl.GATConv(*sizes, step.heads, attn_drop=rate),
            "gcn": lambda: dgl.GraphConv(*sizes, bias=False),
            "sage": lambda: dgl.SAGEConv(*sizes, "mean"),
        }[experiment.model]()
    from torch_geometric import nn as pyg

    return {
        "gat": lambda: pyg.GATConv(*sizes, step.heads, dropout=rate, add_self_loops=False),
        "gcn": lambda: pyg.GCNConv(*sizes, cached=True, add_self_loops=False, bias=False),
        "sage": lambda: pyg.SAGEConv(*sizes),
    }[experiment.model]()


def stock_epoch(
    library: str, graph: Graph, experiment: Experiment, device: torch.device
) -> Callable[[], None]:
    """A function that runs one update pass and one validation pass."""
    settings, adjacency = experiment.settings, graph.adjacency(experiment.settings.self_loops)
    features = dense(Scaler.fit(graph, "auto").apply(graph.features))

    def piece(nodes: np.ndarray, split: int) -> tuple[Any, Tensor, Tensor, Tensor]:
        edges = adjacency[nodes][:, nodes].tocoo()
        structure = torch.tensor(np.stack([edges.col, edges.row]), device=device).long()
        if library == "dgl":
            structure = import_dgl().graph(tuple(structure.int()), num_nodes=len(nodes))
        rows = np.flatnonzero(graph.split[nodes] == split)
        labels = graph.labels[nodes[rows]].astype(np.float32 if graph.multilabel else np.int64)
        x, chosen, y = (torch.tensor(array, device=device) for array in (features[nodes], rows, labels))
        return structure, x, chosen, y

    if graph.graph_ids is None:
        everything = np.arange(graph.num_nodes)
        batches = [piece(everything, TRAIN)]
        validation = (*batches[0][:2], *piece(everything, VAL)[2:])
    else:
        ids = np.unique(graph.graph_ids[graph.nodes_in(TRAIN)])
        pairs = ids.reshape(-1, settings.batch_graphs)
        batches = [piece(np.flatnonzero(np.isin(graph.graph_ids, pair)), TRAIN) for pair in pairs]
        validation = piece(graph.nodes_in(VAL), VAL)

    network = StockNetwork(library, graph, experiment).to(device)
    optimiser = torch.optim.Adam(
        network.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True
    )
    loss = functional.binary_cross_entropy_with_logits if graph.multilabel else functional.cross_entropy

    def run_epoch() -> None:
        network.train()
        for structure, x, rows, y in batches:
            optimiser.zero_grad()
            loss(network(structure, x)[rows], y).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            structure, x, rows, y = validation
            logits = network(structure, x)[rows]
            right = (logits > 0) == y if graph.multilabel else logits.argmax(1) == y
            torch.stack([loss(logits, y), right.float().mean()]).tolist()

    return run_epoch
