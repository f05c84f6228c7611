"""Weights and features on edges, and the scaling of mixed columns."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gat.data.graph import INDICATOR, MEASUREMENT, TEST, TRAIN, VAL, WORD, Graph, make_graph
from gat.data.scaling import Scaler, dense
from gat.errors import InputError


def graph_of(edges, **more):
    parts = {"features": np.eye(6), "labels": np.arange(6) % 2, "split": np.repeat([TRAIN, VAL, TEST], 2)}
    parts |= {"name": "six", "scaling": "none", "class_names": ("a", "b")}
    return make_graph(edges=np.array(edges, int).reshape(-1, 2).T, **parts | more)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 9)), max_size=12), st.booleans()
)
def test_repeats_add_their_weights_and_directions_share_their_mean(rows, directed):
    values = np.array([row[2] for row in rows], float)
    graph = graph_of(
        [row[:2] for row in rows], directed=directed, edge_weights=values, edge_features=values[:, None]
    )
    listed = defaultdict(list)
    for source, target, value in rows:
        listed[source, target].append(value)
    for edge, (source, target) in enumerate(graph.edges.T.tolist()):
        ways = [way for way in (listed[source, target], [] if directed else listed[target, source]) if way]
        assert graph.edge_weights[edge] == pytest.approx(np.mean([sum(way) for way in ways]))
        assert graph.edge_features[edge, 0] == pytest.approx(np.mean([np.mean(way) for way in ways]))


def test_edge_data_is_scaled_by_the_training_graphs_alone_and_is_saved():
    values = np.array([2.0, 6, 100])
    parts = {"edge_weights": values, "edge_features": values[:, None], "graph_ids": np.arange(6) // 2}
    graph_of([(0, 1), (1, 0), (4, 5)], directed=True, **parts).save(Path("six.npz"))
    graph = Graph.open("six.npz")
    scaler = Scaler.fit(graph, "auto")
    assert scaler.edge_weights(graph).tolist() == [1.5, 0.5, 25]
    assert scaler.edge_features(graph).tolist() == [[1], [-1], [48]]
    without = replace(graph, edge_weights=None, edge_features=None)
    assert without.fingerprint != graph.fingerprint
    assert Scaler.fit(without, "auto").edge_weights(graph) is None
    with pytest.raises(InputError, match="trained with edge weights"):
        scaler.edge_weights(without)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_column_is_scaled_by_its_kind(form):
    features = np.array([[1, 10, 1, 3], [0, 30, 0, 2], [0, 50, 1, 0]] * 2, np.float32)
    kinds = np.array([WORD, MEASUREMENT, INDICATOR, WORD], np.int8)
    graph = graph_of([], features=features, scaling="by_column", feature_kinds=kinds)
    graph = replace(graph, features=form(features))
    scaled = Scaler.fit(graph, "auto").apply(graph.features)
    assert sparse.issparse(scaled) == sparse.issparse(graph.features)
    assert dense(scaled)[:3].tolist() == [[0.25, -1, 1, 0.75], [0, 1, 0, 1], [0, 3, 1, 0]]
