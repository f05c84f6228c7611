"""The one graph type that every reader produces, and its file format."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gat.files import load_arrays, save_arrays

FORMAT_VERSION = 1

UNUSED, TRAIN, VAL, TEST = range(4)
SPLITS = {"train": TRAIN, "val": VAL, "test": TEST}
UNLABELLED = -1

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
    scaling: str  # what suits these features: row_sum, standard or none
    class_names: tuple[str, ...]
    node_ids: tuple[str, ...] | None = None  # the user's own; None means the row numbers
    feature_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()  # what the reader chose or dropped, to be told to the user
    columns: tuple[tuple[str, str, str], ...] = ()  # (file, column, role) for each column of a user's tables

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
        return "micro_f1" if self.multilabel else "accuracy"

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
        for name, array in self._arrays().items():
            digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"edges": self.edges, "labels": self.labels, "split": self.split}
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
        header = {name: getattr(self, name) for name in ("name", "scaling", *_NAME_LISTS)}
        header["num_features"] = self.features.shape[1]
        save_arrays(path, "graph", FORMAT_VERSION, header, self._arrays())

    @classmethod
    def open(cls, path: Path | str) -> "Graph":
        """Read a prepared file."""
        header, arrays = load_arrays(Path(path), "graph", FORMAT_VERSION)
        features: Features = arrays.get("features")
        if features is None:
            parts = (arrays["feature_values"], arrays["feature_columns"], arrays["feature_offsets"])
            features = sparse.csr_array(parts, shape=(len(arrays["split"]), header["num_features"]))
        names: dict[str, Any] = {key: tuple(header[key]) for key in _NAME_LISTS if header[key] is not None}
        return cls(
            name=header["name"],
            features=features,
            edges=arrays["edges"],
            labels=arrays["labels"],
            split=arrays["split"],
            graph_ids=arrays.get("graph_ids"),
            scaling=header["scaling"],
            **names,
        )


_NAME_LISTS = ("class_names", "node_ids", "feature_names", "notes")


def make_graph(
    *,
    features: Features,
    edges: np.ndarray,
    labels: np.ndarray,
    split: np.ndarray,
    graph_ids: np.ndarray | None = None,
    directed: bool = False,
    **description: Any,
) -> Graph:
    """Build a `Graph` that does not depend on the order or repetition of `edges`."""
    return Graph(
        features=_canonical_features(features),
        edges=_canonical_edges(edges, len(split), directed),
        labels=labels.astype(np.int8 if labels.ndim == 2 else np.int32),
        split=split.astype(np.int8),
        graph_ids=None if graph_ids is None else graph_ids.astype(np.int32),
        **description,
    )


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
