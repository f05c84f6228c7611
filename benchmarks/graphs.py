"""Made-up graphs, for cases that no public one has."""

import numpy as np
from scipy import sparse

from gat.data.graph import TEST, TRAIN, VAL, Graph, make_graph


def embeddings(nodes: int = 10_000, features: int = 768, degree: int = 10, classes: int = 10) -> Graph:
    """Dense features, as text embeddings are. With 60% of the nodes in training, none can be cut away."""
    random = np.random.default_rng(0)
    return make_graph(
        name="embeddings",
        features=random.standard_normal((nodes, features), np.float32),
        edges=random.integers(nodes, size=(2, nodes * degree // 2)),
        labels=random.integers(classes, size=nodes),
        split=random.choice([TRAIN, VAL, TEST], nodes, p=[0.6, 0.2, 0.2]),
        scaling="none",
        class_names=tuple(map(str, range(classes))),
    )


def enlarged(graph: Graph, factor: int) -> Graph:
    """A random lift: `factor` copies of each node, with each edge joining the copies in a random rotation.

    Degrees and the share of training nodes stay as they were, but the copies form one graph.
    """
    one, other = graph.edges[:, graph.edges[0] < graph.edges[1]]
    copies = np.arange(factor)[:, None]
    rotated = (copies + np.random.default_rng(0).integers(factor, size=len(one))) % factor
    return make_graph(
        name=graph.name,
        features=(sparse if sparse.issparse(graph.features) else np).vstack([graph.features] * factor),
        edges=np.stack([copies * graph.num_nodes + one, rotated * graph.num_nodes + other]).reshape(2, -1),
        labels=np.tile(graph.labels, factor),
        split=np.tile(graph.split, factor),
        scaling=graph.scaling,
        class_names=graph.class_names,
    )
