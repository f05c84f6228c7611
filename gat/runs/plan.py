"""The jobs that params.yaml asks for."""

from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import Loader
from gat.config.params import Params
from gat.config.study import Study
from gat.errors import unknown_name
from gat.runs.job import Job, Outcome, make_job
from gat.store.rows import Row

Plan = list[tuple[str, Job]]  # each job with its variant's name, which is empty outside a study


def plan_experiment(params: Params, name: str, load: Loader, execution: Execution) -> Plan:
    if name not in params.experiments:
        raise unknown_name("experiment", name, params.experiments)
    request = params.experiments[name]
    return [
        (
            "",
            make_job(
                params, load(request.dataset), request.model, request.changes, range(request.seeds), execution
            ),
        )
    ]


def plan_study(params: Params, study: Study, load: Loader, execution: Execution) -> Plan:
    return [
        (
            variant,
            make_job(params, load(dataset), model, changes, range(study.seeds), execution, strict=strict),
        )
        for dataset, variant, model, changes, strict in study.cells()
    ]


def rows_of(plan: Plan, outcomes: list[Outcome]) -> list[Row]:
    return [
        Row(record, variant)
        for (variant, _), outcome in zip(plan, outcomes, strict=True)
        for record in outcome.records
    ]


def experiment_rows_path(reports: Path, name: str) -> Path:
    return reports / "seeds" / f"{name}.csv"


def study_rows_path(reports: Path, name: str) -> Path:
    return reports / "seeds" / "studies" / f"{name}.csv"


def crosscheck_rows_path(reports: Path, dataset: str) -> Path:
    return reports / "seeds" / "crosscheck" / f"{dataset}.csv"


def curves_path(reports: Path, name: str) -> Path:
    return reports / "curves" / f"{name}.csv"
