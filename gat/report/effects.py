"""A study's variants against their base, pair by pair."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gat import paper
from gat.config.params import Params
from gat.config.study import BASE, Study, describe
from gat.report import stats
from gat.report.table import Table
from gat.report.wording import Unit, listed, ran_on, seed_count, title_of
from gat.store.record import Record
from gat.store.rows import Row

LEVEL = 0.05


@dataclass(frozen=True)
class Effect:
    dataset: str
    variant: str
    records: Sequence[Record]
    scores: dict[int, float]  # for each unit: a seed, or a split with the mean over its seeds
    same_as_base: bool = False
    difference: stats.Difference | None = None
    ahead: int = 0  # units in which the variant beats its base, out of `pairs`
    pairs: int = 0
    p_holm: float | None = None

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < LEVEL

    def mean(self, field: str) -> float | None:
        values = [getattr(record.result, field) for record in self.records if not record.result.error]
        return statistics.fmean(values) if values else None


def effects_of(study: Study, rows: Sequence[Row]) -> list[Effect]:
    grouped = defaultdict(list)
    for record, variant in rows:
        grouped[record.identity.dataset, variant].append(record)
    effects = []
    for dataset in study.datasets:
        base = grouped[dataset, BASE]
        base_scores = _unit_scores(base, bool(study.splits))
        for variant in study.named_changes():
            records = grouped[dataset, variant]
            effect = Effect(dataset, variant, records, _unit_scores(records, bool(study.splits)))
            pairs = [
                (score, base_scores[unit]) for unit, score in effect.scores.items() if unit in base_scores
            ]
            if variant != BASE and records and _keys(records) == _keys(base):
                effect = replace(effect, same_as_base=True)
            elif variant != BASE and len(pairs) > 1:
                difference = stats.paired_difference(*zip(*pairs, strict=True))
                effect = replace(
                    effect, difference=difference, ahead=sum(a > b for a, b in pairs), pairs=len(pairs)
                )
            effects.append(effect)
    adjusted = iter(stats.holm([effect.difference.p for effect in effects if effect.difference]))
    return [replace(effect, p_holm=next(adjusted)) if effect.difference else effect for effect in effects]


def _keys(records: Sequence[Record]) -> set[str]:
    return {record.identity.key for record in records}


def _unit_scores(records: Sequence[Record], by_split: bool) -> dict[int, float]:
    scores = defaultdict(list)
    for record in records:
        if record.result.test is not None:
            scores[record.identity.settings.get("split", 0) if by_split else record.result.seed].append(
                record.result.test
            )
    return {unit: statistics.fmean(values) for unit, values in scores.items()}


def study_table(study: Study, effects: Sequence[Effect], params: Params) -> Table:
    changes = study.named_changes()
    rows = [_shown(study, effect, changes[effect.variant]) for effect in effects]
    unused = [name for name in ("Changes", "Reported by others") if not any(row[name] for row in rows)]
    rows = [{name: cell for name, cell in row.items() if name not in unused} for row in rows]
    unit = f"split, each the mean of {study.seeds} seeds" if study.splits else "seed"
    base = " with ".join(filter(None, [title_of(study.model), describe(study.changes)]))
    comparisons = sum(bool(effect.difference) for effect in effects)
    method = (
        f"The base is {base}. Scores are mean ± std; differences are paired by {unit}; p is Holm-corrected "
        f"over this table's {comparisons} comparisons, and the intervals are not."
    )
    records = {(r.identity.key, r.result.seed): r for effect in effects for r in effect.records}.values()
    notes = [
        *findings(study, effects),
        *_best(study, effects),
        *_outdated(study, effects, params),
        method,
        *ran_on(records),
    ]
    return Table(study.title or study.name, rows, list(map(_numbers, effects)), notes)


def _shown(study: Study, effect: Effect, changes: dict[str, Any]) -> dict[str, str]:
    unit, val, p = Unit.of(effect.dataset), effect.mean("val"), effect.p_holm
    count = seed_count(effect.records, study.seeds * max(study.splits, 1))
    difference = (
        "same as base"
        if effect.same_as_base
        else unit.interval(effect.difference)
        if effect.difference
        else ""
    )
    return {
        "Data": title_of(effect.dataset),
        "Variant": effect.variant,
        "Changes": describe(changes) if effect.variant in study.variants else "",
        "Test": unit.spread(list(effect.scores.values())),
        "n": f"{study.splits} × {study.seeds}" if study.splits and count.isdigit() else count,
        "Difference [95% interval]": difference,
        "p": "" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}",
        "Ahead in": f"{effect.ahead} of {effect.pairs}" if effect.pairs else "",
        "Validation": "" if val is None else unit.score(val),
        "Parameters": "" if val is None else f"{effect.mean('parameters'):,.0f}",
        "Epochs": "" if val is None else f"{effect.mean('epochs'):,.0f}",
        "Reported by others": _reported(study, effect, changes),
    }


def _reported(study: Study, effect: Effect, changes: dict[str, Any]) -> str:
    if study.changes or study.splits or not any("recipe" in each for each in study.variants.values()):
        return ""
    if effect.variant == BASE and (own := paper.MEASURED.get((effect.dataset, study.model))):
        unit = Unit.of(effect.dataset)
        return f"{unit.score(own.mean, unit.digits - 1)} (the paper)"
    return (
        paper.RECIPE_REPORTS.get(changes["recipe"], {}).get(effect.dataset, "")
        if set(changes) == {"recipe"}
        else ""
    )


def _numbers(effect: Effect) -> dict[str, Any]:
    scores = list(effect.scores.values())
    return {
        "dataset": effect.dataset,
        "variant": effect.variant,
        "n": len(scores),
        "failed": sum(bool(record.result.error) for record in effect.records),
        "mean": effect.mean("test"),
        "std": statistics.stdev(scores) if len(scores) > 1 else None,
        **dict(zip(("difference", "low", "high", "p"), effect.difference or [None] * 4, strict=True)),
        "p_holm": effect.p_holm,
        **{name: effect.mean(name) for name in ("val", "parameters", "epochs")},
    }


def findings(study: Study, effects: Sequence[Effect]) -> list[str]:
    """A sentence for each data set on which anything was compared."""
    sentences = []
    for dataset in study.datasets:
        unit = Unit.of(dataset)
        compared = sorted(
            (e.difference.mean, e.variant, e.significant)
            for e in effects
            if e.dataset == dataset and e.difference
        )
        groups = {
            "lower than the base": [
                f"{name} ({unit.signed(gap)})" for gap, name, clear in compared if clear and gap < 0
            ],
            "higher than the base": [
                f"{name} ({unit.signed(gap)})" for gap, name, clear in compared[::-1] if clear and gap > 0
            ],
            "no clear difference": [name for _, name, clear in compared if not clear],
        }
        if parts := [f"{label}: {listed(names)}" for label, names in groups.items() if names]:
            sentences.append(f"On {title_of(dataset)}, {'; '.join(parts)}.")
    return sentences


def _best(study: Study, effects: Sequence[Effect]) -> list[str]:
    winners = []
    for dataset in study.datasets:
        trained = [effect for effect in effects if effect.dataset == dataset and effect.scores]
        if len(trained) > 1:
            winners.append(
                f"{max(trained, key=lambda effect: effect.mean('val') or 0).variant} on {title_of(dataset)}"
            )
    return [f"Best by mean validation score: {listed(winners)}."] if winners else []


def _outdated(study: Study, effects: Sequence[Effect], params: Params) -> list[str]:
    asked = defaultdict(set)
    for dataset, variant, model, changes, _ in study.cells():
        asked[dataset, variant].add(params.experiment(dataset, model, changes, inductive=True, strict=False))
    names = [
        f"{effect.variant} on {title_of(effect.dataset)}"
        for effect in effects
        if {record.identity.experiment for record in effect.records} - asked[effect.dataset, effect.variant]
    ]
    return [f"Trained before the last edit to params.yaml: {listed(names)}."] if names else []
