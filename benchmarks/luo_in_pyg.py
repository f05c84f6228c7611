"""python -m benchmarks.luo_in_pyg FOLDER DATASET MODEL: five seeds of Luo et al.'s network, in stock PyG.

It tells whether `recipe=luo` falls short of their scores through a fault of ours, so the graph, the split,
the layers and the loop share no code with gat-bench. FOLDER has Planetoid's files, as PyG downloads them.
Each finished seed is added to luo_in_pyg.csv.
"""

import csv
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import __version__ as pyg_version
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import add_remaining_self_loops, to_torch_csr_tensor, to_undirected

from gat.launch.provenance import commit, hardware

ROWS = Path(__file__).with_suffix(".csv")
SEEDS, EPOCHS, WEIGHT_DECAY = 5, 500, 5e-4


class Design(NamedTuple):
    layers: int
    width: int
    dropout: float
    lr: float
    residual: bool = False


DESIGNS = {
    ("cora", "gat"): Design(3, 512, 0.2, 0.001, residual=True),
    ("cora", "gcn"): Design(3, 512, 0.7, 0.001),
    ("cora", "sage"): Design(3, 256, 0.7, 0.001),
    ("pubmed", "gat"): Design(2, 512, 0.5, 0.01),
    ("pubmed", "gcn"): Design(2, 256, 0.7, 0.005),
    ("pubmed", "sage"): Design(4, 512, 0.7, 0.005),
}


class Network(nn.Module):
    def __init__(self, model: str, design: Design, features: int, classes: int) -> None:
        super().__init__()
        layer = {
            "gat": lambda size: GATConv(size, design.width, add_self_loops=False, bias=False),
            "gcn": lambda size: GCNConv(size, design.width, add_self_loops=False, cached=True),
            "sage": lambda size: SAGEConv(size, design.width),
        }[model]
        sizes, self.dropout = [features] + [design.width] * (design.layers - 1), design.dropout
        self.layers = nn.ModuleList(map(layer, sizes))
        self.skips = nn.ModuleList(nn.Linear(size, design.width) for size in sizes if design.residual)
        self.output = nn.Linear(design.width, classes)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        for number, layer in enumerate(self.layers):
            y = layer(x, edges)
            if self.skips:
                y = y + self.skips[number](x)
            x = functional.dropout(y.relu(), self.dropout, self.training)
        return self.output(x)


def their_split(labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    torch.manual_seed(123)
    classes = [(labels == label).nonzero()[:, 0] for label in labels.unique()]
    shuffled = [nodes[torch.randperm(len(nodes))] for nodes in classes]
    rest = torch.cat([nodes[20:] for nodes in shuffled])
    rest = rest[torch.randperm(len(rest))]
    return torch.cat([nodes[:20] for nodes in shuffled]), rest[:500], rest[500:1500]


def epochs(network: Network, design: Design, data: Data, train: Tensor) -> Iterator[Tensor]:
    """Train without end, and yield all nodes' logits after each step."""
    edges, first = add_remaining_self_loops(to_undirected(data.edge_index))[0], network.layers[0]
    # Sparse where the layer takes it, which changes only the time.
    x = data.x if isinstance(first, SAGEConv) else data.x.to_sparse_csr()
    edges = edges if isinstance(first, GATConv) else to_torch_csr_tensor(edges)
    optimiser = torch.optim.Adam(network.parameters(), design.lr, weight_decay=WEIGHT_DECAY)
    while True:
        optimiser.zero_grad()
        functional.cross_entropy(network.train()(x, edges)[train], data.y[train]).backward()
        optimiser.step()
        with torch.no_grad():
            logits = network.eval()(x, edges)
        yield logits


def train_and_test(folder: str, dataset: str, model: str, seed: int) -> dict[str, float]:
    """The scores of the first epoch with the best validation accuracy."""
    data, design = read_planetoid_data(folder, dataset), DESIGNS[dataset, model]
    train, val, test = their_split(data.y)
    torch.manual_seed(seed)
    network, best = Network(model, design, data.num_features, int(data.y.max()) + 1), {"val": -1.0}
    for epoch, logits in enumerate(islice(epochs(network, design, data, train), EPOCHS), start=1):
        right = (logits.argmax(1) == data.y).double()
        if right[val].mean() > best["val"]:
            best = {"test": float(right[test].mean()), "val": float(right[val].mean()), "best_epoch": epoch}
    return best


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
@click.argument("dataset", type=click.Choice(["cora", "pubmed"]))
@click.argument("model", type=click.Choice(["gat", "gcn", "sage"]))
def main(folder: str, dataset: str, model: str) -> None:
    torch.set_flush_denormal(True)
    ROWS.touch()
    done = {tuple(row[:3]) for row in csv.reader(ROWS.read_text().splitlines())}
    versions = f"torch={torch.__version__} pyg={pyg_version}"
    origin = {"hardware": hardware("cpu"), "versions": versions, "commit": commit()}
    for seed in (seed for seed in range(SEEDS) if (dataset, model, str(seed)) not in done):
        started, scores = time.perf_counter(), train_and_test(folder, dataset, model, seed)
        seconds = round(time.perf_counter() - started)
        row = {"dataset": dataset, "model": model, "seed": seed, **scores, "seconds": seconds}
        with ROWS.open("a", newline="") as file:
            writer = csv.DictWriter(file, [*row, *origin], lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row | origin)
        print(*row.values(), flush=True)


if __name__ == "__main__":
    main()
