"""Other splits of the same shape as a data set's own."""

from dataclasses import replace

import numpy as np

from gat.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VAL, Graph
from gat.randomness import Purpose, permutation


def with_split(graph: Graph, number: int) -> Graph:
    """Split 0 is the graph's own. Any other is random, with as many training nodes in each class."""
    if number == 0:
        return graph
    order = permutation(graph.num_nodes, number, Purpose.SPLIT)
    order = order[graph.labels[order] != UNLABELLED]
    split = np.full_like(graph.split, UNUSED)
    for label, count in enumerate(np.bincount(graph.labels[graph.nodes_in(TRAIN)])):
        split[order[graph.labels[order] == label][:count]] = TRAIN
    rest = order[split[order] == UNUSED]
    num_val, num_test = len(graph.nodes_in(VAL)), len(graph.nodes_in(TEST))
    split[rest[:num_val]] = VAL
    split[rest[num_val : num_val + num_test]] = TEST
    return replace(graph, split=split)
