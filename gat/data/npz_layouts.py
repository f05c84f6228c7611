"""The two .npz layouts in which node classification benchmarks are published."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gat.data.graph import SPLITS, Features
from gat.data.invariants import check_edge_ends, checked_csr, require
from gat.errors import InputError

Arrays = Mapping[str, np.ndarray]  # such as np.load(path, allow_pickle=False)


class Parts(NamedTuple):
    """A graph as its file gives it. None is "not given"."""

    features: Features | None
    edges: np.ndarray  # (2, edges)
    labels: np.ndarray | None  # as stored, with one row for each node
    class_names: tuple[str, ...] | None = None
    node_ids: tuple[str, ...] | None = None
    split: np.ndarray | None = None  # (splits, nodes)
    num_nodes: int = 0
    weights: np.ndarray | None = None  # (edges,), where some are not 1

    @property
    def weighted(self) -> bool:
        return self.weights is not None


def read_layout(arrays: Arrays) -> Parts:
    """Raises an `InputError` with the cause. The caller names the file."""
    if any(name.startswith("adj_") for name in arrays):
        parts = _read_shchur(arrays)
    elif "edges" in arrays and "node_features" in arrays:
        parts = _read_platonov(arrays)
    else:
        raise InputError(
            f"it holds {', '.join(list(arrays)[:8]) or 'nothing'}, but a graph needs adj_data, adj_indices, "
            "adj_indptr and adj_shape (Shchur's layout), or edges and node_features (Platonov's)."
        )
    for name, rows in (("features", parts.features), ("labels", parts.labels)):
        if rows is not None:
            require(
                rows.ndim in (1, 2) and rows.shape[0] == parts.num_nodes,
                f"the {name} have the shape {rows.shape}, but there are {parts.num_nodes:,} nodes.",
            )
    if parts.features is not None:
        require(parts.features.ndim == 2, "the features are not a table with a row for each node.")
        require(parts.features.dtype.kind in "biuf", "the features are not numbers.")
    return parts


def _read_shchur(arrays: Arrays) -> Parts:
    adjacency = _matrix(arrays, "adj")
    require(adjacency is not None, "it lacks adj_data.")
    assert adjacency is not None
    nodes = adjacency.shape[0]
    require(adjacency.shape == (nodes, nodes), f"adj is {adjacency.shape}, which is not square.")
    labels = _matrix(arrays, "labels")
    if labels is None and "labels" in arrays:
        labels = _array(arrays, "labels")
    node_ids, weights = (
        _names(arrays, "node_names"),
        adjacency if isinstance(adjacency, np.ndarray) else adjacency.data,
    )
    weights = weights[weights != 0]
    return Parts(
        features=_matrix(arrays, "attr"),
        edges=np.array(adjacency.nonzero()),
        labels=labels if labels is None or isinstance(labels, np.ndarray) else labels.toarray(),
        class_names=_names(arrays, "class_names"),
        node_ids=node_ids if node_ids and len(node_ids) == len(set(node_ids)) == nodes else None,
        num_nodes=nodes,
        weights=None if np.isin(weights, 1).all() else weights,
    )


def _read_platonov(arrays: Arrays) -> Parts:
    features, edges = _array(arrays, "node_features"), _array(arrays, "edges")
    require(features.ndim == 2, "node_features is not a table with a row for each node.")
    require(edges.dtype.kind in "iu" or not edges.size, "edges does not hold whole numbers.")
    edges = edges.T if edges.shape[1:] == (2,) else edges
    check_edge_ends(edges, len(features))
    labels = _array(arrays, "node_labels") if "node_labels" in arrays else None
    return Parts(features, edges, labels, split=_splits(arrays, len(features)), num_nodes=len(features))


def _splits(arrays: Arrays, nodes: int) -> np.ndarray | None:
    if not any(f"{part}_masks" in arrays for part in SPLITS):
        return None
    masks = [np.atleast_2d(_array(arrays, f"{part}_masks")) for part in SPLITS]
    masks = [mask if mask.shape[-1] == nodes else mask.T for mask in masks]
    require(
        all(mask.shape == (len(masks[0]), nodes) and np.isin(mask, (0, 1)).all() for mask in masks),
        f"the three masks must each be true or false for all {nodes:,} nodes of every split.",
    )
    chosen = np.array(masks, bool)
    require(chosen.sum(axis=0).max(initial=0) <= 1, "a node is in two of the masks of one split.")
    return np.select(list(chosen), list(SPLITS.values()))


def _matrix(arrays: Arrays, name: str) -> Features | None:
    """Shchur's files hold a matrix whole, or as the parts of a CSR matrix under one of two prefixes."""
    for prefix in (f"{name}_", f"{name}_matrix."):
        if f"{prefix}data" in arrays:
            values, columns, offsets, shape = (
                _array(arrays, prefix + part) for part in ("data", "indices", "indptr", "shape")
            )
            sound = shape.shape == (2,) and shape.dtype.kind in "iu" and 0 < min(shape) <= max(shape) < 2**31
            require(sound, f"{prefix}shape is not a number of rows and of columns.")
            return checked_csr(name, values, columns, offsets, tuple(shape.tolist()))
    if f"{name}_matrix" not in arrays:
        return None
    matrix = _array(arrays, f"{name}_matrix")
    require(matrix.ndim == 2 and matrix.dtype.kind in "biuf", f"{name}_matrix is not a table of numbers.")
    return matrix


def _array(arrays: Arrays, name: str) -> np.ndarray:
    require(name in arrays, f"it lacks {name}.")
    try:
        return np.asarray(arrays[name])
    except ValueError as error:
        raise InputError(f"{name} is damaged, or is a pickle, which is never loaded.") from error


def _names(arrays: Arrays, name: str) -> tuple[str, ...] | None:
    with suppress(InputError):  # absent or a pickle, and a graph can do without names
        return tuple(_array(arrays, name).ravel().astype(str).tolist())
    return None
