"""The paper's two tables, the cross-check, and a table of everything else."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gat import paper
from gat.config.params import Params
from gat.report import stats
from gat.report.series import Series
from gat.report.table import Table
from gat.report.wording import Unit, ran_on, seed_count, title_of
from gat.runs.plan import crosscheck_rows_path
from gat.store.record import Record
from gat.store.rows import read_rows

ASSUMED = (
    "GCN-64 and MLP rest on assumptions: the paper gives only GCN-64's 64 ReLU units, so both follow Kipf "
    "and Welling's recipe (see models in params.yaml). The paper quotes its MLP row from earlier work."
)
PPI_CAVEATS = [
    "The authors released no PPI script, so three choices are ours: the training graphs are reshuffled every "
    "epoch, the weights with the best validation micro-F1 are tested, and there is a cap on epochs.",
    "PPI's features and labels depend on the gene alone, and 5,490 of its 5,524 test nodes are genes that "
    "also occur in training graphs. The test graphs are unseen, but nearly all of their genes are not.",
]


def verdict_meaning(margin: float | None) -> str:
    size = f"{margin:g} on a scale of 0 to 1" if margin else "the paper's own standard deviation"
    return (
        f"Verdict: reproduced if the 95% interval (Welch) of ours minus the paper's lies within ± {size}, "
        "above or below if it lies wholly outside, and otherwise inconclusive."
    )


def in_table2(series: Series) -> bool:
    return series.dataset in paper.CITATION_GRAPHS and ":" not in series.model


def in_table3(series: Series) -> bool:
    return series.dataset == "ppi" and ":" not in series.model


def comparison(title: str, chosen: Sequence[Series], notes: Sequence[str] = ()) -> Table:
    remarks = [remark for series in chosen for remark in series.remarks()]
    sources = ran_on(record for series in chosen for record in series.records)
    rows, data = [series.shown() for series in chosen], [series.numbers() for series in chosen]
    return Table(title, rows, data, [*remarks, *notes, *sources])


def table2(everything: Sequence[Series], margin: float | None) -> Table:
    chosen = list(filter(in_table2, everything))
    assumed = [ASSUMED] if any(series.model in ("gcn64", "mlp") for series in chosen) else []
    return comparison(
        "Table 2: test accuracy in %, mean ± std over seeds", chosen, [verdict_meaning(margin), *assumed]
    )


def table3(everything: Sequence[Series], margin: float | None) -> Table:
    chosen = list(filter(in_table3, everything))
    capped = [
        f"{title_of(series.model)} reached the cap of {cap} epochs in {count} of {len(series.records)} seeds."
        for series in chosen
        if series.records and (cap := series.records[0].identity.experiment.settings.max_epochs)
        if (count := sum(record.result.epochs == cap for record in series.records))
    ]
    notes = [verdict_meaning(margin), " ".join([PPI_CAVEATS[0], *capped]), PPI_CAVEATS[1]]
    return comparison("Table 3: test micro-F1 on PPI, mean ± std over seeds", chosen, notes)


def quoted_rows(number: int) -> Table:
    if number == 2:
        columns, quoted = [title_of(name) for name in paper.CITATION_GRAPHS], paper.QUOTED_TABLE_2
    else:
        columns, quoted = ["PPI"], paper.QUOTED_TABLE_3
    rows = [
        {"Method (quoted)": method, **dict(zip(columns, cells, strict=True))}
        for method, cells in quoted.items()
    ]
    return Table("Rows that the paper quotes from other work, not run here", rows)


def own_experiments(everything: Sequence[Series]) -> Table:
    """Users' graphs and layers, each against the first GAT experiment on the same graph."""
    chosen = [series for series in everything if not in_table2(series) and not in_table3(series)]
    table = comparison("Your own graphs and layers: test score, mean ± std over seeds", chosen)
    rows = []
    for series, row in zip(chosen, table.rows, strict=True):
        base = next(
            (each for each in everything if (each.dataset, each.model) == (series.dataset, "gat")), series
        )
        paired = None if base is series else seed_by_seed(series.records, base.records)
        against = Unit.of(series.dataset).interval(paired) if paired else ""
        rows.append(
            {
                **{name: row[name] for name in ("Model", "Data", "Ours", "n")},
                "Against GAT, paired [95% interval]": against,
            }
        )
    return replace(table, rows=rows)


def seed_by_seed(records: Sequence[Record], base: Sequence[Record]) -> stats.Difference | None:
    pairs = _same_seeds(records, base)
    ours, theirs = ([pair[side].result.test or 0.0 for pair in pairs] for side in (0, 1))
    return stats.paired_difference(ours, theirs) if len(pairs) > 1 else None


def _same_seeds(one: Sequence[Record], other: Sequence[Record]) -> list[tuple[Record, Record]]:
    by_seed = {record.result.seed: record for record in other if not record.result.error}
    return [
        (record, by_seed[record.result.seed])
        for record in one
        if not record.result.error and record.result.seed in by_seed
    ]


def crosscheck(everything: Sequence[Series], params: Params, reports: Path) -> Table:
    rows, data, used = [], [], []
    for dataset in paper.CITATION_GRAPHS:
        on_dgl = [row.record for row in read_rows(crosscheck_rows_path(reports, dataset))]
        default = next(
            (s.records for s in everything if s.records and on_dgl and _same_task(s.records[0], on_dgl[0])),
            [],
        )
        pairs, unit = _same_seeds(on_dgl, default), Unit.of(dataset)
        ours, theirs = ([pair[side].result.test or 0.0 for pair in pairs] for side in (0, 1))
        gaps = [abs(a - b) for a, b in zip(ours, theirs, strict=True)]
        same = sum(
            (a.result.test, a.result.best_epoch) == (b.result.test, b.result.best_epoch) for a, b in pairs
        )
        scores = [record.result.test for record in on_dgl if record.result.test is not None]
        rows.append(
            {
                "Data": title_of(dataset),
                "On DGL": unit.spread(scores),
                "n": seed_count(on_dgl, params.crosscheck_seeds),
                "Default backend, same seeds": unit.spread(theirs),
                "Same score and kept epoch": f"{same} of {len(pairs)}" if pairs else "",
                "Largest gap": unit.score(max(gaps)) if gaps else "",
            }
        )
        means = [statistics.fmean(values) if values else None for values in (scores, theirs)]
        data.append(
            {
                "dataset": dataset,
                "n": len(scores),
                "dgl_mean": means[0],
                "default_mean": means[1],
                "same": same,
                "largest_gap": max(gaps, default=None),
            }
        )
        used += on_dgl
    note = (
        "All backends draw the same weights and dropout masks, so a seed can differ between them only "
        "through rounding."
    )
    return Table("Cross-check: GAT on the dgl backend, test accuracy in %", rows, data, [note, *ran_on(used)])


def _same_task(one: Record, other: Record) -> bool:
    return (
        replace(one.identity, backend="", device="").key == replace(other.identity, backend="", device="").key
    )
