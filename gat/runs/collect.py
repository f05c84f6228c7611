"""Bring whatever has finished from the store to reports/, without training."""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.errors import InputError
from gat.runs import plan as plans
from gat.runs.job import Job
from gat.runs.plan import Plan
from gat.runs.publish import covers, publish_details, publish_rows
from gat.store.code import code_hash
from gat.store.entries import Store
from gat.store.record import Identity
from gat.store.rows import Row, read_rows
from gat.training.result import SeedResult

_BACKENDS_ON = {"cpu": ("numba", "torch", "dgl"), "cuda": ("torch", "dgl")}

log = logging.getLogger(__name__)


def collect_finished(params: Params, reports: Path, *, overwrite: bool = False) -> list[str]:
    """Add the seeds that reports/ lacks. Returns what was left alone, in sentences.

    Only with `overwrite` is a published row replaced by the store's, or dropped as no longer asked for.
    """
    collector = _Collector(params, reports, overwrite)
    load, execution = graph_loader(params), Execution(device="cpu")
    # A report must not download a data set that nothing was trained on.
    known = {each.dataset for group in collector.entries.values() for each in group} | set(params.paths)
    for name, request in params.experiments.items():
        if request.dataset in known:
            plan = functools.partial(plans.plan_experiment, params, name, load, execution)
            collector.refresh(name, plans.experiment_rows_path(reports, name), plan)
    for name, study in params.studies.items():
        if datasets := tuple(dataset for dataset in study.datasets if dataset in known):
            plan = functools.partial(
                plans.plan_study, params, replace(study, datasets=datasets), load, execution
            )
            collector.refresh(name, plans.study_rows_path(reports, name), plan)
    return collector.left_alone


class _Collector:
    def __init__(self, params: Params, reports: Path, overwrite: bool) -> None:
        self.backend, self.reports, self.overwrite = params.backend, reports, overwrite
        self.store, self.code = Store.at_home(), code_hash()
        self.entries = self.store.by_experiment()
        self.left_alone: list[str] = []

    def refresh(self, name: str, path: Path, make_plan: Callable[[], Plan]) -> None:
        try:
            plan = make_plan()
        except InputError as error:
            log.warning("%s is left as it is: %s", name, error)
            return
        published = read_rows(path)
        stored = self._stored(plan, published)
        replaced = _replaced(published, stored, plan)
        rows = replaced if self.overwrite else _added(published, stored)
        if spared := {row.content for row in rows} - {row.content for row in replaced}:
            count = "1 published row" if len(spared) == 1 else f"{len(spared)} published rows"
            self.left_alone.append(
                f"{name}: kept {count} that the store or params.yaml would replace or drop."
            )
        if {row.content for row in rows} == {row.content for row in published}:
            return
        # A published row that the store repeats gains the store's curves, and keeps its own provenance.
        curves = {row.content: row.record.result for row in stored}
        rows = [_with_details(row, curves.get(row.content)) for row in rows]
        publish_rows(self.reports, path, rows)
        if not plan[0][0]:
            same_seeds = covers(rows, published) or not self.overwrite
            publish_details(self.reports, name, plan[0][1], rows, same_seeds=same_seeds)

    def _stored(self, plan: Plan, published: Sequence[Row]) -> list[Row]:
        """On each device, the seeds of one backend: the published one, or else the one with the most."""
        rows: list[Row] = []
        in_use = {(r.identity.backend, r.identity.device) for r, _ in published}
        for device, backends in _BACKENDS_ON.items():
            found = {
                backend: [row for variant, job in plan for row in self._seeds(variant, job, backend, device)]
                for backend in backends
                if self.backend in ("auto", backend)
            }
            usual = [backend for backend in found if (backend, device) in in_use and not self.overwrite]
            if found:
                rows += found[max(usual or found, key=lambda backend: len(found[backend]))]
        return rows

    def _seeds(self, variant: str, job: Job, backend: str, device: str) -> list[Row]:
        own = job.identity
        key = self._current(
            replace(own, backend=own.backend if own.layer_source else backend, device=device)
        ).key
        return [
            Row(replace(record, identity=replace(record.identity, dataset=own.dataset)), variant)
            for record in self.store.get(key, job.seeds).values()
        ]

    def _current(self, asked: Identity) -> Identity:
        """The entry that today's code last used for this experiment."""
        notes = {
            path.stat().st_mtime_ns: entry
            for entry in self.entries.get(asked.whatever_code.key, [])
            if (path := self.store.agreement_path(entry.key, self.code + asked.layer_source)).exists()
        }
        return notes[max(notes)] if notes else asked


def _with_details(row: Row, stored: SeedResult | None) -> Row:
    if stored is None:
        return row
    return row._replace(record=replace(row.record, result=replace(stored, seconds=row.record.result.seconds)))


def _added(published: Sequence[Row], stored: Sequence[Row]) -> list[Row]:
    """The published rows, and the stored seeds of the same experiments that they lack."""
    kinds = {row.cell: _kind(row) for row in published}
    rows = {row.place: row for row in published}
    for row in stored:
        # Outside a study, the whole file is one cell, even if its entry now names another data set.
        belongs = kinds[row.cell] == _kind(row) if row.cell in kinds else bool(row.variant) or not published
        before = rows.get(row.place)
        if belongs and (before is None or (row.record.settled and not before.record.settled)):
            rows[row.place] = row
    return _in_order(list(rows.values()))


def _replaced(published: Sequence[Row], stored: Sequence[Row], plan: Plan) -> list[Row]:
    """The stored seeds, and those of the published that are still asked for or have no successor."""
    asked = {(job.identity.dataset, variant): job for variant, job in plan}
    splits = {job.identity.settings.get("split") for _, job in plan}
    kinds = {row.cell: _kind(row) for row in stored}
    backends = {(row.cell, row.record.identity.device): row.record.identity.backend for row in stored}

    def stays(row: Row) -> bool:
        identity, job = row.record.identity, asked.get(row.cell)
        if job is None:  # a variant that is gone, or a data set that this plan does not cover
            return not stored or bool(row.variant and identity.dataset not in dict(asked.keys()))
        return (
            row.record.result.seed in job.seeds
            and (not row.variant or identity.settings.get("split") in splits)
            and kinds.get(row.cell, _kind(row)) == _kind(row)
            and backends.get((row.cell, identity.device), identity.backend) == identity.backend
        )

    rows = {row.place: row for row in published if stays(row)}
    rows |= {row.place: row for row in stored if row.record.settled or row.place not in rows}
    return _in_order(list(rows.values()))


def _kind(row: Row) -> str:
    """Equal for the rows that one cell of a table may hold: of any device, and in a study of any split."""
    identity = row.record.identity.whatever_machine
    settings = {
        name: value for name, value in identity.settings.items() if name != "split" or not row.variant
    }
    return replace(identity, settings=settings).key


def _in_order(rows: Sequence[Row]) -> list[Row]:
    """Experiments as they first appear, and within each by seed."""
    first = {place: number for number, place in enumerate(dict.fromkeys(row.place[:2] for row in rows))}
    return sorted(rows, key=lambda row: (first[row.place[:2]], row.record.result.seed))
