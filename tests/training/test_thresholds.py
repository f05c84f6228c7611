"""The scores of many labels that do not rest on a threshold of one half, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from gat.data.graph import TEST, TRAIN, VAL
from gat.training.thresholds import best_threshold, micro_f1
from tests.helpers import random_graph, training


def tuned(val_scores, val, test_scores, test):
    """By trying every threshold, from the highest down."""
    best = max(np.unique(val_scores)[::-1], key=lambda at: f1_score(val, val_scores >= at, average="micro"))
    return f1_score(test, test_scores >= best, average="micro")


@given(st.integers(0, 10**6), st.integers(2, 9))
def test_no_other_threshold_is_better_even_among_ties(seed, levels):
    random = np.random.default_rng(seed)
    scores, actual = random.integers(levels, size=(7, 3)), random.random((7, 3)) < 0.4
    best = max(micro_f1(scores >= at, actual) for at in range(levels))
    assert micro_f1(scores >= best_threshold(scores, actual), actual) == best


@pytest.mark.parametrize(("backend", "seeds"), [("numba", [0]), ("torch", [0, 1])])
def test_a_run_has_the_scores_of_its_kept_weights_and_of_guessing(backend, seeds):
    graph = random_graph(nodes=90, classes=4, multilabel=True)
    graph = replace(graph, labels=graph.labels * (np.arange(90)[:, None] % [1, 2, 4, 7] == 0).astype(np.int8))
    run = training(graph, backend, seeds=seeds, max_epochs=12, lr=0.3)
    results = run.run()
    assert any(result.best_epoch < 12 for result in results)

    run.network.load_state_dict(run.kept)
    with torch.no_grad():
        on_val, on_test = (
            run.objective.logits(b).numpy() for b in (run.batches.validation, run.batches.test)
        )
    train, val, test = (graph.labels[graph.nodes_in(part)] for part in (TRAIN, VAL, TEST))
    guesses = np.tile(train.mean(0), (30, 1))
    for index, result in enumerate(results):
        assert result.tuned_f1 == pytest.approx(tuned(on_val[:, index], val, on_test[:, index], test))
        assert result.mean_auc == pytest.approx(roc_auc_score(test, on_test[:, index]))
        assert result.guess_f1 == pytest.approx(tuned(guesses, val, guesses, test))
