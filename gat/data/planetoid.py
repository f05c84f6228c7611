"""Cora, Citeseer and Pubmed, with the split of Yang, Cohen and Salakhutdinov (2016)."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy._core.multiarray import _reconstruct
from scipy import sparse

from gat.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VAL, Graph, make_graph
from gat.errors import InputError

VALIDATION_NODES = 500

# The files are Python 2 pickles. They name these globals and may load no others.
_ALLOWED_GLOBALS = {
    ("scipy.sparse.csr", "csr_matrix"): sparse.csr_matrix,
    ("numpy.core.multiarray", "_reconstruct"): _reconstruct,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("collections", "defaultdict"): collections.defaultdict,
    ("__builtin__", "list"): list,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED_GLOBALS:
            raise InputError(f"Refusing a Planetoid file that asks for {module}.{name}.")
        return _ALLOWED_GLOBALS[module, name]


def read_planetoid(name: str, folder: Path) -> Graph:
    def part(suffix: str) -> Any:
        with (folder / f"ind.{name}.{suffix}").open("rb") as file:
            return _Unpickler(file, encoding="latin1").load()

    neighbours = part("graph")
    num_nodes = len(neighbours)
    # Row k of `tx` and `ty` is node test_nodes[k]. Citeseer has 15 nodes with no row at all.
    test_nodes = np.loadtxt(folder / f"ind.{name}.test.index", dtype=int)
    rows = sparse.vstack([part("allx"), part("tx")]).tocoo()
    one_hot = np.vstack([part("ally"), part("ty")])
    node_of_row = np.concatenate([np.arange(len(one_hot) - len(test_nodes)), test_nodes])

    labels = np.full(num_nodes, UNLABELLED)
    labels[node_of_row] = one_hot.argmax(axis=1)

    num_train = len(part("y"))
    split = np.full(num_nodes, UNUSED)
    split[:num_train] = TRAIN
    split[num_train : num_train + VALIDATION_NODES] = VAL
    split[test_nodes] = TEST

    return make_graph(
        name=name,
        features=sparse.csr_array((rows.data, (node_of_row[rows.row], rows.col)), (num_nodes, rows.shape[1])),
        edges=np.array([(node, other) for node, others in neighbours.items() for other in others]).T,
        labels=labels,
        split=split,
        scaling="row_sum",
        class_names=tuple(map(str, range(one_hot.shape[1]))),
    )
