"""Losses and scores. Logits are (nodes, seeds, classes); targets are (nodes, 1, classes) of 0 and 1."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gat.data.graph import Graph
from gat.settings import Settings


class Scoring:
    def __init__(self, graph: Graph, settings: Settings) -> None:
        self.multilabel = graph.multilabel
        # Whether `measure` is the mean cross-entropy and (right, nodes), which a backend may compute itself.
        self.is_plain = not graph.multilabel

    def measure(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each seed's mean loss, without the L2 term, and the tallies from which its score follows."""
        return measure(logits, targets, self.multilabel)


def measure(logits: Tensor, targets: Tensor, multilabel: bool) -> tuple[Tensor, Tensor]:
    """Each seed's mean loss, without the L2 term, and its score as a (numerator, denominator).

    Accuracy is right / nodes. Micro-F1 is 2 TP / (2 TP + FP + FN), pooled over all nodes and labels.
    """
    targets = targets.expand_as(logits)
    if multilabel:
        losses = binary_cross_entropy_with_logits(logits, targets, reduction="none").mean((0, 2))
        predicted, actual = logits > 0, targets > 0
        tallies = 2 * (predicted & actual).sum((0, 2)), predicted.sum((0, 2)) + actual.sum((0, 2))
    else:
        losses = -(logits.log_softmax(2) * targets).sum(2).mean(0)
        right = targets.gather(2, logits.argmax(2, keepdim=True)).sum((0, 2))
        tallies = right, torch.full_like(right, len(logits))
    return losses, torch.stack(tallies, dim=1).double()


def score(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0
