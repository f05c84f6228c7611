"""The 24 protein interaction graphs, as packed for GraphSAGE (Hamilton et al. 2017)."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gat.data.graph import SPLITS, TEST, TRAIN, VAL, Graph, make_graph

SMALLEST_GRAPH = 3


def read_ppi(folder: Path) -> Graph:
    with zipfile.ZipFile(folder / "ppi.zip") as archive:
        network = json.loads(archive.read("ppi/ppi-G.json"))
        row_of = json.loads(archive.read("ppi/ppi-id_map.json"))
        classes_of = json.loads(archive.read("ppi/ppi-class_map.json"))
        features = np.load(io.BytesIO(archive.read("ppi/ppi-feats.npy")))

    nodes = sorted(network["nodes"], key=lambda node: row_of[str(node["id"])])
    split = np.array([TEST if node["test"] else VAL if node["val"] else TRAIN for node in nodes])
    labels = np.array([classes_of[str(node["id"])] for node in nodes], dtype=np.int8)
    edges = np.array([[row_of[str(link[end])] for link in network["links"]] for end in ("source", "target")])
    return make_graph(
        name="ppi",
        features=features,
        edges=edges,
        labels=labels,
        split=split,
        graph_ids=_graph_ids(edges, split),
        scaling="standard",
        class_names=tuple(map(str, range(labels.shape[1]))),
    )


def _graph_ids(edges: np.ndarray, split: np.ndarray) -> np.ndarray:
    """Number the components in order of first node. Tiny ones join the first graph of their split."""
    adjacency = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(len(split), len(split)))
    _, component = connected_components(adjacency, directed=False)
    _, first_node, size = np.unique(component, return_index=True, return_counts=True)
    large = size[component] >= SMALLEST_GRAPH
    ids = np.empty(len(split), dtype=int)
    ids[large] = np.unique(first_node[component[large]], return_inverse=True)[1]
    for part in SPLITS.values():
        ids[~large & (split == part)] = ids[large & (split == part)].min()
    return ids
