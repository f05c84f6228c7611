"""Which runs may share a mean, and which may be compared pair by pair."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gat.config.params import Params
from gat.errors import InputError
from gat.report import stats
from gat.report.wording import public_of
from gat.settings import Changes, Settings
from gat.store.record import Record


def pools(records: Iterable[Record]) -> list[list[Record]]:
    """Runs that differ only in seed and split, the pool with the most scores first.

    Another device, backend or setting makes another pool.
    """
    by_key = defaultdict(list)
    for record in records:
        by_key[record.identity.key].append(record)
    found: dict[str, list[Record]] = defaultdict(list)
    for same in by_key.values():
        settings = {name: value for name, value in same[0].identity.settings.items() if name != "split"}
        found[replace(same[0].identity, settings=settings).key] += same
    return sorted(found.values(), key=lambda pool: -len(scores_of(pool)))


def scores_of(records: Iterable[Record]) -> list[float]:
    """The test scores. A failed seed has none."""
    return [record.result.test for record in records if record.result.test is not None]


def split_of(record: Record) -> int:
    return record.identity.settings.get("split", 0)


def unit_scores(records: Sequence[Record], by_split: bool) -> dict[int, float]:
    """A test score for each seed, or for each split the mean over its seeds."""
    scores = defaultdict(list)
    for record in records:
        if record.result.test is not None:
            scores[split_of(record) if by_split else record.result.seed].append(record.result.test)
    return {unit: statistics.fmean(values) for unit, values in scores.items()}


class Paired(NamedTuple):
    difference: stats.Difference
    n: int
    ahead: int  # the pairs in which the first side scores higher

    @property
    def enough(self) -> bool:
        return self.n >= stats.MIN_SEEDS


def paired(records: Sequence[Record], base: Sequence[Record], by_split: bool = False) -> Paired | None:
    """`records` minus `base`, on the seeds or splits that both have."""
    ours, theirs = unit_scores(records, by_split), unit_scores(base, by_split)
    if not (shared := sorted(ours.keys() & theirs.keys())):
        return None
    difference = stats.paired_difference([ours[each] for each in shared], [theirs[each] for each in shared])
    return Paired(difference, len(shared), sum(ours[each] > theirs[each] for each in shared))


def capped(records: Sequence[Record]) -> int:
    """How many runs the cap on epochs stopped, of a pool that was meant to stop by patience."""
    settings = records[0].identity.experiment.settings if records else None
    if settings is None or not _stops_by_patience(settings):
        return 0
    return sum(record.result.epochs == settings.max_epochs for record in records if not record.result.error)


def _stops_by_patience(settings: Settings) -> bool:
    """Otherwise the cap is part of the protocol."""
    return settings.patience is not None and settings.patience_on != "window"


def changes_from(wanted: Settings, record: Record) -> Changes:
    """The row's settings that differ from `wanted`. A row says "auto" for whatever is its graph's own."""
    public = public_of(record.identity.dataset, [record])
    changed = record.identity.experiment.settings.differences(wanted)
    own = {  # of a user's graph, the rows do not tell which
        "metric": (public.metric,) if public else ("accuracy", "micro_f1"),
        "feature_scaling": (public.scaling if public else wanted.feature_scaling,),
    }
    return {
        name: value
        for name, value in changed.items()
        if not (value == "auto" and getattr(wanted, name) in own.get(name, ()))
    }


def departures(protocol: Settings, record: Record, any_split: bool) -> Changes:
    """As `changes_from`, but a higher cap on epochs is none where the protocol stops by patience."""
    changed = changes_from(protocol, record)
    if _stops_by_patience(protocol) and changed.get("max_epochs", 0) > protocol.max_epochs:
        del changed["max_epochs"]
    return {name: value for name, value in changed.items() if not (any_split and name == "split")}


def asked_for(params: Params, dataset: str, model: str, changes: Mapping[str, Any]) -> Settings | None:
    """None where an edit has made the experiment impossible, which must not stop a report."""
    try:
        return params.experiment(dataset, model, changes, inductive=True, strict=False).settings
    except InputError:
        return None


def is_current(record: Record, params: Params, model: str, changes: Mapping[str, Any]) -> bool:
    """Whether a row is of the experiment that params.yaml now describes."""
    wanted = asked_for(params, record.identity.dataset, model, changes)
    return wanted is not None and record.identity.model == model and not changes_from(wanted, record)


def same_device(one: Sequence[Record], other: Sequence[Record]) -> bool:
    return one[0].identity.device == other[0].identity.device


def code_was_edited(records: Sequence[Record]) -> bool:
    """Whether a built-in model trained otherwise than the published code does."""
    return any(record.identity.behaviour and not record.identity.layer_source for record in records)
