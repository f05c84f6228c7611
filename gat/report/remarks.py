"""The sentences under a table that explain a row: its verdict, and whatever is odd about its seeds."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from gat.config.study import describe
from gat.report import runs, stats
from gat.report.curves import FLAT
from gat.report.series import NOT_CONVERGED, Series
from gat.report.wording import Unit, counted, listed, places, title_of
from gat.store.record import Record


def remarks(series: Series) -> list[str]:
    name = series.long_title if series.study else series.name
    # A variant's changes are the same on each data set, so a table can say them once.
    changed = series.title if series.study else name
    found = [f"{changed} is modified: {describe(series.modifications)}."] if series.modifications else []
    if runs.code_was_edited(series.records):
        found.append(f"{name} is modified: it was trained with edited code.")
    if series.outdated:
        found.append(f"{name} was trained before the last edit to params.yaml.")
    if failures := [record.result for record in series.records if record.result.error]:
        seeds = ", ".join(str(result.seed) for result in failures)
        found.append(f"{name}: failed seeds are in no mean ({seeds}). The first: {failures[0].error}.")
    about_the_verdict = " ".join(filter(None, [_unsettled(series), _cap(series)]))
    others = [set_aside(series.long_title, series.unit, pool) for pool in series.set_aside]
    return [*found, *filter(None, [about_the_verdict, _collapses(series)]), *others]


def set_aside(title: str, unit: Unit, pool: Sequence[Record]) -> str:
    scores = runs.scores_of(pool)
    result = (
        f"which {'scores' if len(pool) == 1 else 'score'} {unit.spread(scores)}" if scores else "all failed"
    )
    return (
        f"{title} also has {counted(len(pool), 'run')} with {places(pool)}, {result}. "
        "Devices, backends and settings are never pooled, so the table takes those with the most seeds."
    )


def one_seed(records: Sequence[Record]) -> list[str]:
    seeds = {record.result.seed for record in records}
    if len(seeds) > 1 or len(set(map(runs.split_of, records))) < 2:
        return []
    return [
        f"Every split was trained with seed {seeds.pop()}, so a model's runs on one graph start from the "
        "same weights. They show what the split does, and not what other initial weights would."
    ]


def where_each_ran(chosen: Sequence[Series]) -> list[str]:
    """Nothing, if all rows come from one backend and machine."""
    titles = defaultdict(list)
    for series in (series for series in chosen if series.records):
        titles[places(series.records)].append(series.long_title)
    sentences = [f"{listed(names)} ran with {place}." for place, names in titles.items()]
    return [" ".join(sentences)] if len(sentences) > 1 else []


def recipes_effect(series: Series, usual: Series) -> list[str]:
    """A row of a recipe's table, against the same model and seeds without the recipe."""
    if not (usual.table and (pairs := runs.paired(series.records, usual.records))):
        return []
    unit, certainty = series.unit, "95% interval" if pairs.enough else stats.TOO_FEW
    ours, theirs = (
        statistics.median(record.result.epochs for record in each.records if not record.result.error)
        for each in (series, usual)
    )
    return [
        f"{series.long_title} trains for a median of {ours:,.0f} epochs here, and {theirs:,.0f} in "
        f"{usual.table.title}, where it scores {unit.in_a_sentence(statistics.fmean(usual.scores))}. "
        f"Seed by seed, this row minus that one is {unit.interval(pairs.difference, pairs.n)} "
        f"{unit.gap_name} ({certainty}, n = {pairs.n})."
    ]


def verdict_meaning(margin: float | None) -> str:
    size = f"{margin:g} on a scale of 0 to 1" if margin else "the paper's own standard deviation"
    return (
        f"The verdict is reproduced if the 95% interval (Welch) of ours minus the paper's lies within "
        f"± {size}, above or below if it lies wholly outside, and otherwise inconclusive. "
        f"It needs at least {stats.MIN_SEEDS} seeds."
    )


def agrees(series: Series) -> bool:
    """Whether seed noise could explain the whole difference from the paper."""
    return series.difference is not None and series.difference.p >= stats.LEVEL


def _unsettled(series: Series) -> str:
    gap, margin, theirs, unit = series.difference, series.allowed_gap, series.reported, series.unit
    if not (gap and margin and theirs):
        return ""
    lies = f"{unit.gap(gap.mean)} {'below' if gap.mean < 0 else 'above'} the paper's"
    if series.verdict == stats.TOO_FEW:
        return (
            f"{series.long_title} has {counted(len(series.scores), 'seed')}, too few for a verdict. So far "
            f"its score is {lies}, and the margin is {unit.gap(margin)}."
        )
    if series.verdict != stats.INCONCLUSIVE:
        return ""
    standing = (
        f"agrees with the paper as far as its seeds can tell: its mean is {lies}, which seed noise could "
        f"explain. The interval is too wide to show that the two lie within {unit.gap(margin)}."
        if agrees(series)
        else f"differs from the paper by more than seed noise: its mean is {lies}. The interval does not "
        f"show whether the true gap is within {unit.gap(margin)}."
    )
    if needed := stats.seeds_to_settle(gap.mean, series.scores, theirs, margin):
        outlook = f"About {needed} seeds would settle it, if they kept this mean and spread."
    else:
        outlook = (
            f"At this mean, even {stats.MOST_SEEDS_CONSIDERED:,} seeds would not settle it, because the "
            f"paper's own {theirs.n} runs leave its mean uncertain."
        )
        if needed := stats.seeds_to_settle(0, series.scores, theirs, margin):
            outlook += f" About {needed} would, if our mean came to equal the paper's."
    return f"{series.long_title} {standing} {outlook}"


def _collapses(series: Series) -> str:
    """How soon the collapsed runs ended, since a stopping rule that gave up is the first suspect."""
    fallen, rest = series.collapsed_and_rest
    if not fallen:
        return ""
    sentence = (
        f"{series.long_title} collapsed in {len(fallen)} of {counted(len(series.scores), 'run')}. "
        f"No such run trained past epoch {max(record.result.epochs for record in fallen):,}, "
        f"or kept weights from after epoch {max(record.result.best_epoch for record in fallen):,}."
    )
    if not rest:
        return sentence
    epochs = statistics.median(record.result.epochs for record in rest)
    return (
        f"{sentence} Without them, the score is {series.unit.spread(runs.scores_of(rest))}, and "
        f"training takes a median of {epochs:,.0f} epochs."
    )


def _cap(series: Series) -> str:
    if series.modified or not series.verdict or not (count := runs.capped(series.records)):
        return ""
    unit, settings = series.unit, series.settings
    stopped = (
        f"Our cap of {settings.max_epochs:,} epochs stopped {count} of the "
        f"{counted(len(series.scores), 'seed')} of {title_of(series.model)} on {series.data_title}."
    )
    if series.late_rise is None:
        unknown = " No curve shows that learning had ended, so there is no verdict."
        return stopped + (unknown if series.verdict == NOT_CONVERGED else "")
    rise = (
        f"The best mean validation {unit.metric_name} rose by {unit.gap(series.late_rise)} "
        f"in the last {settings.patience} epochs"
    )
    if series.curves and (with_curve := int(series.curves["seeds"][-1])) < count:
        rise += f" (its last epoch has the curve of only {counted(with_curve, 'seed')})"
    if series.verdict == NOT_CONVERGED:
        return f"{stopped} {rise}, so the model was still learning, and gets no verdict."
    return (
        f"{stopped} {rise}, and under {unit.gap(FLAT)} counts as flat."
        if series.late_rise < FLAT
        else stopped
    )
