"""The statistics behind the verdicts. All intervals are two-sided at 95%."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit  # Student's t, without the second that scipy.stats takes to import

from gat.paper import Reported


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float


def welch_difference(ours: Sequence[float], theirs: Reported) -> Difference:
    """Our mean minus theirs, without assuming equal variances. Needs two scores."""
    our_part, their_part = np.var(ours, ddof=1) / len(ours), theirs.std**2 / theirs.n
    freedom = (our_part + their_part) ** 2 / (our_part**2 / (len(ours) - 1) + their_part**2 / (theirs.n - 1))
    return _t_interval(float(np.mean(ours)) - theirs.mean, math.sqrt(our_part + their_part), freedom)


def paired_difference(variant: Sequence[float], base: Sequence[float]) -> Difference:
    """The mean of variant[k] - base[k]. Needs two pairs."""
    differences = np.subtract(variant, base)
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    return _t_interval(float(differences.mean()), float(error), len(differences) - 1)


def _t_interval(mean: float, error: float, freedom: float) -> Difference:
    if error == 0:
        return Difference(mean, mean, mean, float(mean == 0))
    reach = float(stdtrit(freedom, 0.975)) * error
    return Difference(mean, mean - reach, mean + reach, 2 * float(stdtr(freedom, -abs(mean) / error)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the stated level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def verdict(difference: Difference, margin: float) -> str:
    if -margin <= difference.low and difference.high <= margin:
        return "reproduced"
    if difference.low > margin:
        return "above"
    return "below" if difference.high < -margin else "inconclusive"
