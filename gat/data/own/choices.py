"""What is chosen for a graph that does not say: its split and the scaling of its features."""

import numpy as np
from scipy import sparse

from gat.data.graph import TEST, TRAIN, UNUSED, VAL, Features
from gat.randomness import Purpose, permutation

SPLIT_SEED = 0
HELD_OUT = 0.2  # for validation, and as much again for testing


def stratified_split(strata: np.ndarray) -> np.ndarray:
    """Split each stratum 60/20/20. One of fewer than three items all goes to training."""
    split = np.full(len(strata), TRAIN)
    order = permutation(len(strata), SPLIT_SEED, Purpose.SPLIT)
    order = order[np.argsort(strata[order], kind="stable")]
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        count = round(HELD_OUT * len(members))
        split[members[:count]] = VAL
        split[members[count : 2 * count]] = TEST
    return split


def make_split(labels: np.ndarray, labelled: np.ndarray, graph_ids: np.ndarray | None) -> np.ndarray:
    split = np.full(len(labels), UNUSED)
    if graph_ids is None:
        split[labelled] = stratified_split(_strata(labels[labelled]))
    else:
        graphs, graph_of_node = np.unique(graph_ids[labelled], return_inverse=True)
        split[labelled] = stratified_split(np.zeros_like(graphs))[graph_of_node]
    return split


def split_the_rest(split: np.ndarray, labels: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Deal each class's labelled nodes that are in no part to testing and validation in turn."""
    rest = np.flatnonzero(labelled & (split == UNUSED))
    rest = rest[permutation(len(rest), SPLIT_SEED, Purpose.SPLIT)]
    rest = rest[np.argsort(_strata(labels[rest]), kind="stable")]
    split = split.copy()
    split[rest[::2]], split[rest[1::2]] = TEST, VAL
    return split


def _strata(labels: np.ndarray) -> np.ndarray:
    """A node with several classes counts for its rarest, which a split could most easily miss."""
    if labels.ndim == 1:
        return labels
    rarest_first = labels[:, np.argsort(labels.sum(axis=0), kind="stable")]
    return np.where(rarest_first.any(axis=1), rarest_first.argmax(axis=1), -1)


def choose_scaling(features: Features) -> tuple[str, str]:
    """The scaling that suits these features, and why."""
    matrix = sparse.csr_array(features, dtype=np.float64)
    if matrix.min() < 0:
        return "standard", "some features are negative"
    row_sums = matrix.sum(axis=1)
    if np.allclose(row_sums[row_sums > 0], 1, atol=1e-3):
        return "none", "each node's features already sum to 1"
    if (matrix.data == 1).all():
        return "row_sum", "the features are all 0 or 1, like a bag of words"
    if 2 * matrix.nnz > matrix.shape[0] * matrix.shape[1]:
        return "standard", "the features are mostly not zero, like measurements"
    # Dividing by the row sum would let one column in large units, such as a year, drown the others.
    totals, counts = matrix.sum(axis=0), np.bincount(matrix.indices, minlength=matrix.shape[1])
    typical = totals[counts > 0] / counts[counts > 0]
    if typical.max() > 10 * np.quantile(typical, 0.25) and totals.max() > totals.sum() / 5:
        return "standard", "the feature columns are on different scales"
    return "row_sum", "the features are non-negative and mostly zero, like a bag of words"
