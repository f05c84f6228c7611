import numpy as np

from gat.data.graph import TEST, TRAIN
from gat.data.public.lookup import KEYS, read_lookup
from tests.helpers import training


def test_a_querys_label_is_the_value_of_the_one_key_with_its_attribute():
    graph = read_lookup()
    attribute, value = graph.features[:, :KEYS].argmax(1), graph.features[:, KEYS:]
    keys, queries = graph.edges
    matching = attribute[keys] == attribute[queries]
    assert queries[matching].tolist() == np.flatnonzero(graph.labelled).tolist()
    assert (graph.labels[queries[matching]] == value[keys[matching]].argmax(1)).all()
    assert set(np.bincount(queries)[graph.labelled]) == {KEYS}
    assert not value[graph.labelled].any()
    train, test = ({*map(tuple, graph.labels[graph.nodes_in(p)].reshape(-1, KEYS))} for p in (TRAIN, TEST))
    assert (len(train), len(test), train & test) == (200, 100, set())


def test_equal_attention_can_only_guess():
    (result,) = training(read_lookup(), "torch", "const-gat", max_epochs=3).run()
    assert result.test == 1 / KEYS
