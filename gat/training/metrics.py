"""Losses and scores. Logits are (nodes, seeds, classes); targets are (nodes, 1, classes) of 0 and 1."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def cross_entropy(logits: Tensor, targets: Tensor, multilabel: bool) -> Tensor:
    """The mean loss of each seed, without the L2 term."""
    if multilabel:
        return binary_cross_entropy_with_logits(logits, targets.expand_as(logits), reduction="none").mean((0, 2))
    return (logits.log_softmax(2) * targets).sum((0, 2)) / -len(logits)


def tally(logits: Tensor, targets: Tensor, multilabel: bool) -> tuple[Tensor, Tensor]:
    """Each seed's score as a numerator and a denominator, which add up over batches.

    Accuracy is right / nodes. Micro-F1 is 2 TP / (2 TP + FP + FN), pooled over all nodes and labels.
    """
    if multilabel:
        predicted, actual = logits > 0, targets > 0
        return 2 * (predicted & actual).sum((0, 2)), predicted.sum((0, 2)) + actual.sum()
    right = targets.expand_as(logits).gather(2, logits.max(2, keepdim=True).indices).sum((0, 2))
    return right, torch.full_like(right, len(logits))


def score(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0
