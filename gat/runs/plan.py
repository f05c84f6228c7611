"""The jobs that params.yaml asks for."""

import logging
from collections import defaultdict
from dataclasses import replace

from gat.config.entries import Entry
from gat.config.execution import Execution
from gat.config.graphs import Loader
from gat.config.params import Params
from gat.data.resplit import nth_split
from gat.errors import InputError, at
from gat.runs.job import Job, Outcome, make_job
from gat.store.rows import Row

Plan = list[tuple[str, Job]]  # each job with its variant's name, which is empty outside a study

log = logging.getLogger(__name__)


def plan_entry(
    params: Params,
    entry: Entry,
    load: Loader,
    execution: Execution,
    backend: str | None = None,
    check: bool = True,
) -> Plan:
    """Return an entry's jobs. With `check`, a user's class is tried on each graph and variant."""
    skipped, plan = {(dataset, variant) for dataset, variant, _ in params.skipped(entry)}, []
    for dataset, variant, model, changes, strict in entry.cells():
        if (dataset, variant) in skipped:
            continue
        graph, number = load(dataset), entry.split_numbers.index(changes["split"]) + 1 if entry.splits else 1
        if entry.splits and not entry.listed_splits:
            changes["split"] = nth_split(graph, number)
        seeds = range(first := entry.first_seed(number), first + entry.seeds_of(variant))
        asked, checks = (params, graph, model, changes, seeds, execution), check and number == 1
        with at(variant or f"experiments.{entry.name}"):
            job = make_job(*asked, backend=backend, strict=strict, check=checks)
        tags = {"study": entry.name, "variant": variant} if variant else {}
        plan.append((variant, replace(job, tags=tags)))
    return plan


def announce(params: Params, study: Entry, plan: Plan) -> None:
    for dataset, variant, reason in params.skipped(study):
        log.warning("Leaving out %r on %s: %s", variant, dataset, reason)
    runs = {(job.identity.key, seed) for _, job in plan for seed in job.seeds}
    log.info("The study %s has %s runs.", study.name, f"{len(runs):,}")


def refuse_idle_parts(params: Params, study: Entry) -> None:
    """Raise if a study from the command line has a variant that cannot run, or a key without effect."""
    for _, variant, reason in params.skipped(study):
        raise InputError(f"{variant}: {reason}")
    for key in (key for key, values in study.grid.items() if len(values) > 1):
        outcomes = defaultdict(set)  # the experiments along this key, for each choice of the other keys
        for dataset, _, model, changes, _ in (cell for cell in study.cells() if not cell.strict):
            others = repr({"dataset": dataset, "model": model, **changes, key: None})
            outcomes[others].add(params.experiment(dataset, model, changes, inductive=True, strict=False))
        if all(len(experiments) == 1 for experiments in outcomes.values()):
            raise InputError(f"{key} has no effect anywhere in the grid.")


def rows_of(plan: Plan, outcomes: list[Outcome]) -> list[Row]:
    return [
        Row(record, variant)
        for (variant, _), outcome in zip(plan, outcomes, strict=True)
        for record in outcome.records
    ]
