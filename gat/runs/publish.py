"""Copy whatever has finished from the store to reports/seeds/, without training."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.runs import plan as plans
from gat.runs.plan import Plan
from gat.store.entries import Store
from gat.store.rows import Row, read_rows, write_curves, write_rows

_WAYS_TO_RUN = (("numba", "cpu"), ("torch", "cuda"), ("torch", "cpu"), ("dgl", "cpu"), ("dgl", "cuda"))


def publish_finished(params: Params, reports: Path) -> None:
    store, load, execution = Store.at_home(), graph_loader(params), Execution(device="cpu")
    # A report must not download a data set that nothing was trained on.
    known = {identity.dataset for identity in map(store.identity, store.all_keys()) if identity} | set(
        params.paths
    )

    for name, request in params.experiments.items():
        if request.dataset in known:
            path = plans.experiment_rows_path(reports, name)
            if rows := _refresh(
                path, plans.plan_experiment(params, name, load, execution), store, params.backend
            ):
                write_curves(plans.curves_path(reports, name), [row.record for row in rows])
    for name, study in params.studies.items():
        if datasets := tuple(dataset for dataset in study.datasets if dataset in known):
            plan = plans.plan_study(params, replace(study, datasets=datasets), load, execution)
            _refresh(plans.study_rows_path(reports, name), plan, store, params.backend)


def _refresh(path: Path, plan: Plan, store: Store, backend: str) -> list[Row]:
    """Take the backend and device with the most seeds. Returns the rows if the file changed."""
    published = read_rows(path)
    ways = [way for way in _WAYS_TO_RUN if backend in ("auto", way[0])]
    found = max(
        (_finished(plan, *way, store, published) for way in ways),
        key=lambda rows: (len(rows), len({_place(row) for row in rows} & set(map(_place, published)))),
    )
    renewed = {(row.record.identity.dataset, row.variant) for row in found}
    rows = found + [row for row in published if (row.record.identity.dataset, row.variant) not in renewed]
    if _outcomes(rows) == _outcomes(published):
        return []
    write_rows(path, rows)
    return rows


def _finished(plan: Plan, backend: str, device: str, store: Store, published: Sequence[Row]) -> list[Row]:
    earlier = {_place(row): row.record for row in published}
    rows = []
    for variant, job in plan:
        key = replace(
            job.identity, backend="dgl" if job.identity.layer_source else backend, device=device
        ).key
        stored = store.get(key, job.seeds)
        for seed in job.seeds:
            records = [record for record in (stored.get(seed), earlier.get((key, seed))) if record]
            if records:
                record = max(records, key=lambda each: each.settled)
                rows.append(
                    Row(replace(record, identity=replace(record.identity, dataset=job.graph.name)), variant)
                )
    return rows


def _place(row: Row) -> tuple[str, int]:
    return row.record.identity.key, row.record.result.seed


def _outcomes(rows: Sequence[Row]) -> set[tuple[object, ...]]:
    return {(row.variant, *_place(row), row.record.result.outcome) for row in rows}
