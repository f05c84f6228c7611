"""The dictionary lookup of Brody et al. (2022): a generated task that only attention can solve.

A graph has k keys and k queries, and an edge from every key to every query. Key i has attribute i and a
value. Query i has attribute i, and its label is that key's value. All queries have the same neighbours, so a
model that weighs them alike gives all the same answer, and gets 1 / k.
"""

import numpy as np

from gat.data.dataset import Dataset
from gat.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VAL, Graph, make_graph
from gat.randomness import Purpose, permutation

KEYS = 10
PARTS = np.repeat([TRAIN, VAL, TEST], [200, 50, 100])  # of the graphs


def read_lookup() -> Graph:
    graphs, one_hot = len(PARTS), np.eye(KEYS)
    values = np.stack([permutation(KEYS, number, Purpose.SPLIT) for number in range(graphs)])
    nodes = np.arange(graphs * 2 * KEYS).reshape(graphs, 2, KEYS)
    keys, queries = nodes[:, 0], nodes[:, 1]

    # A linear layer on these two one-hot codes is the sum of two embeddings.
    features = np.zeros((nodes.size, 2 * KEYS))
    features[nodes, :KEYS], features[keys, KEYS:] = one_hot, one_hot[values]
    labels, split = np.full(nodes.size, UNLABELLED), np.full(nodes.size, UNUSED)
    labels[queries], split[queries] = values, PARTS[:, None]
    return make_graph(
        name="lookup",
        features=features,
        edges=np.stack(np.broadcast_arrays(keys[:, :, None], queries[:, None, :])).reshape(2, -1),
        directed=True,
        labels=labels,
        split=split,
        graph_ids=np.repeat(np.arange(graphs), 2 * KEYS),
        scaling="none",
        class_names=tuple(map(str, range(KEYS))),
    )


# One attention layer with one head, and a linear layer. Every update sees all training graphs.
_SETTINGS = {
    "hidden": [128],
    "heads": [1, 1],
    "output_layer": True,
    "activation": "relu",
    "dropout": 0.0,
    "self_loops": False,
    "batch_graphs": int((PARTS == TRAIN).sum()),
    "lr": 0.01,
    "weight_decay": 0.0,
    "patience_on": "score",
    "keep_on": "score",
    "ties_count": False,
    "max_epochs": 2000,
}
DATASETS = {
    "lookup": Dataset(
        "Lookup",
        [],
        lambda _: read_lookup(),
        _SETTINGS,
        inductive=True,
        splits=1,
        credit="The task of Brody, Alon and Yahav 2022.",
        fingerprint="06923e74ccc3c90e",
    )
}
