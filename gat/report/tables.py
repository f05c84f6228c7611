"""A paper's table, the table of everything else, and what the training command prints."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from gat.models import model_named
from gat.references.reference import PaperTable
from gat.report import runs, stats
from gat.report.classes import majority_warning
from gat.report.remarks import one_seed, recipes_effect, remarks, verdict_meaning, where_each_ran
from gat.report.series import Series
from gat.report.table import Table
from gat.report.wording import Unit, p_value, ran_on, score_name, title_of
from gat.settings import Experiment
from gat.store.record import Record

BASELINE = Experiment.model  # what a user's graphs and layers are compared with
_MAJORITY = "Always guessing the largest class"


def comparison(title: str, chosen: Sequence[Series], notes: Sequence[str] = ()) -> Table:
    about_rows = dict.fromkeys(remark for series in chosen for remark in remarks(series))
    sources = ran_on(record for series in chosen for record in series.records)
    rows, data = [series.shown() for series in chosen], [series.numbers() for series in chosen]
    return Table(title, rows, data, [*about_rows, *notes, *where_each_ran(chosen), *sources])


def paper_table(
    theirs: PaperTable, chosen: Sequence[Series], margin: float | None, others: Sequence[Series] = ()
) -> Table:
    """`others` are searched for the same models without the table's recipe."""
    has_verdicts = any(reported.std and reported.n for reported in theirs.scores.values())
    meaning = (
        verdict_meaning(margin)
        if has_verdicts
        else "A difference from the paper has no interval or verdict without its spread and number of runs."
    )
    over = "runs on random splits" if theirs.random_splits else "seeds"
    title = f"{theirs.title}: test {score_name(map(Unit.of, theirs.datasets))}, mean ± std over {over}"
    effects = [
        sentence
        for series, usual in itertools.product(chosen if theirs.recipe else [], others)
        if (usual.dataset, usual.model) == (series.dataset, series.model)
        and not (usual.recipe or usual.modified or series.modified)
        for sentence in recipes_effect(series, usual)
    ]
    records = [record for series in chosen for record in series.records]
    notes = [*effects, meaning, theirs.source, *theirs.notes, *one_seed(records)]
    if theirs.assumptions and any(model_named(series.model).assumed for series in chosen):
        notes.append(theirs.assumptions)
    counts_collapses = theirs.collapses or any(series.collapsed for series in chosen)
    if counts_collapses:
        notes.append(
            "A run has collapsed if it scores under half of its row's best run, or of the paper's mean. "
            "Collapsed runs are in the mean."
        )
    table = comparison(title, chosen, notes)
    if counts_collapses:
        for series, row, numbers in zip(chosen, table.rows, table.data, strict=True):
            row["Collapsed"] = f"{series.collapsed} of {len(series.scores)}" if series.scores else ""
            numbers["collapsed"] = series.collapsed
    if has_verdicts:
        return table
    plain = {"Difference [95% interval]": "Difference"}
    rows = [{plain.get(name, name): cell for name, cell in row.items()} for row in table.rows]
    return replace(table, rows=rows).without_empty("Verdict")


def quoted_rows(theirs: PaperTable) -> Table:
    rows = [
        {"Method (quoted)": method, **dict(zip(map(title_of, theirs.datasets), cells, strict=True))}
        for method, cells in theirs.quoted.items()
    ]
    return Table("Rows that the paper quotes from other work", rows)


def own_experiments(everything: Sequence[Series]) -> Table:
    """Experiments in no paper's table, each against the first baseline on its graph with its metric."""
    chosen = [series for series in everything if not series.table]
    warnings = [
        f"{series.long_title}: {warning}"
        for series in chosen
        if series.classes and (warning := majority_warning(series.classes, series.scores))
    ]
    table = comparison("Your own graphs and layers: test score, mean ± std over seeds", chosen, warnings)
    rows = []
    for series, row, numbers in zip(chosen, table.rows, table.data, strict=True):
        wanted = (series.dataset, BASELINE, series.unit)
        base = next((each for each in everything if (each.dataset, each.model, each.unit) == wanted), series)
        pairs = None if base is series else runs.paired(series.records, base.records)
        against = series.unit.interval(pairs.difference, pairs.n) if pairs else ""
        majority = series.classes.majority if series.classes else None
        rows.append(
            {
                **{name: row[name] for name in ("Model", "Data")},
                "Metric": series.unit.name,
                **{name: row[name] for name in ("Ours", "n")},
                _MAJORITY: "" if majority is None else series.unit.score(majority),
                f"Against {title_of(BASELINE)}, paired [95% interval]": against
                + (f", {stats.TOO_FEW}" if pairs and not pairs.enough else ""),
            }
        )
        numbers.update(metric=None if series.unit.metric == "auto" else series.unit.metric, majority=majority)
    return replace(table, rows=rows).without_empty(_MAJORITY)


def of_command(chosen: Sequence[Series], graph_metric: str, more_notes: Sequence[str] = ()) -> Table:
    """One experiment, or a user's layer followed by the baseline."""
    ours, *baseline = chosen
    unit = replace(ours.unit, metric=graph_metric) if ours.unit.metric == "auto" else ours.unit
    notes = list(more_notes)
    if baseline and (pairs := runs.paired(ours.records, baseline[0].records)):
        gap, p = pairs.difference, p_value(pairs.difference.p)
        if not pairs.enough:
            certainty = f"{stats.TOO_FEW} to tell"
        else:
            spread = "the same in every seed" if gap.low is None else "95% interval"
            certainty = f"{spread}, p {p if '<' in p else f'= {p}'}"
        notes.insert(
            0,
            f"{ours.model} minus {baseline[0].title}, seed by seed: "
            f"{unit.interval(gap, pairs.n)} ({certainty}).",
        )
    if any(series.allowed_gap and series.scores and not series.modified for series in chosen):
        notes.append(verdict_meaning(ours.margin))
    table = comparison(f"Test {unit.name}, mean ± std over seeds", chosen, notes)
    return table.without_empty(*table.rows[0])


def seed_by_seed(records: Sequence[Record], base: Sequence[Record]) -> stats.Difference | None:
    pairs = runs.paired(records, base)
    return pairs.difference if pairs else None
