"""What the setting `split` picks: one of a graph's own splits, or a random one of the same shape."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gat.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VAL, Graph
from gat.errors import InputError
from gat.randomness import Purpose, permutation


def count_splits(graph: Graph) -> int | None:
    """How many splits there are to pick from, or None where any number can be drawn."""
    if graph.splits is None and graph.graph_ids is None and not graph.multilabel:
        return None
    return len(graph.given_splits)


def nth_split(graph: Graph, number: int) -> int:
    """Of splits 1, 2, and so on. A graph's own splits count from 0, so that one comes last."""
    return 0 if 1 < number == count_splits(graph) else number


def check_split(graph: Graph, number: int | str) -> None:
    if isinstance(number, str):
        if graph.name not in ("cora", "citeseer", "pubmed"):
            raise InputError("split: Luo et al. drew theirs only for cora, citeseer and pubmed.")
        return
    count = count_splits(graph)
    if count is None or number < count:
        return
    if graph.splits is None:
        raise InputError("split: random splits need a single graph with one class for each node.")
    raise InputError(f"split: {graph.name} has {count} splits, 0 to {count - 1}, so there is no {number}.")


def with_split(graph: Graph, number: int | str) -> Graph:
    """Split 0 is the graph's own. A random one has as many training nodes in each class as that."""
    if number == 0:
        return graph
    check_split(graph, number)
    if isinstance(number, str):
        return _with_luos_split(graph)
    if graph.splits is not None:
        return replace(graph, split=graph.splits[number], splits=None)
    train, val = (
        np.bincount(graph.labels[graph.nodes_in(part)], minlength=len(graph.class_names)).tolist()
        for part in (TRAIN, VAL)
    )
    val_counts = val if graph.val_per_class else sum(val)
    return replace(
        graph, split=draw_split(graph.labels, number, train, val_counts, len(graph.nodes_in(TEST)))
    )


def draw_split(
    labels: np.ndarray, number: int, train: Sequence[int], val: Sequence[int] | int, test: int | None = None
) -> np.ndarray:
    """A list counts the nodes of each class, and a number those of any class. None tests all the rest."""
    order = permutation(len(labels), number, Purpose.SPLIT)
    order = order[labels[order] != UNLABELLED]
    split = np.full(len(labels), UNUSED, np.int8)
    for part, counts in ((TRAIN, train), (VAL, val), (TEST, test)):
        free = order[split[order] == UNUSED]
        if isinstance(counts, Sequence):
            for label, count in enumerate(counts):
                split[free[labels[free] == label][:count]] = part
        else:
            split[free[:counts]] = part
    return split


def _with_luos_split(graph: Graph) -> Graph:
    """The one random split of Luo et al. (2024), drawn as their code draws it."""
    import torch

    generator = torch.Generator().manual_seed(123)

    def shuffled(nodes: np.ndarray) -> np.ndarray:
        return nodes[torch.randperm(len(nodes), generator=generator).numpy()]

    # They load the graph through PyG, which puts Citeseer's 15 unlabelled nodes in class 0.
    labels = np.maximum(graph.labels, 0)
    classes = [shuffled(np.flatnonzero(labels == label)) for label in range(len(graph.class_names))]
    rest = shuffled(np.concatenate([nodes[20:] for nodes in classes]))
    split = np.full(len(labels), UNUSED, np.int8)
    split[np.concatenate([nodes[:20] for nodes in classes])] = TRAIN
    split[rest[:500]], split[rest[500:1500]] = VAL, TEST
    return replace(graph, labels=labels, split=split)
