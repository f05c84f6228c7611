"""The slurm launcher: the tasks as a job array. The home folder must be one that the nodes share."""

import logging
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gat.config.execution import Execution
from gat.data.graph import Graph
from gat.errors import GatBenchError, InputError
from gat.home import home_folder
from gat.launch.resources import worker_environment
from gat.launch.task import EpochDone, Event, Note, Task

MAX_ARRAY_SIZE = 1000  # SLURM's default limit
POLL_SECONDS = 2.0
# A result may reach a shared file system some time after its job has left the queue.
GRACE_SECONDS = 15.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ArrayTask:
    task: Task
    graph_path: Path

    def __call__(self) -> list[Event] | GatBenchError:
        from gat.launch.worker import Worker

        events: list[Event] = []

        def emit(event: Event) -> None:
            if isinstance(event, EpochDone | Note):
                print(event, flush=True)  # to the job's log
            if not isinstance(event, EpochDone):
                events.append(event)

        device = "cuda:0" if self.task.identity.device == "cuda" else "cpu"
        try:
            Worker(Graph.open(self.graph_path), self.task, device, emit).run(self.task)
        except GatBenchError as error:
            return error
        return events

    def checkpoint(self) -> Any:
        """Having this hook makes submitit requeue a job at its time limit. The state is in the store."""
        return _import_submitit().helpers.DelayedSubmission(self)


def launch(
    tasks: Sequence[Task],
    graphs: Mapping[str, Graph],
    execution: Execution,
    on_event: Callable[[Event], None],
) -> None:
    submitit = _import_submitit()
    if not shutil.which("sbatch"):
        raise InputError("--launcher slurm needs SLURM's sbatch on the PATH. Run this on a login node.")
    (home_folder() / "slurm").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=home_folder() / "slurm"))
    log.info("SLURM's logs go to %s.", folder)
    paths = {fingerprint: folder / f"{fingerprint}.npz" for fingerprint in graphs}

    executor = submitit.SlurmExecutor(folder, max_num_timeout=1000)
    options = {"partition": execution.partition, "gres": "gpu:1" if execution.gpus else None}
    executor.update_parameters(
        job_name="gat-bench",
        time=execution.time_limit,
        signal_delay_s=min(90, 15 * execution.time_limit),
        cpus_per_task=execution.threads,
        array_parallelism=execution.max_jobs,
        stderr_to_stdout=True,
        additional_parameters={"requeue": True},
        setup=[
            f"export {name}={shlex.quote(value)}"
            for name, value in worker_environment(execution.threads).items()
        ],
        **{name: value for name, value in options.items() if value},
    )
    try:
        for fingerprint, path in paths.items():
            graphs[fingerprint].save(path)
        for start in range(0, len(tasks), MAX_ARRAY_SIZE):
            array = [
                _ArrayTask(task, paths[task.identity.fingerprint]) for task in tasks[start:][:MAX_ARRAY_SIZE]
            ]
            _run_array(executor, array, on_event)
    finally:
        for path in paths.values():
            path.unlink(missing_ok=True)


def _run_array(executor: Any, array: list[_ArrayTask], on_event: Callable[[Event], None]) -> None:
    try:
        jobs = executor.submit_array(array)
    except _import_submitit().core.utils.FailedJobError as error:
        raise GatBenchError(f"SLURM refused the jobs: {error}") from error
    array_id = jobs[0].job_id.partition("_")[0]
    waiting = {job: each.task for job, each in zip(jobs, array, strict=True)}
    try:
        log.info("Submitted job array %s with %d jobs.", array_id, len(jobs))
        last_seen = time.monotonic()
        while waiting:
            time.sleep(POLL_SECONDS)
            last_seen = time.monotonic() if _is_queued(array_id) else last_seen
            for job in list(waiting):
                if job.paths.result_pickle.exists() or time.monotonic() - last_seen > GRACE_SECONDS:
                    for event in _events_of(job, waiting.pop(job)):
                        on_event(event)
    except BaseException:
        subprocess.run(["scancel", array_id], check=False, capture_output=True)
        # submitit ignores the SIGTERM that a plain scancel sends.
        subprocess.run(["scancel", "--signal=KILL", "--full", array_id], check=False, capture_output=True)
        log.warning("Cancelled job array %s.", array_id)
        raise


def _is_queued(array_id: str) -> bool:
    """Asks squeue, since submitit's own view needs accounting, which not every cluster has."""
    answer = subprocess.run(
        ["squeue", "--noheader", "--jobs", array_id], capture_output=True, text=True, check=False
    )
    # A controller that does not answer says nothing about the jobs.
    return bool(answer.stdout.strip()) if answer.returncode == 0 else "Invalid job id" not in answer.stderr


def _events_of(job: Any, task: Task) -> list[Event]:
    if job.paths.result_pickle.exists():
        outcome, value = _import_submitit().core.utils.pickle_load(job.paths.result_pickle)
        if isinstance(value, GatBenchError):
            raise value
        if outcome == "success":
            return value
    return [
        task.failed(seed, f"SLURM job {job.job_id} ended without a result: see its log")
        for seed in task.seeds
    ]


def _import_submitit() -> Any:
    try:
        import submitit
    except ImportError as error:
        raise InputError("--launcher slurm needs submitit: pip install submitit") from error
    return submitit
