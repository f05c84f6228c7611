"""Bring whatever has finished from the store to reports/, without training."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.errors import InputError
from gat.families import family_of
from gat.runs.plan import Plan, plan_entry
from gat.runs.publish import merged, publish
from gat.store.entries import Store
from gat.store.paths import rows_path
from gat.store.rows import Row, read_rows

_BACKENDS_ON = {"cpu": ("numba", "torch", "dgl"), "cuda": ("torch", "dgl")}

log = logging.getLogger(__name__)


def collect_finished(params: Params, reports: Path, *, overwrite: bool = False) -> list[str]:
    """Add the seeds that reports/ lacks. Returns what only `overwrite` would have changed, in sentences."""
    store, load, notes = Store.at_home(), graph_loader(params), []
    # A report must not download a data set that nothing was trained on.
    known = {each.dataset for each in map(store.identity, store.all_keys()) if each} | set(params.paths)
    for entry in (*params.experiments.values(), *params.studies.values()):
        if not (datasets := tuple(filter(known.__contains__, entry.datasets))):
            continue
        try:
            plan = plan_entry(
                params, replace(entry, datasets=datasets), load, Execution(device="cpu"), check=False
            )
        except (InputError, ModuleNotFoundError) as error:  # a GPU container may lack LightGBM
            log.warning("%s is left as it is: %s", entry.name, error)
            continue
        published = read_rows(path := rows_path(reports, entry))
        found = _stored_rows(store, plan, params.backend, [] if overwrite else published)
        rows, replaced = (merged(published, found, entry, plan, each) for each in (overwrite, True))
        if kept := len(_contents(rows) - _contents(replaced)):
            count = "1 published row" if kept == 1 else f"{kept} published rows"
            notes.append(f"{entry.name}: kept {count} that the store or params.yaml would replace or drop.")
        if _contents(rows) != _contents(published):
            publish(reports, path, entry, plan, rows)
    return notes


def _contents(rows: Sequence[Row]) -> set[object]:
    return {row.content for row in rows}


def _stored_rows(store: Store, plan: Plan, chosen_backend: str, published: Sequence[Row]) -> list[Row]:
    """Return, for each device, the seeds of one backend: the published one, or else that with the most."""

    def rows_on(backend: str, device: str) -> list[Row]:
        rows = []
        for variant, job in plan:
            identity = replace(job.identity, device=device)
            identity = replace(identity, backend=backend) if family_of(identity.model).portable else identity
            store.adopt_checked(identity)
            records = store.get(identity.key, job.seeds).values()
            rows += [Row(replace(each, identity=identity), variant) for each in records if not each.misfiled]
        return rows

    in_use, rows = {(each.identity.backend, each.identity.device) for each, _ in published}, list[Row]()
    for device, backends in _BACKENDS_ON.items():
        allowed = [backend for backend in backends if chosen_backend in ("auto", backend)]
        usual = [backend for backend in allowed if (backend, device) in in_use]
        found = [rows_on(backend, device) for backend in usual or allowed]
        fullest = max([[], *found], key=len)
        rows += fullest
    return rows
