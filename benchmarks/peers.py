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
        self.library = library
        self.steps = network_steps(experiment, graph.features.shape[1], len(graph.class_names))
        self.layers, self.skips, self.norms = nn.ModuleList(), nn.ModuleDict(), nn.ModuleList()
        for step in self.steps:
            self.layers.append(_stock_layer(library, experiment, step))
            if step.skip != "none":  # the protocol's skip is learned, and GATConv's is not
                self.skips[str(step.number)] = nn.Linear(step.inputs, step.heads * step.width)
            self.norms.append(nn.BatchNorm1d(step.outputs) if step.norm == "batch" else nn.Identity())

    def forward(self, structure: Any, features: Tensor) -> Tensor:
        for step, layer, norm in zip(self.steps, self.layers, self.norms, strict=True):
            x = functional.dropout(features, step.dropout, self.training)
            inputs = (x,) if not step.hops else (structure, x) if self.library == "dgl" else (x, structure)
            out = layer(*inputs).flatten(1)
            if step.skip != "none":
                out = out + self.skips[str(step.number)](x)
            features = (
                norm(out) if step.activation == "none" else getattr(functional, step.activation)(norm(out))
            )
        return features.unflatten(1, (step.heads, -1)).mean(1)


def _stock_layer(library: str, experiment: Experiment, step: Step) -> nn.Module:
    sizes, rate = (step.inputs, step.width), experiment.settings.rate("attention_dropout")
    if not step.hops:
        return nn.Linear(*sizes)
    bias = step.bias != "none" and step.norm != "batch"
    if library == "dgl":
        dgl = import_dgl().nn
        return {
            "gat": lambda: dgl.GATConv(*sizes, step.heads, attn_drop=rate, bias=bias),
            "gcn": lambda: dgl.GraphConv(*sizes, bias=bias),
            "sage": lambda: dgl.SAGEConv(*sizes, "mean", bias=bias),
        }[experiment.model]()
    from torch_geometric import nn as pyg

    return {
        "gat": lambda: pyg.GATConv(*sizes, step.heads, dropout=rate, add_self_loops=False, bias=bias),
        "gcn": lambda: pyg.GCNConv(*sizes, cached=True, add_self_loops=False, bias=bias),
        "sage": lambda: pyg.SAGEConv(*sizes, bias=bias),
    }[experiment.model]()


def stock_epoch(
    library: str, graph: Graph, experiment: Experiment, device: torch.device, compiled: bool = False
) -> Callable[[], None]:
    """A function that runs one update pass and one validation pass. `compiled` adds CUDA graphs too."""
    settings, adjacency = experiment.settings, graph.adjacency(experiment.settings.self_loops)
    features = dense(Scaler.fit(graph, settings.feature_scaling).apply(graph.features))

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
    # Several graphs have several shapes. Each gets a CUDA graph of its own, and all share the compiled code.
    forward = (
        torch.compile(network, mode="reduce-overhead", dynamic=len(batches) > 1) if compiled else network
    )
    optimiser = torch.optim.Adam(
        network.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True
    )
    loss = functional.binary_cross_entropy_with_logits if graph.multilabel else functional.cross_entropy

    def run_epoch() -> None:
        network.train()
        for structure, x, rows, y in batches:
            optimiser.zero_grad()
            loss(forward(structure, x)[rows], y).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            structure, x, rows, y = validation
            logits = forward(structure, x)[rows]
            right = (logits > 0) == y if graph.multilabel else logits.argmax(1) == y
            torch.stack([loss(logits, y), right.float().mean()]).tolist()

    return run_epoch
