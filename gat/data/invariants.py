"""What holds of every `Graph`. The kernels check no bounds, so these are checked when one is made."""

from typing import Any

import numpy as np
from scipy import sparse

from gat.data.graph import METRICS, SCALINGS, SPLITS, TEST, UNLABELLED, UNUSED, Graph
from gat.errors import InputError


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def within(values: np.ndarray, low: int, high: int) -> bool:
    return not values.size or bool(low <= values.min() and values.max() <= high)


def is_names(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(name, str) for name in value)


def checked_csr(name: str, values: np.ndarray, columns: np.ndarray, offsets: np.ndarray, shape: Any) -> Any:
    """A CSR array from a file's parts. SciPy itself would read past the end of unsound ones."""
    whole = columns.dtype.kind in "iu" and offsets.dtype.kind in "iu" and values.dtype.kind in "biuf"
    require(whole, f"{name} must be numbers at whole-numbered positions.")
    require(
        values.ndim == 1 and values.shape == columns.shape and offsets.shape == (shape[0] + 1,),
        f"the parts of {name} differ in length.",
    )
    require(
        offsets[0] == 0 and offsets[-1] == len(values) and (offsets[:-1] <= offsets[1:]).all(),
        f"the row offsets of {name} do not rise from 0 to {len(values):,}.",
    )
    require(within(columns, 0, shape[1] - 1), f"a column of {name} is outside 0 to {shape[1] - 1:,}.")
    return sparse.csr_array((values, columns, offsets), shape=shape)


def check_edge_ends(edges: np.ndarray, num_nodes: int) -> None:
    require(edges.ndim == 2 and len(edges) == 2, f"the edges have the shape {edges.shape}, not (2, edges).")
    require(within(edges, 0, num_nodes - 1), f"an edge names a node outside 0 to {num_nodes - 1:,}.")


def check_graph(graph: Graph) -> None:
    """Raise an `InputError` with the first fault. The caller says where the graph came from."""
    require(graph.split.ndim == 1 and graph.num_nodes, "the split does not have one entry for each node.")
    _check_description(graph)
    _check_features(graph)
    _check_edges(graph)
    _check_labels(graph)
    _check_splits(graph)


def check_trainable(graph: Graph) -> None:
    """What training needs of a sound graph, and predicting does not."""
    for number, split in enumerate(graph.given_splits):
        for name, code in SPLITS.items():
            require(code in split, f"split {number} has no {name} node.")
        if graph.graph_ids is not None:
            graphs = [np.unique(graph.graph_ids[split == code]) for code in SPLITS.values()]
            whole = len(np.unique(np.concatenate(graphs))) == sum(map(len, graphs))
            require(whole, f"split {number} puts the nodes of one graph in different parts.")


def _check_description(graph: Graph) -> None:
    require(isinstance(graph.name, str) and graph.name, "it has no name.")
    require(graph.scaling in SCALINGS, f"its scaling, {graph.scaling!r}, is none of {', '.join(SCALINGS)}.")
    require(graph.own_metric in (None, *METRICS), f"its metric, {graph.own_metric!r}, is unknown.")
    require(is_names(graph.class_names), "the class names are not a list of texts.")
    require(is_names(graph.notes), "the notes are not a list of texts.")
    require(
        isinstance(graph.columns, tuple | list)
        and all(is_names(row) and len(row) == 3 for row in graph.columns),
        "its columns are not each a file, a name and a role.",
    )
    if (ids := graph.node_ids) is not None:
        distinct = is_names(ids) and len(ids) == len(set(ids)) == graph.num_nodes
        require(distinct, "the node ids do not name each node once.")


def _check_features(graph: Graph) -> None:
    features, names = graph.features, graph.feature_names
    require(
        features.ndim == 2 and features.shape[0] == graph.num_nodes and features.shape[1],
        f"the features have the shape {features.shape}, but there are {graph.num_nodes:,} nodes.",
    )
    if is_sparse := sparse.issparse(features):
        require(features.has_canonical_format, "a node's features are out of order, or repeated.")
    require(np.isfinite(features.data if is_sparse else features).all(), "a feature is not a finite number.")
    require(
        names is None or (is_names(names) and len(names) == features.shape[1]),
        "the feature names do not match the features.",
    )


def _check_edges(graph: Graph) -> None:
    check_edge_ends(graph.edges, graph.num_nodes)
    source, target = graph.edges.astype(np.int64)
    require((source != target).all(), "an edge joins a node to itself.")
    require((np.diff(target * graph.num_nodes + source) > 0).all(), "edges are out of order, or repeated.")
    if (ids := graph.graph_ids) is not None:
        require(
            ids.shape == graph.split.shape and within(ids, 0, graph.num_nodes - 1),
            "the graph ids do not give each node a graph.",
        )
        require((ids[source] == ids[target]).all(), "an edge joins two graphs.")


def _check_labels(graph: Graph) -> None:
    labels, classes = graph.labels, len(graph.class_names)
    require(
        labels.shape in ((graph.num_nodes,), (graph.num_nodes, classes)),
        f"the labels have the shape {labels.shape}, for {graph.num_nodes:,} nodes and {classes:,} classes.",
    )
    if graph.multilabel:
        known = labels[graph.labelled]
        require(within(known, 0, 1) and within(labels, UNLABELLED, 1), "a label is neither 0 nor 1.")
    else:
        require(within(labels, UNLABELLED, classes - 1), f"a label is none of the {classes:,} classes.")


def _check_splits(graph: Graph) -> None:
    splits = graph.given_splits
    require(
        splits.ndim == 2 and len(splits) and np.array_equal(splits[0], graph.split),
        "the first of its splits is not its own.",
    )
    require(within(splits, UNUSED, TEST), "a node's split is none of train, val, test and unused.")
    require((splits[:, ~graph.labelled] == UNUSED).all(), "a node without a label is in a split.")
    flags = (graph.val_per_class, graph.split_given)
    require(all(type(flag) is bool for flag in flags), "it does not say how its splits are made.")
