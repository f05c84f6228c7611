"""A study's table, and its findings in words."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from gat import references
from gat.config.params import Params
from gat.config.study import BASE, Study, describe
from gat.errors import InputError
from gat.references.examples import REPORTED_FOR_RECIPE
from gat.report import runs
from gat.report.effects import HIGHER, LOWER, UNCLEAR, Effect, too_few
from gat.report.remarks import one_seed, set_aside
from gat.report.series import Series
from gat.report.table import Table
from gat.report.wording import counted, listed, p_value, ran_on, seed_count, title_of
from gat.settings import Changes

_MOST_NAMED = 12  # in one sentence, since a grid may have thousands of variants


def study_table(study: Study, effects: Sequence[Effect], params: Params) -> Table:
    (reasons, _), changes = _left_out(study, params), study.named_changes()
    rows, data = [], []
    for effect in effects:
        row = _shown(study, effect, changes[effect.variant])
        reason = reasons.get((effect.dataset, effect.variant))
        # Rows from before the edit that rules a variant out are still shown, as outdated.
        rows.append(row | {"n": "left out"} if reason and not effect.records else row)
        data.append({**_numbers(effect), "left_out": reason})
    records = {(r.identity.key, r.result.seed): r for effect in effects for r in effect.records}.values()
    notes = [
        *findings(study, effects, params),
        *_best(study, effects),
        *_method(study, effects),
        *ran_on(records),
    ]
    table = Table(study.title or study.name, rows, data, notes)
    return table.without_empty("Changes", "Reported by others")


def base_title(study: Study) -> str:
    return " with ".join(filter(None, [title_of(study.model), describe(study.changes)]))


def series_of(study: Study, effects: Sequence[Effect], margin: float | None) -> list[Series]:
    """The variants as experiments, for the papers' tables and claims."""
    changes, found = study.named_changes(), []
    for effect in effects:
        own = _all_changes(study, changes[effect.variant])
        found.append(
            Series(
                effect.variant,
                effect.dataset,
                effect.records[0].identity.model if effect.records else own["model"],
                effect.records,
                _wanted(study, effect),
                margin,
                recipe=own.get("recipe"),
                set_aside=effect.set_aside,
                study=study.name,
            )
        )
    return found


def _wanted(study: Study, effect: Effect) -> int:
    return study.seeds_of(effect.variant) * max(study.splits, 1)


def _shown(study: Study, effect: Effect, changes: Changes) -> dict[str, str]:
    unit, val, pairs = effect.unit, effect.mean("val"), effect.pairs
    count = seed_count(effect.records, _wanted(study, effect), "runs" if study.splits else "seeds")
    if study.splits and count.isdigit() and int(count) % len(effect.scores) == 0:
        count = f"{len(effect.scores)} × {int(count) // len(effect.scores)}"
    p = "" if effect.p_holm is None else p_value(effect.p_holm)
    return {
        "Data": effect.data_title,
        "Variant": effect.variant,
        "Changes": describe(changes) if effect.variant in study.variants else "",
        "Test": unit.spread(effect.scores),
        "n": count,
        "Difference [95% interval]": unit.interval(pairs.difference, pairs.n)
        if pairs
        else effect.not_compared,
        "p": effect.verdict if pairs and not pairs.enough else p,
        "Ahead in": f"{pairs.ahead} of {pairs.n}" if pairs else "",
        "Validation": "" if val is None else unit.score(val),
        "Parameters": "" if val is None else f"{effect.mean('parameters'):,.0f}",
        "Epochs": "" if val is None else f"{effect.mean('epochs'):,.0f}",
        "Reported by others": _reported(study, effect, changes),
    }


def _reported(study: Study, effect: Effect, changes: Changes) -> str:
    if study.changes or study.splits or not any("recipe" in each for each in study.variants.values()):
        return ""
    if effect.variant == BASE and (theirs := references.MEASURED.get((effect.dataset, study.model))):
        return f"{effect.unit.as_printed(theirs._replace(std=None))} (the paper)"
    if set(changes) != {"recipe"}:
        return ""
    return REPORTED_FOR_RECIPE.get(changes["recipe"], {}).get(effect.dataset, "")


def _numbers(effect: Effect) -> dict[str, Any]:
    scores, difference = effect.scores, effect.pairs.difference if effect.pairs else [None] * 4
    return {
        "dataset": effect.dataset,
        "variant": effect.variant,
        "n": len(scores),
        "failed": sum(bool(record.result.error) for record in effect.records),
        "mean": effect.mean("test"),
        "std": statistics.stdev(scores) if len(scores) > 1 else None,
        **dict(zip(("difference", "low", "high", "p"), difference, strict=True)),
        "p_holm": effect.p_holm,
        **{name: effect.mean(name) for name in ("val", "parameters", "epochs")},
        "verdict": effect.verdict or None,
    }


def findings(study: Study, effects: Sequence[Effect], params: Params) -> list[str]:
    """A paragraph for each data set on which anything was compared, then what limits them."""
    paragraphs = []
    for base in (effect for effect in effects if effect.variant == BASE):
        unit, few = base.unit, too_few(base.by_split)
        compared = [(e, e.pairs.difference.mean) for e in effects if e.dataset == base.dataset and e.pairs]
        if not compared:
            continue
        groups = defaultdict(list)
        for effect, gap in sorted(compared, key=lambda each: -abs(each[1])):
            size = {
                UNCLEAR: "",
                few: f" (so far {unit.gap(gap)} {LOWER if gap < 0 else HIGHER})"
                if gap
                else " (so far equal)",
            }.get(effect.verdict, f" (by {unit.gap(gap)})")
            groups[effect.verdict].append(f"“{effect.variant}”{size}")
        openings = {
            LOWER: "The score is lower with",
            HIGHER: "The score is higher with",
            UNCLEAR: "There is no clear difference with",
            few: f"There are {few} to judge",
        }
        over = counted(len(base.scores), "random split" if base.by_split else "seed")
        first = (
            f"On {base.data_title}, the base, {base_title(study)}, has a mean test {unit.metric_name} "
            f"of {unit.in_a_sentence(statistics.fmean(base.scores))} over {over}."
        )
        rest = [f"{opening} {listed(groups[key])}." for key, opening in openings.items() if groups[key]]
        paragraphs.append(" ".join([first, *rest]))
    reasons, broken = _left_out(study, params)
    why = [
        f"{_name(e)} is left out: {reasons[e.dataset, e.variant]}"
        for e in effects
        if (e.dataset, e.variant) in reasons
    ]
    expected = [effect for effect in effects if (effect.dataset, effect.variant) not in reasons]
    caveats = [*_capped(effects), *_outdated(study, effects, params), *_edited(effects), *_devices(effects)]
    return [*paragraphs, *broken, *why, *_collapsed(study, effects), *caveats, *_without_rows(expected)]


def _left_out(study: Study, params: Params) -> tuple[dict[tuple[str, str], str], list[str]]:
    """The reasons by data set and variant, and a sentence if not even the base can run."""
    try:
        return {(dataset, variant): why for dataset, variant, why in params.skipped(study)}, []
    except InputError as error:
        return {}, [f"The study cannot run as params.yaml now stands. {error}"]


def _name(effect: Effect) -> str:
    return f"{'the base' if effect.variant == BASE else f'“{effect.variant}”'} on {effect.data_title}"


def _shortened(names: list[str], more: str) -> list[str]:
    """If there are too many for a sentence, `more` ends the list with the number left out."""
    if len(names) <= _MOST_NAMED:
        return names
    return [*names[: _MOST_NAMED - 1], more.format(len(names) - _MOST_NAMED + 1)]


def _without_rows(effects: Sequence[Effect]) -> list[str]:
    if not any(effect.records for effect in effects):
        return ["This study has not been run, so it shows nothing yet."]
    started = {effect.dataset for effect in effects if effect.records}
    names = [_name(effect) for effect in effects if effect.dataset in started and not effect.records]
    names = _shortened(names, "{:,} more")
    graphs = list(dict.fromkeys(effect.data_title for effect in effects if effect.dataset not in started))
    parts = [f"{word} {listed(each)}" for word, each in (("of", names), ("on", graphs)) if each]
    return [f"There are no runs {', or '.join(parts)}."] if parts else []


def _method(study: Study, effects: Sequence[Effect]) -> list[str]:
    method = f"The base is {base_title(study)}."
    if units := listed(list(dict.fromkeys(effect.unit.name for effect in effects if effect.records))):
        method += f" Scores are {units}, as mean ± std."
    if count := sum(bool(effect.pairs) for effect in effects):
        method += (
            f" Differences are paired by {'split, each the mean of its seeds' if study.splits else 'seed'}. "
            f"p is Holm-corrected over this table's {counted(count, 'comparison')}, "
            "and the intervals are not."
        )
    if any(e.pairs and e.pairs.enough and e.pairs.difference.low is None for e in effects):
        method += " Where every pair differs alike there is no interval, and p is the sign test's."
    return [method, *one_seed([record for effect in effects for record in effect.records])]


def _best(study: Study, effects: Sequence[Effect]) -> list[str]:
    winners = []
    for base in (effect for effect in effects if effect.variant == BASE):
        trained = [e for e in effects if (e.dataset, e.unit) == (base.dataset, base.unit) and e.scores]
        if len(trained) > 1:
            winners.append(_name(max(trained, key=lambda effect: effect.mean("val") or 0)))
    return [f"The best by mean validation score: {listed(winners)}."] if winners else []


def _collapsed(study: Study, effects: Sequence[Effect]) -> list[str]:
    counts = [
        f"{series.collapsed} of {counted(len(series.scores), 'run')} of {_name(effect)}"
        for effect, series in zip(effects, series_of(study, effects, None), strict=True)
        if series.collapsed
    ]
    if not counts:
        return []
    counts = _shortened(counts, "runs of {:,} more variants")
    return [
        f"{listed(counts)} collapsed, to under half of what the model is known to score. No other run did. "
        "Collapsed runs are in the means, and widen the intervals."
    ]


def _capped(effects: Sequence[Effect]) -> list[str]:
    stopped = [(effect, count) for effect in effects if (count := runs.capped(effect.records))]
    if not stopped:
        return []
    caps = {effect.records[0].identity.experiment.settings.max_epochs for effect, _ in stopped}
    cap = f"The cap of {caps.pop():,} epochs" if len(caps) == 1 else "The cap on epochs"
    parts = [f"{count} of {counted(len(e.records), 'run')} of {_name(e)}" for e, count in stopped]
    if sum(count for _, count in stopped) == sum(len(effect.records) for effect in effects):
        parts = ["every run"]
    return [
        f"{cap}, not patience, stopped {listed(parts)}. Such runs may not have converged: they show what "
        "that much training gives, and a model that was still learning could score higher."
    ]


def _edited(effects: Sequence[Effect]) -> list[str]:
    names = [_name(effect) for effect in effects if runs.code_was_edited(effect.records)]
    return [f"Trained with edited code: {listed(names)}."] if names else []


def _devices(effects: Sequence[Effect]) -> list[str]:
    bases = {effect.dataset: effect for effect in effects if effect.variant == BASE}
    apart = [
        _name(effect)
        for effect in effects
        if effect.pairs and not runs.same_device(effect.records, bases[effect.dataset].records)
    ]
    notes = [f"Trained on another device than the base: {listed(apart)}."] if apart else []
    return notes + [set_aside(_name(e), e.unit, pool) for e in effects for pool in e.set_aside]


def _outdated(study: Study, effects: Sequence[Effect], params: Params) -> list[str]:
    changes, names = study.named_changes(), []
    for effect in (effect for effect in effects if effect.records):
        first, own = effect.records[0], _all_changes(study, changes[effect.variant])
        if study.splits:
            own["split"] = max(runs.split_of(first), 1)
        if not runs.is_current(first, params, own.pop("model"), own):
            names.append(_name(effect))
    return [f"Trained before the last edit to params.yaml: {listed(names)}."] if names else []


def _all_changes(study: Study, variants_own: Changes) -> Changes:
    return {"model": study.model, **study.changes, **variants_own}
