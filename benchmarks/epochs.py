"""The cases that are timed epoch by epoch."""

import math
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import NamedTuple

from scipy import sparse

from benchmarks.graphs import embeddings, enlarged
from benchmarks.race import Entry, Result, megabytes, milliseconds, race
from gat.backends.message_passing import has_cuda
from gat.data.graph import Graph
from gat.readers.load import load_graph
from gat.settings import Changes

Row = dict[str, str]
Table = tuple[str, list[Row]]  # a title, and the rows
USER_LAYER = "layers.dot_attention:DotAttention"


class Case(NamedTuple):
    """One race: `model` on the default backend, on stock layers, and on `yardsticks`."""

    title: str
    dataset: str
    model: str = "gat"
    yardsticks: tuple[str, ...] = ()
    more_models: tuple[str, ...] = ()  # set beside the same stock layers
    changes: Changes | None = None


def luo(layers: int, width: int, **more: object) -> Changes:
    """The network of Luo et al. 2024."""
    return {
        **{"hidden": [width] * layers, "heads": [1] * layers, "output_layer": True, "activation": "relu"},
        **{"skip": list(range(1, layers + 1)), "learned_skip": True, "bias": "none", "score_bias": False},
        **{"dropout": 0, "input_dropout": 0.2, "feature_dropout": 0, "feature_scaling": "none"},
        **{"self_loops": True, **more},
    }


DEEP = luo(15, 64, norm="batch", lr=0.01, weight_decay=0)
CASES = (
    Case("PPI", "ppi", yardsticks=("dense products",), more_models=("const-gat",)),
    Case("768 dense features", "embeddings"),
    Case("Amazon Photo", "amazon-photo"),
    Case("Cora", "cora", yardsticks=("torch", "dgl"), more_models=("const-gat", USER_LAYER)),
    Case("Citeseer", "citeseer"),
    Case("Pubmed", "pubmed"),
    Case("Cora", "cora", "gcn"),
    Case("Cora", "cora", "sage"),
    Case("Cora, 3 × 512", "cora", changes=luo(3, 512, lr=0.001)),
    Case("Minesweeper, 15 × 64", "minesweeper", changes=DEEP),
    Case("Minesweeper, 15 × 64", "minesweeper", "sage", changes=DEEP),
)
_TITLES = {
    "gat": "GAT",
    "const-gat": "Const-GAT",
    "gcn": "GCN",
    "sage": "GraphSAGE",
    USER_LAYER: "A user's layer",
}


def peers_on(device: str) -> list[str]:
    with_dgl = find_spec("dgl") and (device == "cpu" or has_cuda())
    return [*(["stock DGL"] if with_dgl else []), *(["stock PyG"] if find_spec("torch_geometric") else [])]


def peers_for(graph: Graph, model: str) -> list[str]:
    """The stock layers, and the faster ways to write this case that apply to it."""
    has_words = sparse.issparse(graph.features)
    faster = {
        "sparse DGL": has_words and model == "gat",  # its other layers need dense features
        "sparse PyG": has_words or model != "gat",
        # With sparse features that are nearly all zeros, nothing on dense ones comes close.
        "compiled PyG": not has_words or graph.features.nnz > 0.1 * math.prod(graph.features.shape),
    }
    stock = peers_on("cpu")
    return stock + [name for name, applies in faster.items() if applies and f"stock {name[-3:]}" in stock]


def on_a_cpu(datasets: Sequence[str]) -> Iterator[Table]:
    against_fastest, all_peers, against_others = [], [], []
    missing = [] if find_spec("dgl") else ["dgl", USER_LAYER]
    for case in (case for case in CASES if case.dataset in datasets):
        graph = embeddings() if case.dataset == "embeddings" else load_graph(case.dataset)
        models = [model for model in (case.model, *case.more_models) if model not in missing]
        yardsticks = [name for name in case.yardsticks if name not in missing]
        pairs, peers = [("numba", model) for model in models], peers_for(graph, case.model)
        pairs += [(name, case.model) for name in (*yardsticks, *peers)]
        results = race([Entry(*pair, graph, case.changes) for pair in pairs], "cpu")
        ours = dict(zip(models, results, strict=False))
        others = dict(zip([*yardsticks, *peers], results[len(models) :], strict=True))

        for model, result in ours.items():
            title = f"{_TITLES[model]} on {case.title}"
            against_fastest.append(_fastest_row(title, result, {peer: others[peer] for peer in peers}))
            if model == "const-gat":
                against_others.append(_yardstick_row(title, result, "GAT", ours["gat"]))
        title = f"{_TITLES[case.model]} on {case.title}"
        all_peers.append({"Case": title} | {name: milliseconds(others[name].seconds) for name in peers})
        for name in yardsticks:
            yardstick = f"`--backend {name}`" if name in ("torch", "dgl") else name
            against_others.append(_yardstick_row(title, ours[case.model], yardstick, others[name]))
    yield "Against the fastest peer", against_fastest
    yield "Every peer, in ms per epoch", all_peers
    yield "Against other yardsticks", against_others


def _fastest_row(title: str, ours: Result, peers: dict[str, Result]) -> Row:
    row = {"Case": title, "ms per epoch": milliseconds(ours.seconds), "Peak MB": megabytes(ours)}
    if finished := [(peer, name) for name, peer in peers.items() if not math.isnan(peer.seconds)]:
        peer, name = min(finished)
        row |= {"Fastest peer": name, "Its ms": milliseconds(peer.seconds), "Its MB": megabytes(peer)}
        row["Our lead"] = f"{peer.seconds / ours.seconds:.1f}×"
    return row


def _yardstick_row(title: str, ours: Result, name: str, yardstick: Result) -> Row:
    return {
        "Case": title,
        "ms per epoch": milliseconds(ours.seconds),
        "Yardstick": name,
        "Its ms per epoch": milliseconds(yardstick.seconds),
        "Share of its time": f"{ours.seconds / yardstick.seconds:.2f}",
    }


def whole_model() -> Iterator[Table]:
    """A user's whole model, beside the same PyG layers under our wrapper."""
    cora, models = (
        load_graph("cora"),
        {"model": "benchmarks.whole_gat:Gat", "layer": "torch_geometric.nn:GATConv"},
    )
    whole, wrapped = race(
        [Entry("torch", name, cora, {"kind": kind}) for kind, name in models.items()], "cpu"
    )
    yield (
        "A whole model",
        [_yardstick_row("PyG's GAT on Cora", whole, "its layers under our wrapper", wrapped)],
    )


def scaling(device: str, factors: Sequence[int] = (1, 3, 10)) -> Iterator[Table]:
    photo, rows = load_graph("amazon-photo"), []
    graphs = [enlarged(photo, factor) for factor in factors]
    results = race([Entry("numba" if device == "cpu" else "torch", "gat", graph) for graph in graphs], device)
    for factor, graph, result in zip(factors, graphs, results, strict=True):
        rows.append(
            {
                "Size": f"{factor}× Photo",
                "Nodes": f"{graph.num_nodes:,}",
                "Edges": f"{graph.counts()['edges']:,}",
                "ms per epoch": milliseconds(result.seconds),
                "ms for each copy": milliseconds(result.seconds / factor),
                "Peak MB": megabytes(result),
            }
        )
    yield "Larger graphs", rows
