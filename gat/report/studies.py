"""A study's page: each variant against the base, pair by pair."""

from collections.abc import Sequence
from pathlib import Path

from gat.analysis import stats
from gat.analysis.standings import best_by_validation
from gat.config.entries import BASE, Entry, describe
from gat.config.params import Params
from gat.errors import InputError
from gat.report import figures
from gat.report.guessing import guessing_table
from gat.report.notes import caveat_notes, rule
from gat.report.page import Page, Picture
from gat.report.sample import Contrast, Sample, contrast_numbers, contrasts
from gat.report.table import Table
from gat.report.wording import counted, listed, ran_on, title_of

OTHER_METRIC, IS_BASE = "another metric", "same as base"
_PREPOSITIONS = {stats.AHEAD: " of", stats.BEHIND: "", stats.SAME: " as"}  # before what they are set against
_PREPOSITIONS |= dict.fromkeys((stats.NOT_SETTLED, *stats.TOO_FEW.values()), " against")


def study_page(study: Entry, samples: Sequence[Sample], params: Params) -> Page:
    bases = {sample.dataset: sample for sample in samples if sample.name == BASE}
    rival, family, obstacles = "the step before" if study.stepwise else "the base", [], []
    for place, each in enumerate(samples):
        other = samples[place - 1] if study.stepwise and each.name != BASE else bases[each.dataset]
        obstacles.append(_not_compared(each, other))
        family.append((each, each if obstacles[-1] else other))
    against = contrasts(family, params.tie_margin)
    compared = [each for each in against if each]
    try:
        left_out, notes = {(dataset, name): why for dataset, name, why in params.skipped(study)}, []
    except InputError as error:
        left_out, notes = {}, [f"The study cannot run as params.yaml now stands. {error}"]

    rows, data, changes = [], [], study.named_changes()
    for sample, contrast, obstacle in zip(samples, against, obstacles, strict=True):
        unit, reason = sample.unit, left_out.get((sample.dataset, sample.name))
        means = {name: sample.mean(name) for name in ("val", "parameters", "epochs")}
        verdict = contrast.verdict if contrast else obstacle
        rows.append(
            {
                "Data": sample.data_title,
                "Variant": sample.name,
                "Changes": describe(changes[sample.name]) if sample.name in study.variants else "",
                "Test": unit.spread(sample.scores),
                # Rows from before the edit that rules a variant out are still shown, as outdated.
                "n": "left out" if reason and not sample.records else sample.count,
                "Difference [95% interval]": contrast.interval if contrast else "",
                "Verdict": contrast.outcome if contrast else obstacle,
                "Ahead in": f"{contrast.wins} of {contrast.n}" if contrast else "",
                "Caveats": sample.flags,
                "Validation": "" if means["val"] is None else unit.score(means["val"]),
                "Parameters": f"{means['parameters']:,.0f}" if means["parameters"] else "",
                "Epochs": f"{means['epochs']:,.0f}" if means["epochs"] else "",
            }
        )
        names = {"dataset": sample.dataset, "variant": sample.name}
        ends = {"verdict": verdict or None, "left_out": reason}
        data.append(names | sample.numbers() | contrast_numbers(contrast) | means | ends)
        notes += [f"{sample.long_title} is left out: {reason}"] if reason else []

    notes += caveat_notes(samples)
    if apart := [each.ours.long_title for each in compared if not each.same_device]:
        notes.append(f"Trained on another device than {rival}: {listed(apart)}.")
    records = {(r.identity.key, r.result.seed): r for sample in samples for r in sample.records}.values()
    missing = [s.long_title for s in samples if not s.records and (s.dataset, s.name) not in left_out]
    if records and missing:
        notes.append(f"There are no runs of {listed(missing, 12)}.")

    base = " with ".join(filter(None, [title_of(study.model), describe(study.changes)]))
    scores = "" if len(bases) > 1 else f" ({samples[0].unit.spread(samples[0].scores)})"
    answer = _answer(rival if study.stepwise else base + scores, compared, names_data=len(bases) > 1)
    answer = answer if records else "This study has not been run."
    notes += [*_best(samples), f"The base is {base}. {_method(rival, samples, compared, params.tie_margin)}"]
    table = Table(study.title or study.name, rows, data, notes, lead=[answer], origin=ran_on(records))
    stem, bars = f"studies/{study.name}", [_bar(each, params.tie_margin) for each in compared]
    # The first is an output of the study's stage, so it is drawn even without a difference.
    pictures = {"Paired differences": Picture(stem, figures.draw_bars, (bars, f"minus {rival}, in points"))}
    if curve := figures.grid_picture(f"{stem}-grid", study, samples):
        pictures["The score along the grid"] = curve
    if any(record.result.curves for record in records):
        pictures["Learning curves"] = figures.curves_picture(f"{stem}-curves", samples)
    more: list[str | Table] = [
        *filter(None, [guessing_table(samples, params.tie_margin)]),
        *(f"![{caption}]({Path(each.stem).name}.png)" for caption, each in pictures.items() if each.data[0]),
    ]
    table = table.traced_to(family).without_empty("Changes", "Caveats", "Parameters", "Epochs")
    return Page(stem, table, more, list(pictures.values()), answer)


def _bar(pair: Contrast, tie_margin: float) -> figures.Bar:
    ends = pair.difference[1:3] if pair.has_verdict else (None, None)
    return figures.Bar(
        pair.ours.data_title, pair.ours.name, pair.verdict, pair.difference.mean, *ends, tie_margin
    )


def _answer(rival: str, compared: Sequence[Contrast], names_data: bool) -> str:
    """The variants by verdict, with the largest gaps first."""
    sentences = list[str]()
    for verdict, preposition in _PREPOSITIONS.items():
        found = sorted((e for e in compared if e.verdict == verdict), key=lambda e: -abs(e.difference.mean))
        gaps = [(each.ours, each.ours.unit.signed(each.difference.mean)) for each in found]
        names = [f"{each.long_title if names_data else each.title} ({gap})" for each, gap in gaps]
        named = verdict in (stats.AHEAD, stats.BEHIND) or len(compared) <= 3
        if found:
            label = verdict.capitalize() + ("" if sentences else f"{preposition} {rival}")
            sentences.append(f"{label}: {listed(names, 3) if named else f'{len(names)} of {len(compared)}'}.")
    return " ".join(sentences) or "No variant has been compared."


def _not_compared(sample: Sample, base: Sample) -> str:
    if sample is base or not (sample.records and base.records):
        return ""
    if sample.unit != base.unit:
        return OTHER_METRIC
    ours, theirs = ({record.identity.key for record in each.records} for each in (sample, base))
    return IS_BASE if ours == theirs else ""


def _best(samples: Sequence[Sample]) -> list[str]:
    winners = []
    for base in (sample for sample in samples if sample.name == BASE):
        trained = [s for s in samples if (s.dataset, s.unit) == (base.dataset, base.unit) and s.scores]
        if len(trained) > 1:
            winners.append(trained[best_by_validation([each.finished for each in trained])].long_title)
    return [f"The best by mean validation score: {listed(winners)}."] if winners else []


def _method(rival: str, samples: Sequence[Sample], compared: Sequence[Contrast], tie_margin: float) -> str:
    units = listed(list(dict.fromkeys(sample.unit.name for sample in samples if sample.records)))
    method = f"Scores are {units or 'of the test nodes'}, as mean ± std."
    if compared:
        pair = "split, each the mean of its seeds" if samples[0].by_split else "seed"
        family = f"this table's {counted(len(compared), 'difference')}"
        method += f" Differences from {rival} are paired by {pair}. {rule(tie_margin, family)}"
    return method
