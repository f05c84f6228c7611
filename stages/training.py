"""What the stages that train have in common."""

import json
from pathlib import Path

from gat.config.execution import Execution
from gat.errors import GatBenchError
from gat.files import write_text
from gat.runs.job import Outcome
from gat.runs.long_jobs import where_finished, within_cpu_limit
from gat.runs.plan import Plan
from gat.runs.publish import publish_plan
from gat.runs.runner import Mode, run_jobs
from stages import REPORTS, params


def train_and_publish(
    plan: Plan, rows_path: Path, mode: Mode = "resume", experiment: str = ""
) -> list[Outcome]:
    jobs, execution = [job for _, job in plan], Execution.from_environment()
    if execution.device == params().backend == "auto":
        jobs = list(map(where_finished, jobs))
    if experiment:
        jobs = [within_cpu_limit(job, params().request(experiment).cpu_seeds) for job in jobs]
    outcomes = run_jobs(jobs, execution, mode)
    publish_plan(REPORTS, rows_path, plan, outcomes, experiment)
    # A diverged seed is a result. A crash is not, and must leave the stage to be run again.
    if any(each.unsaved or not all(record.settled for record in each.records) for each in outcomes):
        raise GatBenchError(
            "Some seeds crashed or could not be stored. Run the stage again: it trains only those."
        )
    return outcomes


def write_result(path: Path, outcomes: list[Outcome]) -> None:
    """The output that DVC caches and git ignores, so that a fresh clone really trains."""
    write_text(path, json.dumps([outcome.summary() for outcome in outcomes]) + "\n")
