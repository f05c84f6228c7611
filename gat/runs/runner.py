"""Train the seeds that the store lacks, and return all that were asked for."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from gat.config.execution import Execution
from gat.errors import InputError
from gat.families import family_of
from gat.files import WriteError
from gat.launch import gpus, local, provenance, resources, slurm
from gat.launch.progress import ProgressBar
from gat.launch.task import EpochDone, Event, Finished, Task
from gat.runs.cache import invalidate_changed_classes, stored_seeds
from gat.runs.job import Job, Outcome
from gat.store.code import checked_versions
from gat.store.entries import Store, read_checkpoint
from gat.store.record import Identity, Record
from gat.store.saved_model import SavedModel
from gat.tracking.tracker import Tracker

MAX_STACK = 100

# resume: use stored seeds. try: also imported trials, which have no test score.
# fresh: train again and replace them. check: train again and keep nothing.
Mode = Literal["resume", "try", "fresh", "check"]

log = logging.getLogger(__name__)


def run_jobs(
    jobs: Sequence[Job],
    execution: Execution,
    mode: Mode = "resume",
    *,
    verbose: bool = False,
    save_models: bool = False,
    searching: bool = False,
) -> list[Outcome]:
    """Return an outcome for each job.

    With `searching`, the jobs are trials of a hyperparameter search: one may fail alone, and no test score
    is shown.
    """
    store, workers = Store.at_home(), count_workers(jobs, execution)
    codes = {code: code.hash() for code in {job.identity.training_code for job in jobs}}
    if not checked_versions().issuperset(codes.values()):
        log.warning("gat-bench's code has been edited, so its seeds are kept apart and marked as modified.")
    require_saving([job.identity.model for job in jobs if save_models])
    wanted: dict[str, Job] = {}
    for job in jobs:  # a study's variant may equal its base
        seeds = {*job.seeds, *wanted.get(job.identity.key, job).seeds}
        wanted[job.identity.key] = Job(job.graph, job.identity, tuple(sorted(seeds)))
    if mode != "check":
        replaying = min(workers.values()) if execution.launcher == "local" else 1
        invalidate_changed_classes(store, wanted.values(), replaying)
    records = {
        key: stored_seeds(store, job, save_models, untested=mode == "try")
        if mode in ("resume", "try")
        else {}
        for key, job in wanted.items()
    }
    if stored := sum(map(len, records.values())):
        log.info("%d of %d seeds are in the store.", stored, sum(len(job.seeds) for job in wanted.values()))

    commit = provenance.commit()
    end_states = store.end_states() if mode == "resume" and not searching else {}
    tasks = [
        Task(
            job.identity,
            stack,
            store=None if mode == "check" else store,
            commit=commit,
            threads=execution.threads,
            checkpoint_seconds=execution.checkpoint_seconds,
            save_models=save_models,
            every_epoch=verbose,
            code=codes[job.identity.training_code],
            end_states=starts,
            searching=searching,
            fast_path=takes_fast_path(job.identity, execution),
        )
        for key, job in wanted.items()
        for stack, starts in _stacks_to_train(job, records[key], store, end_states, workers.get("cuda", 1))
    ]
    if execution.launcher == "local":  # stored seeds need no GPU, wherever they were trained
        gpus.require({task.identity.backend for task in tasks if task.identity.device == "cuda"})
    if tasks and mode != "check":
        store.check_writable()
        for task in tasks:
            store.make_room(task.identity.key, task.seeds)
            for seed in task.seeds if mode == "fresh" else ():  # a halved stack has several
                store.drop_checkpoint(task.identity.key, [seed])

    tracking = execution.tracking if tasks and mode != "check" else "off"  # importing MLflow takes seconds
    tracker = Tracker(store, enabled=tracking != "off", brief=tracking == "brief")
    for job in reversed(jobs):  # of a base and a variant that equals it, the base gives the name
        tracker.tags[job.identity.key] = {"metric": job.metric.name, **job.tags}
    for record in (record for by_seed in records.values() for record in by_seed.values()):
        if not record.untested:
            tracker.add(record)
    finished = _train(tasks, jobs, execution, workers, records, tracker, mode) if tasks else []
    unsaved = [r for r, kept in finished if not (kept or mode == "check" or _store_late(store, r))]
    tracker.finish()
    if unsaved:
        log.error(
            "%d finished seeds could not be stored. Their results are in this command's output.", len(unsaved)
        )
    return [
        Outcome(job, [records[job.identity.key][seed] for seed in job.seeds], bool(unsaved)) for job in jobs
    ]


def run_in_process(job: Job, execution: Execution) -> list[Record]:
    """Train all of the job's seeds in this process, and store nothing."""
    import torch

    from gat.launch import in_process

    gpus.require([job.identity.backend] if job.identity.device == "cuda" else [])
    threads, fast = torch.get_num_threads(), takes_fast_path(job.identity, execution)
    tasks = [
        Task(job.identity, each, None, "", threads, 0, fast_path=fast)
        for each in stacks(job, list(job.seeds), 1)
    ]
    return in_process.launch(tasks, job.graph)


def _train(
    tasks: list[Task],
    jobs: Sequence[Job],
    execution: Execution,
    workers: Mapping[str, int],
    records: dict[str, dict[int, Record]],
    tracker: Tracker,
    mode: Mode,
) -> list[Finished]:
    """Run the tasks, and add each finished seed to `records`."""
    graphs = {job.identity.fingerprint: job.graph for job in jobs}
    finished: list[Finished] = []
    metrics = {job.identity.key: job.metric.title for job in jobs}
    total, said = sum(len(task.seeds) for task in tasks), set[str]()

    def on_event(event: Event) -> None:
        if isinstance(event, Finished):
            finished.append(event)
            records[event.record.identity.key][event.record.result.seed] = event.record
            tracker.add(event.record)
            bar.show_finished(event.record)
        elif isinstance(event, EpochDone):
            bar.show_epoch(event)
        elif event.text not in said:
            said.add(event.text)
            bar.write(event.text)

    try:
        with closing(ProgressBar(tasks, metrics, max(workers.values()))) as bar:
            for record in (record for by_seed in records.values() for record in by_seed.values()):
                bar.show_stored(record)
            for task in tasks:
                bar.show_checkpoints(task)
            if execution.launcher == "slurm":
                slurm.launch(tasks, graphs, execution, on_event)
            else:
                for device, count in workers.items():
                    local.launch([t for t in tasks if t.identity.device == device], graphs, count, on_event)
    except KeyboardInterrupt:
        if store := tasks[0].store:
            kept = sum(each.stored for each in finished)
            paused = sum(
                len(stack) for t in tasks for stack in _checkpointed_stacks(store, t.identity.key, t.seeds)
            )
            counts = f"Of the {total} seeds to train, {kept} are stored and {paused} more have a checkpoint."
            rerun = (
                "--fresh would discard them." if mode == "fresh" else "The same command goes on from there."
            )
            log.warning("%s", f"{counts} {rerun}" if kept or paused else "Nothing new was saved.")
        raise
    return finished


def _store_late(store: Store, record: Record) -> bool:
    """Store what a worker could not. A crash is stored too, for the report, but never over a result."""
    try:
        if record.is_final or not store.get(record.identity.key, [record.result.seed]):
            store.put(record)
    except WriteError:
        return not record.is_final
    return True


def count_missing(job: Job) -> int:
    return len(job.seeds) - len(stored_seeds(Store.at_home(), job))


def count_workers(jobs: Sequence[Job], execution: Execution) -> dict[str, int]:
    """Return the number of local workers for each device that the jobs use."""

    def default(device: str) -> int:
        if execution.launcher == "slurm":
            return 1  # only decides how seeds are stacked
        if device == "cuda":
            return max(1, gpus.count_gpus())
        memory = max(resources.worker_memory(job.graph, job.identity.experiment) for job in jobs)
        return resources.default_workers(memory, execution.threads, local.idle_workers())

    return {
        device: execution.workers or default(device)
        for device in sorted({job.identity.device for job in jobs})
    }


def _stacks_to_train(
    job: Job,
    stored: Container[int],
    store: Store,
    end_states: Mapping[tuple[str, int], dict[int, Path]],
    workers: int,
) -> Iterator[tuple[tuple[int, ...], tuple[Path, ...]]]:
    """Yield each stack, with the last states of its seeds under a lower `max_epochs`, all of one epoch."""
    missing = [seed for seed in job.seeds if seed not in stored]
    for stack in _checkpointed_stacks(store, job.identity.key, missing):
        yield stack, ()
        missing = [seed for seed in missing if seed not in stack]
    key, cap = job.identity.without_cap.key, job.identity.experiment.settings.max_epochs
    by_epoch = defaultdict(list)
    for seed in missing:
        by_epoch[max((end for end in end_states.get((key, seed), ()) if end <= cap), default=0)].append(seed)
    for epoch, seeds in by_epoch.items():
        for stack in stacks(job, seeds, workers):
            yield stack, tuple(end_states[key, seed][epoch] for seed in stack if epoch)


def _checkpointed_stacks(store: Store, key: str, seeds: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield the stacks of these seeds that have a checkpoint. Halving may have formed them."""
    left = set(seeds)
    for path in filter(Path.exists, [store.checkpoint_path(key, [seed]) for seed in seeds]):
        with suppress(InputError):  # the worker says what is wrong with the file
            if left.issuperset(stack := tuple(read_checkpoint(path)[0]["seeds"])):
                left.difference_update(stack)
                yield stack


def stacks(job: Job, seeds: list[int], workers: int) -> Iterator[tuple[int, ...]]:
    """Group the seeds into stacks that train together, since one seed of a small graph cannot fill a GPU."""
    on_gpu = job.identity.device == "cuda" and family_of(job.identity.model).portable
    stackable = on_gpu and job.graph.graph_ids is None
    size = min(MAX_STACK, max(1, math.ceil(len(seeds) / workers))) if stackable else 1
    return (tuple(seeds[start : start + size]) for start in range(0, len(seeds), size))


def takes_fast_path(identity: Identity, execution: Execution) -> bool:
    """Return False for edited code too: a CUDA graph runs no Python, and would miss a late-acting edit."""
    chosen = (identity.backend, identity.device, execution.fast_path) == ("torch", "cuda", "on")
    return chosen and not identity.code_hash


def require_saving(models: Sequence[str]) -> None:
    for model in (model for model in models if not family_of(model).saves):
        raise InputError(
            f"{model} cannot be saved: that would take a pickle, which can run any code when it is opened. "
            "Leave out --save, or use the model trees, which is saved as text."
        )


def export_models(outcome: Outcome, folder: Path) -> list[Path]:
    """Copy the models that `save_models` put in the store."""
    identity, copies = outcome.job.identity, []
    for seed in (record.result.seed for record in outcome.records if not record.result.error):
        if not (stored := Store.at_home().model_path(identity.key, seed)).exists():
            raise WriteError(
                f"The model of seed {seed} was not saved, since {stored.parent} could not take it. "
                "Make room or set GAT_BENCH_HOME, and run the command again."
            )
        copies.append(folder / re.sub(r"[^\w.-]", "_", f"{identity.label}-seed{seed}.npz"))
        # Graphs that differ only in their names share an entry.
        SavedModel.open(stored).with_names_of(outcome.job.graph).save(copies[-1])
    return copies
