"""A study's variants against their base, pair by pair."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gat.config.study import BASE, Study
from gat.report import runs, stats
from gat.report.wording import Unit, data_title
from gat.store.record import Record
from gat.store.rows import Row

SAME = "same as base"
OTHER_METRIC = "another metric"
LOWER, HIGHER, UNCLEAR = "lower", "higher", "no clear difference"


@dataclass(frozen=True)
class Effect:
    dataset: str
    variant: str
    records: Sequence[Record]
    by_split: bool  # whether a pair is a split, with the mean over its seeds, or else a seed
    set_aside: Sequence[Sequence[Record]] = ()  # smaller pools, such as another device's
    not_compared: str = ""  # SAME or OTHER_METRIC
    pairs: runs.Paired | None = None
    p_holm: float | None = None

    @property
    def scores(self) -> list[float]:
        return list(runs.unit_scores(self.records, self.by_split).values())

    @property
    def unit(self) -> Unit:
        return Unit.of(self.dataset, records=self.records)

    @property
    def data_title(self) -> str:
        return data_title(self.dataset, self.records)

    @property
    def verdict(self) -> str:
        if self.pairs is None or self.p_holm is None:
            return self.not_compared
        if not self.pairs.enough:
            return too_few(self.by_split)
        if self.p_holm >= stats.LEVEL:
            return UNCLEAR
        return LOWER if self.pairs.difference.mean < 0 else HIGHER

    def mean(self, field: str) -> float | None:
        values = [getattr(record.result, field) for record in self.records if not record.result.error]
        return statistics.fmean(values) if values else None


def too_few(by_split: bool) -> str:
    return "too few splits" if by_split else stats.TOO_FEW


def effects_of(study: Study, rows: Sequence[Row]) -> list[Effect]:
    grouped = defaultdict(list)
    for record, variant in rows:
        grouped[record.identity.dataset, variant].append(record)

    def alone(dataset: str, variant: str) -> Effect:
        records, *set_aside = runs.pools(grouped[dataset, variant]) or [[]]
        return Effect(dataset, variant, records, bool(study.splits), set_aside)

    effects = []
    for dataset in study.datasets:
        base = alone(dataset, BASE)
        variants = [alone(dataset, name) for name in study.named_changes() if name != BASE]
        effects += [base, *(_compared(variant, base) for variant in variants)]
    adjusted = iter(stats.holm([effect.pairs.difference.p for effect in effects if effect.pairs]))
    return [replace(effect, p_holm=next(adjusted)) if effect.pairs else effect for effect in effects]


def _compared(effect: Effect, base: Effect) -> Effect:
    if not (effect.records and base.records):
        return effect
    if effect.unit != base.unit:
        return replace(effect, not_compared=OTHER_METRIC)
    if _keys(effect.records) == _keys(base.records):
        return replace(effect, not_compared=SAME)
    return replace(effect, pairs=runs.paired(effect.records, base.records, effect.by_split))


def _keys(records: Sequence[Record]) -> set[str]:
    return {record.identity.key for record in records}
