"""The file format of a prepared graph."""

from pathlib import Path
from typing import Any

import numpy as np

from gat.data.graph import Graph
from gat.data.invariants import check_graph, check_trainable, checked_csr, require
from gat.files import damage_in, frozen, load_arrays, save_arrays

# Version 2 adds the array `splits`, the scaling "binary" and the fields of `_NEW_IN_2`. A graph that uses
# none of them is still written as version 1, so that its file keeps its bytes and DVC sees no change.
FORMAT_VERSION = 2

_NEW_IN_2 = {"own_metric": None, "val_per_class": False, "split_given": False, "columns": ()}
_PLAIN_FIELDS = ("name", "scaling", "class_names", "node_ids", "feature_names", "notes")
_SPARSE_PARTS = ("feature_values", "feature_columns", "feature_offsets")
_TYPES = {
    "edges": ["int32"],
    "labels": ["int32", "int8"],
    "split": ["int8"],
    "splits": ["int8"],
    "graph_ids": ["int32"],
    "features": ["float32"],
    "feature_values": ["float32"],
    "feature_columns": ["int32"],
    "feature_offsets": ["int64"],
}


def save_graph(graph: Graph, path: Path) -> None:
    header = {name: getattr(graph, name) for name in _PLAIN_FIELDS}
    header["num_features"] = graph.features.shape[1]
    added = {name: getattr(graph, name) for name in _NEW_IN_2}
    if newer := added != _NEW_IN_2 or graph.splits is not None or graph.scaling == "binary":
        header.update(added, splits=len(graph.given_splits))
    save_arrays(path, "graph", FORMAT_VERSION if newer else 1, header, graph.arrays())


def open_graph(path: Path, for_training: bool = True) -> Graph:
    header, arrays = load_arrays(path, "graph", FORMAT_VERSION)
    if header["version"] == 1:
        header.update(_NEW_IN_2, splits=1)
    with damage_in(path):
        graph = _assembled(header, arrays)
        check_graph(graph)
        require(graph.features.shape[1] == header["num_features"], "it miscounts its features.")
        require(len(graph.given_splits) == header["splits"], "it miscounts its splits.")
        if for_training:
            check_trainable(graph)
    return graph


def _assembled(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Graph:
    for name, array in arrays.items():
        require(name in _TYPES, f"it holds an unknown array, {name!r}.")
        require(array.ndim and str(array.dtype) in _TYPES[name], f"{name} is not an array of the right type.")
    width = header["num_features"]
    require(type(width) is int and 0 < width < 2**31, "it miscounts its features.")
    if "feature_values" in arrays:
        values, columns, offsets = (arrays[name] for name in _SPARSE_PARTS)
        features = checked_csr("the features", values, columns, offsets, (len(arrays["split"]), width))
    else:
        features = arrays["features"]
    return Graph(
        features=features,
        edges=arrays["edges"],
        labels=arrays["labels"],
        split=arrays["split"],
        splits=arrays.get("splits"),
        graph_ids=arrays.get("graph_ids"),
        **{key: frozen(header[key]) for key in (*_PLAIN_FIELDS, *_NEW_IN_2)},
    )
