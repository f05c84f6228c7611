"""Write finished seeds to reports/: their rows, their curves and the metrics that DVC shows."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gat.data.public import public_dataset
from gat.files import write_text
from gat.runs.job import Job, Outcome
from gat.runs.plan import Plan, classes_path, curves_path, rows_of
from gat.store.curves import seeds_in_mean_curve, with_whole_curve, write_mean_curve, write_whole_curve
from gat.store.record import Identity
from gat.store.rows import Row, leading, read_rows, write_rows
from gat.training.classes import ClassResults


def is_slow(identity: Identity) -> bool:
    public = public_dataset(identity.dataset, identity.fingerprint)
    return bool(public and public.slow)


def with_other_devices(rows: Sequence[Row], published: Sequence[Row], plan: Plan) -> list[Row]:
    """`rows`, then those published on another kind of device, for their experiments and the plan's seeds."""
    seeds = {variant: job.seeds for variant, job in plan}
    devices = {row.place_anywhere[:2]: row.record.identity.device for row in rows}

    def stays(row: Row) -> bool:
        device, seed = row.record.identity.device, row.record.result.seed
        return devices.get(row.place_anywhere[:2], device) != device and seed in seeds[row.variant]

    return [*rows, *filter(stays, published)]


def publish_plan(reports: Path, path: Path, plan: Plan, outcomes: list[Outcome], experiment: str) -> None:
    """What a stage writes: the seeds that it was asked for. `experiment` is the name of one, or empty."""
    published = read_rows(path)
    rows = with_other_devices(rows_of(plan, outcomes), published, plan)
    publish_rows(reports, path, rows)
    if experiment:
        publish_details(reports, experiment, outcomes[0].job, rows, same_seeds=covers(rows, published))


def publish_rows(reports: Path, path: Path, rows: Sequence[Row]) -> None:
    """A slow seed's whole curve goes with its row, since nobody will train it again just for that."""
    write_rows(path, rows)
    write_metrics(reports, path, rows)
    for record in (row.record for row in rows if is_slow(row.record.identity)):
        if record.result.curves:
            write_whole_curve(reports, record)


def metrics_path(reports: Path, rows_path: Path) -> Path:
    return reports / "metrics" / rows_path.relative_to(reports).with_suffix(".json")


def write_metrics(reports: Path, rows_path: Path, rows: Sequence[Row]) -> None:
    """Under the stage's own name, so that each is a column of its own in `dvc exp show`."""
    scores = defaultdict(list)
    for record, variant in leading(rows):
        if record.result.test is not None:
            scores[f"{record.identity.dataset} {variant}" if variant else ""].append(record.result.test)
    found: dict[str, Any] = {cell: round(statistics.fmean(each), 6) for cell, each in scores.items() if cell}
    if not found:
        own = scores[""]
        found = {"mean": round(statistics.fmean(own), 6)} if own else {}
        found |= {"std": round(statistics.stdev(own), 6)} if len(own) > 1 else {}
        found["n"] = len(own)
    name = "-".join(rows_path.relative_to(reports / "seeds").with_suffix("").parts)
    write_text(metrics_path(reports, rows_path), json.dumps({name: found}, indent=2) + "\n")


def publish_details(reports: Path, name: str, job: Job, rows: Sequence[Row], *, same_seeds: bool) -> None:
    """An experiment's mean curve, and for a user's graph its classes.

    With `same_seeds`, the files that are there belong to some of `rows`, and never give way to fewer seeds.
    """
    records = [each if each.result.curves else with_whole_curve(reports, each) for each, _ in leading(rows)]
    path = curves_path(reports, name)
    if not same_seeds or sum(bool(each.result.curves) for each in records) >= seeds_in_mean_curve(path):
        write_mean_curve(path, records)
    if not public_dataset(job.graph.name, job.graph.fingerprint):
        path, settings = classes_path(reports, name), job.identity.experiment.settings
        classes = ClassResults.of(job.graph, settings, [record.result for record in records])
        before = ClassResults.read(path) if same_seeds else None
        if not before or classes.seeds > before.seeds:
            classes.write(path)


def covers(rows: Sequence[Row], published: Sequence[Row]) -> bool:
    """Whether all the seeds that a table showed are still among those that it shows."""
    before, now = ({row.content for row in leading(each)} for each in (published, rows))
    return bool(before) and before <= now
