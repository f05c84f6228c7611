"""The statistics behind the verdicts, which docs/verdicts.md explains. Intervals are two-sided at 95%."""

import math
import statistics
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit  # Student's t, without the second that scipy.stats takes to import

from gat.references.reference import Reported

LEVEL = 0.05
MIN_SEEDS = 5
TOO_FEW = "too few seeds"
INCONCLUSIVE = "inconclusive"
MOST_SEEDS_CONSIDERED = 1000
# Scores are ratios of counts, so a smaller spread or difference is floating-point rounding.
_ROUNDING = 1e-9


class Difference(NamedTuple):
    """`low` and `high` are None where the scores have no spread from which to make an interval."""

    mean: float
    low: float | None
    high: float | None
    p: float


def welch_difference(ours: Sequence[float], theirs: Reported) -> Difference:
    """Our mean minus theirs, without assuming equal variances."""
    mean = statistics.fmean(ours) - theirs.mean
    if len(ours) < MIN_SEEDS and not _spread(ours):
        return Difference(mean, None, None, 1.0)
    return _welch(mean, _spread(ours), len(ours), theirs)


def _welch(mean: float, std: float, n: int, theirs: Reported) -> Difference:
    if theirs.std is None or theirs.n is None or not (std or theirs.std):
        return Difference(mean, None, None, 1.0)
    our_part, their_part = std**2 / n, theirs.std**2 / theirs.n
    freedom = (our_part + their_part) ** 2 / (our_part**2 / (n - 1) + their_part**2 / (theirs.n - 1))
    return _t_interval(mean, math.sqrt(our_part + their_part), freedom)


def paired_difference(variant: Sequence[float], base: Sequence[float]) -> Difference:
    """The mean of variant[k] - base[k]. Where all pairs differ alike, p is the exact sign test's."""
    differences = [ours - theirs for ours, theirs in zip(variant, base, strict=True)]
    mean, n = statistics.fmean(differences), len(differences)
    if std := _spread(differences):
        return _t_interval(mean, std / math.sqrt(n), n - 1)
    return Difference(mean, None, None, _above_zero(0.5 ** (n - 1)) if abs(mean) > _ROUNDING else 1.0)


def _spread(values: Sequence[float]) -> float:
    return float(np.std(values, ddof=1)) if max(values) - min(values) > _ROUNDING else 0.0


def _t_interval(mean: float, error: float, freedom: float) -> Difference:
    reach = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Difference(mean, mean - reach, mean + reach, _above_zero(p))


def _above_zero(p: float) -> float:
    """A p that underflows is still not certainty."""
    return max(p, sys.float_info.min)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the stated level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def verdict(difference: Difference, margin: float) -> str:
    if difference.low is None or difference.high is None:
        return INCONCLUSIVE
    if -margin <= difference.low and difference.high <= margin:
        return "reproduced"
    if difference.low > margin:
        return "above"
    return "below" if difference.high < -margin else INCONCLUSIVE


def seeds_to_settle(gap: float, ours: Sequence[float], theirs: Reported, margin: float) -> int | None:
    """The fewest seeds with a verdict, if they kept our spread and their mean lay `gap` from the paper's."""
    std = _spread(ours)
    counts = range(max(len(ours), MIN_SEEDS), MOST_SEEDS_CONSIDERED + 1)
    return next((n for n in counts if verdict(_welch(gap, std, n, theirs), margin) != INCONCLUSIVE), None)
