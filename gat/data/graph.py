"""The one graph type that every reader produces."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gat.errors import InputError

UNUSED, TRAIN, VAL, TEST = range(4)
SPLITS = {"train": TRAIN, "val": VAL, "test": TEST}
UNLABELLED = -1
SCALINGS = ("row_sum", "standard", "binary", "none")
METRICS = ("accuracy", "macro_f1", "micro_f1", "roc_auc")

# Features with a smaller share of non-zeros are kept sparse.
SPARSE_BELOW = 0.25
WIDE_FROM = 64

Features = Any  # float32 (nodes, features): a NumPy array or a SciPy CSR array


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A node classification task. Build one with `make_graph`, which puts it in canonical form."""

    name: str
    features: Features  # as read: scaling is a setting, applied at training time
    edges: np.ndarray  # int32 (2, edges): source and target; no loops, sorted by target
    labels: np.ndarray  # int32 (nodes,) class, or int8 (nodes, classes) of 0 and 1; else UNLABELLED
    split: np.ndarray  # int8 (nodes,): UNUSED, TRAIN, VAL or TEST
    graph_ids: np.ndarray | None  # int32 (nodes,) from 0, for inductive tasks; no edge joins two graphs
    scaling: str  # what suits these features: one of SCALINGS
    class_names: tuple[str, ...]
    node_ids: tuple[str, ...] | None = None  # the user's own; None means the row numbers
    feature_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()  # what the reader chose or dropped, to be told to the user
    columns: tuple[tuple[str, str, str], ...] = ()  # (file, column, role) for each column of a user's tables
    splits: np.ndarray | None = None  # int8 (splits, nodes), where several are given; the first is `split`
    val_per_class: bool = False  # whether random splits keep each class's count of validation nodes too
    own_metric: str | None = None  # where its field does not use the usual one
    split_given: bool = False  # whether a user's files brought the split, which was otherwise made here

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {', '.join(f'{key}={count}' for key, count in self.counts().items())})"

    @property
    def num_nodes(self) -> int:
        return len(self.split)

    @property
    def multilabel(self) -> bool:
        return self.labels.ndim == 2

    @property
    def metric(self) -> str:
        return self.own_metric or usual_metric(self.multilabel)

    @property
    def labelled(self) -> np.ndarray:
        return (self.labels != UNLABELLED).any(axis=1) if self.multilabel else self.labels != UNLABELLED

    @property
    def given_splits(self) -> np.ndarray:
        return self.split[None] if self.splits is None else self.splits

    @cached_property
    def directed(self) -> bool:
        """Whether some edge lacks its reverse."""
        source, target = self.edges.astype(np.int64)
        reverses = np.sort(source * self.num_nodes + target)
        return not np.array_equal(reverses, target * self.num_nodes + source)

    @property
    def edge_columns(self) -> tuple[str, str] | None:
        """The columns of a user's table that held the sources and the targets."""
        named = {role: column for _, column, role in self.columns}
        return (named["source"], named["target"]) if {"source", "target"} <= named.keys() else None

    @property
    def ids(self) -> tuple[str, ...]:
        return self.node_ids or tuple(map(str, range(self.num_nodes)))

    def nodes_in(self, split: int) -> np.ndarray:
        return np.flatnonzero(self.split == split)

    def adjacency(self, self_loops: bool = True) -> Any:
        """A CSR array with one row of in-neighbours per node. An entry's position is its edge id."""
        source, target = self.edges
        ones = np.ones(len(source), np.float32)
        matrix = sparse.csr_array((ones, (target, source)), shape=(self.num_nodes, self.num_nodes))
        if self_loops:
            matrix = matrix + sparse.eye_array(self.num_nodes, dtype=np.float32, format="csr")
        matrix.sort_indices()
        return matrix

    def counts(self) -> dict[str, int]:
        return {
            "nodes": self.num_nodes,
            "edges": self.edges.shape[1] + self.num_nodes,
            "features": self.features.shape[1],
            "classes": len(self.class_names),
            **{name: len(self.nodes_in(split)) for name, split in SPLITS.items()},
        }

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that training can see. Names and notes are left out."""
        digest = hashlib.sha256(f"{self.scaling} {self.features.shape} {len(self.class_names)}".encode())
        if self.own_metric or self.val_per_class:  # only then, so that other graphs keep their stored seeds
            digest.update(f"{self.own_metric} {self.val_per_class}".encode())
        for name, array in self.arrays().items():
            digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"edges": self.edges, "labels": self.labels, "split": self.split}
        if self.splits is not None:
            arrays["splits"] = self.splits
        if self.graph_ids is not None:
            arrays["graph_ids"] = self.graph_ids
        if sparse.issparse(self.features):
            arrays["feature_values"] = self.features.data
            arrays["feature_columns"] = self.features.indices.astype(np.int32)
            arrays["feature_offsets"] = self.features.indptr.astype(np.int64)
        else:
            arrays["features"] = self.features
        return arrays

    def save(self, path: Path) -> None:
        from gat.data.prepared import save_graph

        save_graph(self, path)

    @classmethod
    def open(cls, path: Path | str, *, for_training: bool = True) -> "Graph":
        """Read a prepared file, and refuse one that is unsound."""
        from gat.data.prepared import open_graph

        return open_graph(Path(path), for_training)


def usual_metric(multilabel: bool) -> str:
    return "micro_f1" if multilabel else "accuracy"


def make_graph(
    *,
    name: str,
    features: Features,
    edges: np.ndarray,
    labels: np.ndarray,
    split: np.ndarray,
    graph_ids: np.ndarray | None = None,
    directed: bool = False,
    own_metric: str | None = None,
    **description: Any,
) -> Graph:
    """Build a checked `Graph` that does not depend on the order or repetition of `edges`.

    `split` is (nodes,), or (splits, nodes) where several are given.
    """
    from gat.data.invariants import check_edge_ends, check_graph

    splits, multilabel = np.atleast_2d(split).astype(np.int8, order="C"), labels.ndim == 2
    try:
        check_edge_ends(edges, splits.shape[1])
        graph = Graph(
            name=name,
            features=_canonical_features(features),
            edges=_canonical_edges(edges, splits.shape[1], directed),
            labels=labels.astype(np.int8 if multilabel else np.int32),
            split=splits[0],
            splits=splits if len(splits) > 1 else None,
            graph_ids=None if graph_ids is None else graph_ids.astype(np.int32),
            own_metric=None if own_metric == usual_metric(multilabel) else own_metric,
            **description,
        )
        check_graph(graph)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return graph


def _canonical_edges(edges: np.ndarray, num_nodes: int, directed: bool) -> np.ndarray:
    one, other = edges[:, edges[0] != edges[1]].astype(np.int64)
    given = other * num_nodes + one
    pairs = np.sort(given if directed else np.concatenate([given, one * num_nodes + other]))
    target, source = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], num_nodes)
    return np.stack([source, target]).astype(np.int32)


def _canonical_features(features: Features) -> Features:
    rows, columns = features.shape
    non_zeros = features.count_nonzero() if sparse.issparse(features) else np.count_nonzero(features)
    if columns < WIDE_FROM or non_zeros >= SPARSE_BELOW * rows * columns:
        dense = features.toarray() if sparse.issparse(features) else features
        return np.ascontiguousarray(dense, np.float32) + np.float32(0)  # adding zero turns -0.0 into 0.0
    matrix = sparse.csr_array(features, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
