"""Each model's test scores on each data set, and how they differ."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gat.comparison.search import Searched
from gat.report import stats
from gat.report.wording import data_title
from gat.store.record import Record

REFERENCE = "gat"  # the model that the project is about, which every other is also set against


class Gap(NamedTuple):
    difference: stats.Difference
    p_holm: float


@dataclass(frozen=True)
class Standing:
    """One model on one data set."""

    splits: Sequence[Searched]
    rank: float = 1.0
    from_best: Gap | None = None
    from_reference: Gap | None = None
    is_best: bool = False

    @property
    def dataset(self) -> str:
        return self.splits[0].search.graph.name

    @property
    def title(self) -> str:
        return data_title(self.dataset, self.splits[0].tried)

    @property
    def model(self) -> str:
        return self.splits[0].search.model

    @property
    def metric(self) -> str:
        return self.splits[0].search.metric

    @property
    def unit(self) -> str:
        """Seeds on one split share its test nodes, so where there are several splits, those are counted."""
        return "split" if len(self.splits) > 1 else "seed"

    @property
    def tried(self) -> list[Record]:
        return [record for split in self.splits for record in split.tried]

    @property
    def tested(self) -> list[Record]:
        return [record for split in self.splits for record in split.tested]

    @property
    def scores(self) -> dict[int, float]:
        """The test score of each unit that has one."""
        by_unit: dict[int, list[float]] = {}
        for split in self.splits:
            for result in (record.result for record in split.tested):
                if result.test is not None:
                    unit = split.search.split if self.unit == "split" else result.seed
                    by_unit.setdefault(unit, []).append(result.test)
        return {unit: statistics.fmean(scores) for unit, scores in by_unit.items()}

    @property
    def mean(self) -> float | None:
        return _mean(list(self.scores.values()))

    @property
    def among_best(self) -> bool:
        return self.is_best or (self.from_best is not None and self.from_best.p_holm >= stats.LEVEL)

    def best_so_far(self) -> list[float]:
        """After each trial, the mean of the splits' best validation scores; NaN while one has none."""
        scores = np.array([[record.result.val for record in split.tried] for split in self.splits], float)
        return [float(mean) for mean in np.fmax.accumulate(scores, axis=1).mean(axis=0)]

    def numbers(self) -> dict[str, Any]:
        """A row of --json, of the CSV and of the DataFrame."""
        scores, good = list(self.scores.values()), [r.result for r in self.tested if not r.result.error]
        winners = [split.tried[split.winner].result for split in self.splits if split.winner is not None]
        parameters = _mean([result.parameters for result in good])
        return {
            "dataset": self.dataset,
            "model": self.model,
            "metric": self.metric,
            "trials": len(self.splits[0].tried),
            "failed_trials": sum(bool(record.result.error) for record in self.tried),
            "val": _mean([result.val for result in winners if result.val is not None]),
            "mean": self.mean,
            "std": statistics.stdev(scores) if len(scores) > 1 else None,
            "n": len(scores),
            "unit": self.unit,
            "failed": len(self.tested) - len(good),
            "rank": self.rank,
            **_gap_fields("", self.from_best),
            "among_best": self.among_best,
            **_gap_fields(f"{REFERENCE}_", self.from_reference),
            "parameters": parameters and round(parameters),
            "seconds": _mean([result.seconds for result in good]),
            "search_seconds": sum(record.result.seconds for record in self.tried),
            "chosen": [
                None if split.winner is None else split.search.trials[split.winner].settings
                for split in self.splits
            ],
        }


def standings_of(done: Sequence[Searched]) -> list[Standing]:
    standings = []
    for _, on_graph in itertools.groupby(done, lambda each: each.search.graph.name):
        by_model = itertools.groupby(on_graph, lambda each: each.search.model)
        standings += _set_against_each_other([Standing(list(splits)) for _, splits in by_model])
    return standings


def mean_ranks(standings: Sequence[Standing]) -> dict[str, float]:
    models = dict.fromkeys(each.model for each in standings)
    return {model: statistics.fmean(e.rank for e in standings if e.model == model) for model in models}


def _set_against_each_other(standings: list[Standing]) -> list[Standing]:
    from scipy.stats import rankdata

    # Equal scores share a rank, however their sums were rounded. A model without a score comes last.
    ranks = rankdata([1.0 if each.mean is None else -round(each.mean, 9) for each in standings]).tolist()
    best = standings[ranks.index(min(ranks))]
    from_best = _gaps(standings, best)
    from_reference = next((_gaps(standings, each) for each in standings if each.model == REFERENCE), {})
    return [
        replace(
            each,
            rank=rank,
            from_best=from_best.get(each.model),
            from_reference=from_reference.get(each.model),
            is_best=each is best and each.mean is not None,
        )
        for each, rank in zip(standings, ranks, strict=True)
    ]


def _gaps(standings: Sequence[Standing], base: Standing) -> dict[str, Gap]:
    differences = {}
    for each in standings:
        ours, theirs = each.scores, base.scores
        if each is not base and (shared := [unit for unit in ours if unit in theirs]):
            differences[each.model] = stats.paired_difference(
                [ours[unit] for unit in shared], [theirs[unit] for unit in shared]
            )
    adjusted = stats.holm([difference.p for difference in differences.values()])
    return {model: Gap(differences[model], p) for model, p in zip(differences, adjusted, strict=True)}


def _gap_fields(prefix: str, gap: Gap | None) -> dict[str, float | None]:
    values = [*gap.difference[:3], gap.p_holm] if gap else [None] * 4
    return dict(zip([prefix + name for name in ("difference", "low", "high", "p_holm")], values, strict=True))


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None
