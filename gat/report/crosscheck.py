"""The same seeds on the dgl backend and on the default one."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from gat.config.params import Params
from gat.references.velickovic import TABLE_2
from gat.report import runs
from gat.report.series import Series
from gat.report.table import Table
from gat.report.wording import Unit, ran_on, score_name, seed_count, title_of
from gat.runs.plan import crosscheck_rows_path
from gat.store.record import Record
from gat.store.rows import read_rows


def crosscheck(everything: Sequence[Series], params: Params, reports: Path) -> Table:
    rows, data, used = [], [], []
    for dataset in TABLE_2.datasets:
        published = read_rows(crosscheck_rows_path(reports, dataset))
        on_dgl, *_ = runs.pools(row.record for row in published) or [[]]
        default = next(
            (s.records for s in everything if s.records and on_dgl and _same_task(s.records[0], on_dgl[0])),
            [],
        )
        pairs, unit = _same_seeds(on_dgl, default), Unit.of(dataset, records=on_dgl)
        ours, theirs = (runs.scores_of(pair[side] for pair in pairs) for side in (0, 1))
        gaps = [abs(a - b) for a, b in zip(ours, theirs, strict=True)]
        same = sum(
            (a.result.test, a.result.best_epoch) == (b.result.test, b.result.best_epoch) for a, b in pairs
        )
        scores = runs.scores_of(on_dgl)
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
        data.append(
            {
                "dataset": dataset,
                "n": len(scores),
                "dgl_mean": statistics.fmean(scores) if scores else None,
                "default_mean": statistics.fmean(theirs) if theirs else None,
                "same": same,
                "largest_gap": max(gaps, default=None),
            }
        )
        used += on_dgl
    note = (
        "A backend is one way to compute the model. All backends draw the same weights and dropout masks, "
        "so a seed can differ between them only through rounding."
    )
    name = score_name(Unit.of(record.identity.dataset, records=[record]) for record in used)
    return Table(f"Cross-check: GAT on the dgl backend, test {name}", rows, data, [note, *ran_on(used)])


def _same_seeds(one: Sequence[Record], other: Sequence[Record]) -> list[tuple[Record, Record]]:
    by_seed = {record.result.seed: record for record in other if not record.result.error}
    return [
        (record, by_seed[record.result.seed])
        for record in one
        if not record.result.error and record.result.seed in by_seed
    ]


def _same_task(one: Record, other: Record) -> bool:
    ours, theirs = one.identity, other.identity
    return (ours.fingerprint, ours.experiment) == (theirs.fingerprint, theirs.experiment)
