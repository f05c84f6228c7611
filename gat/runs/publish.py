"""Write finished seeds to reports/: their rows, their curves and the metrics that DVC shows."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gat.analysis.summary import summarise
from gat.config.entries import Entry
from gat.data.public import public_dataset
from gat.files import write_text
from gat.runs.job import Job
from gat.runs.plan import Plan
from gat.store.curves import seeds_in_mean_curve, with_whole_curve, write_mean_curve, write_whole_curve
from gat.store.paths import classes_path, curves_path, experiment_rows_path, metrics_path
from gat.store.record import Identity
from gat.store.rows import Row, of_main_device, read_rows, write_rows
from gat.training.classes import ClassResults


def is_slow(identity: Identity) -> bool:
    """Whether its data set takes hours to train on a CPU."""
    public = public_dataset(identity.dataset, identity.fingerprint)
    return bool(public and public.slow)


def publish(reports: Path, path: Path, entry: Entry, plan: Plan, rows: Sequence[Row]) -> None:
    """Write `rows` to `path`, with their metrics and curves."""
    before, now = ({row.content for row in of_main_device(each)} for each in (read_rows(path), rows))
    write_rows(path, rows)
    write_text(metrics_path(reports, path), metrics_text(reports, path, rows))
    for record, _ in rows:
        if record.result.curves and is_slow(record.identity):  # nobody will train it again for its curve
            write_whole_curve(reports, record)
    if path == experiment_rows_path(reports, entry.name):
        _publish_details(reports, entry.name, plan[0][1], rows, same_seeds=bool(before) and before <= now)


def merged(
    published: Sequence[Row], found: Sequence[Row], entry: Entry, plan: Plan, overwrite: bool
) -> list[Row]:
    """The published rows, joined by those of `found` that belong to the same experiments.

    Only with `overwrite` does a found row replace a published one, and do rows go that nothing asks for.
    """
    kept = list(filter(_still_wanted(found, entry, plan), published)) if overwrite else published
    pools, rows = {row.cell: _pool_key(row) for row in kept}, {row.place: row for row in kept}
    for row in found:
        # Outside a study, the whole file is one cell, even if its entry now names another data set.
        belongs = pools[row.cell] == _pool_key(row) if row.cell in pools else bool(row.variant) or not kept
        old = rows.get(row.place)
        if not belongs:
            continue
        if old is None or (row.record.is_final and (overwrite or not old.record.is_final)):
            rows[row.place] = row
        elif old.content == row.content:  # it gains its curves, and keeps its time and provenance
            result = replace(row.record.result, seconds=old.record.result.seconds)
            rows[row.place] = old._replace(record=replace(old.record, result=result))
    order = list(dict.fromkeys(row.place[:2] for row in ([*found, *kept] if overwrite else [*kept, *found])))
    return sorted(rows.values(), key=lambda row: (order.index(row.place[:2]), row.record.result.seed))


def _still_wanted(found: Sequence[Row], entry: Entry, plan: Plan) -> Callable[[Row], bool]:
    """Whether a published row is asked for, and no found row of other settings or code succeeds it."""
    asked = {(job.identity.dataset, variant) for variant, job in plan}
    unplanned = set(entry.datasets) - {dataset for dataset, _ in asked}
    runs = {(*_cell_and_split(job.identity, variant), seed) for variant, job in plan for seed in job.seeds}
    pools = {row.cell: _pool_key(row) for row in found}
    backends = {(row.cell, row.record.identity.device): row.record.identity.backend for row in found}

    def wanted(row: Row) -> bool:
        identity = row.record.identity
        if row.cell not in asked:
            return not found or identity.dataset in unplanned
        return (
            (*_cell_and_split(identity, row.variant), row.record.result.seed) in runs
            and pools.get(row.cell, _pool_key(row)) == _pool_key(row)
            and backends.get((row.cell, identity.device), identity.backend) == identity.backend
        )

    return wanted


def _cell_and_split(identity: Identity, variant: str) -> tuple[object, ...]:
    return identity.dataset, variant, variant and identity.settings.get("split")


def _pool_key(row: Row) -> str:
    """A key that is equal for rows that may share a table's cell: any device, and in a study any split."""
    identity = row.record.identity.without_machine
    settings = {
        name: value for name, value in identity.settings.items() if name != "split" or not row.variant
    }
    return replace(identity, settings=settings).key


def metrics_text(reports: Path, rows_path: Path, rows: Sequence[Row]) -> str:
    """Return the JSON for `dvc metrics`. Its key names the stage, so `dvc exp show` keeps stages apart."""
    scores = defaultdict(list)
    for record, variant in of_main_device(rows):
        if record.result.test is not None:
            scores[f"{record.identity.dataset} {variant}" if variant else ""].append(record.result.test)
    found: dict[str, Any] = {cell: round(statistics.fmean(each), 6) for cell, each in scores.items() if cell}
    if not found:
        n, mean, std = summarise(scores[""])
        found = {
            name: round(each, 6)
            for name, each in (("mean", mean), ("std", std), ("n", n))
            if each is not None
        }
    name = "-".join(rows_path.relative_to(reports / "seeds").with_suffix("").parts)
    return json.dumps({name: found}, indent=2) + "\n"


def _publish_details(reports: Path, name: str, job: Job, rows: Sequence[Row], *, same_seeds: bool) -> None:
    """Write an experiment's mean curve, and for a user's graph the scores of its classes.

    With `same_seeds`, the existing files describe some of `rows`, and stay unless the new ones have more.
    """
    records = [
        each if each.result.curves else with_whole_curve(reports, each) for each, _ in of_main_device(rows)
    ]
    path = curves_path(reports, name)
    if not same_seeds or sum(bool(each.result.curves) for each in records) >= seeds_in_mean_curve(path):
        write_mean_curve(path, records)
    if not public_dataset(job.graph.name, job.graph.fingerprint):
        path, settings = classes_path(reports, name), job.identity.experiment.settings
        classes = ClassResults.of(job.graph, settings, [record.result for record in records])
        before = ClassResults.read(path) if same_seeds else None
        if not before or classes.seeds > before.seeds:
            classes.write(path)
