"""A user's scikit-learn classifier, on the features of the boosted trees."""

import functools
import inspect
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from gat.baselines.baseline import Estimator, Labelled, State
from gat.data.scaling import dense
from gat.errors import InputError
from gat.settings import Settings
from gat.user_code import import_object, users_code

# Not every classifier takes sparse features, so this many values are made dense at once.
BLOCK_VALUES = 2**24


class Classifier(Estimator):
    def fit(self, train: Labelled, val: Labelled, seed: int) -> State:
        """One classifier, or where a node has many labels, one for each."""
        rows, columns = dense(self.features[train.nodes]), train.labels.reshape(len(train.nodes), -1).T
        name, arguments = self.experiment.model, self.arguments
        return {"classifiers": [_fitted(name, arguments, rows, labels, seed) for labels in columns]}

    def logits(self, state: State, nodes: np.ndarray) -> np.ndarray:
        size, blocks = max(1, BLOCK_VALUES // self.features.shape[1]), []
        classes = 2 if self.graph.multilabel else len(self.graph.class_names)
        for start in range(0, len(nodes), size):
            rows = dense(self.features[nodes[start : start + size]])
            found = [
                _probabilities(self.experiment.model, each, rows, classes) for each in state["classifiers"]
            ]
            blocks.append(
                np.column_stack([each[:, 1] for each in found]) if self.graph.multilabel else found[0]
            )
        return self.as_logits(np.concatenate(blocks))


def _fitted(name: str, arguments: dict[str, Any], rows: np.ndarray, labels: np.ndarray, seed: int) -> Any:
    from sklearn.dummy import DummyClassifier

    if "random_state" in inspect.signature(import_object(name)).parameters:
        arguments = {"random_state": seed, **arguments}
    with users_code(name, "fitting it"):
        # Most classifiers refuse a label that no training node has, or that all have.
        classifier = import_object(name)(**arguments) if np.ptp(labels) else DummyClassifier()
        np.random.seed(seed)  # for one that takes no random_state
        classifier.fit(rows, labels)
    if not hasattr(classifier, "classes_"):
        raise InputError(f"{name} is not a classifier: fitting gave it no classes_.")
    return classifier


def _probabilities(name: str, classifier: Any, rows: np.ndarray, classes: int) -> np.ndarray:
    """(rows, classes). A classifier without probabilities gets the softmax of its scores, in their order."""
    from scipy.special import softmax

    found = np.zeros((len(rows), classes))
    with users_code(name, "predicting"):
        if hasattr(classifier, "predict_proba"):
            found[:, classifier.classes_] = classifier.predict_proba(rows)
        elif hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(rows)
            scores = np.column_stack([np.zeros(len(rows)), scores]) if scores.ndim == 1 else scores
            found[:, classifier.classes_] = softmax(scores, axis=1)
        else:
            found[np.arange(len(rows)), classifier.predict(rows)] = 1
    return found


@functools.cache
def seeds_differ(name: str, args: tuple[tuple[str, str], ...]) -> bool:
    """Tried on a made-up table, since many classifiers take a random_state that they never use."""
    random, arguments = np.random.default_rng(0), Settings(args=args).arguments
    rows, labels = random.random((300, 8)), random.integers(2, size=200)
    with suppress(InputError), warnings.catch_warnings(action="ignore"):  # the real fit reports any fault
        fits = (_fitted(name, arguments, rows[:200], labels, seed) for seed in (0, 1))
        one, other = (_probabilities(name, each, rows[200:], 2) for each in fits)
        return not np.array_equal(one, other)
    return True


ESTIMATOR = Classifier
