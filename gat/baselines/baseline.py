"""What a baseline's file provides, and how one is fitted and scored."""

import importlib
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gat.baselines.features import neighbourhood_features
from gat.data.graph import TEST, TRAIN, UNLABELLED, VAL, Features, Graph
from gat.data.scaling import Scaler
from gat.models import model_of
from gat.settings import Experiment
from gat.training.result import SeedResult

# All that a fit learns. A built-in baseline's values are arrays, which a saved model holds as its weights.
State = Mapping[str, Any]
LEAST_PROBABILITY = 1e-15


class Labelled(NamedTuple):
    nodes: np.ndarray
    labels: np.ndarray  # (nodes,) classes, or (nodes, labels) of 0 and 1


class Estimator:
    """A baseline on one graph. It holds no label, and learns only those that `fit` is given."""

    with_degree = True

    def __init__(
        self, graph: Graph, experiment: Experiment, scaler: Scaler, directed: bool, threads: int = 1
    ) -> None:
        self.graph = replace(graph, labels=np.full_like(graph.labels, UNLABELLED))
        self.experiment, self.scaler, self.directed, self.threads = experiment, scaler, directed, threads
        self.arguments = model_of(experiment).arguments_with(experiment.settings)

    @classmethod
    def check(cls, graph: Graph) -> None:
        """Refuse, at once, a graph that it cannot be fitted on."""

    def fit(self, train: Labelled, val: Labelled, seed: int) -> State:
        """`val` is only for early stopping."""
        raise NotImplementedError

    def logits(self, state: State, nodes: np.ndarray) -> np.ndarray:
        """(nodes, classes), of a softmax or, where a node has many labels, of a sigmoid for each."""
        raise NotImplementedError

    @cached_property
    def features(self) -> Features:
        settings = self.experiment.settings
        return neighbourhood_features(self.graph, settings, self.scaler, self.directed, self.with_degree)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """Labels as (nodes, classes) of 0 and 1."""
        return labels if labels.ndim == 2 else np.eye(len(self.graph.class_names), dtype=np.int8)[labels]

    def as_logits(self, probabilities: np.ndarray) -> np.ndarray:
        clipped = np.clip(probabilities.astype(np.float64), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(clipped) - (np.log1p(-clipped) if self.graph.multilabel else 0)


def estimator_class(experiment: Experiment) -> type[Estimator]:
    found: type[Estimator] = importlib.import_module(model_of(experiment).code).ESTIMATOR
    return found


def fit_and_test(estimator: Estimator, graph: Graph, seed: int) -> tuple[SeedResult, State]:
    """`graph` has the experiment's split. The scores are computed as a network's are."""
    import torch

    from gat.training.metrics import Scoring
    from gat.training.thresholds import test_scores

    started, scoring = time.perf_counter(), Scoring(graph, estimator.experiment.settings)
    train, val, test = (Labelled(at := graph.nodes_in(part), graph.labels[at]) for part in (TRAIN, VAL, TEST))
    state = estimator.fit(train, val, seed)
    logits = torch.from_numpy(estimator.logits(state, np.concatenate([val.nodes, test.nodes])))[:, None]
    on_val, on_test = logits.split([len(val.nodes), len(test.nodes)])
    val_targets, test_targets = (
        torch.from_numpy(estimator.indicators(part.labels))[:, None].double() for part in (val, test)
    )
    loss, tallies = scoring.measure(on_val, val_targets)
    (tested,) = test_scores(graph, scoring, on_test, test_targets, lambda: on_val)
    val_score, seconds = scoring.score(tallies[0].tolist()), time.perf_counter() - started
    return SeedResult(seed, val=val_score, val_loss=float(loss), seconds=seconds, **tested), state
