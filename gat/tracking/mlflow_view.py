"""A parent run for each store key and a child run for each seed. Filling in twice adds nothing."""

import logging
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

# Without these, a server that is down blocks the first call for minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "10")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from gat.home import home_folder
from gat.paper import MEASURED
from gat.store.entries import Store
from gat.store.record import Record

EXPERIMENT = "gat-bench"
# Each point is a database row. The store has every epoch.
POINTS_PER_CURVE = 20


class MlflowView:
    def __init__(self, store: Store, still_alive: Callable[[], None]) -> None:
        for name in ("mlflow", "alembic", "urllib3"):
            logging.getLogger(name).setLevel(logging.ERROR)
        self.store, self.still_alive, home = store, still_alive, home_folder()
        home.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(home / "mlflow.lock")
        uri = os.environ.get("MLFLOW_TRACKING_URI")
        with self.lock:
            self.client = MlflowClient(uri or _local_database(home / "mlflow.db"))
            is_server = uri and not uri.startswith("sqlite")
            self.experiment_id = self._experiment(None if is_server else (home / "mlartifacts").as_uri())

    def _experiment(self, artifacts: str | None) -> str:
        name, number = EXPERIMENT, 1
        # A deleted experiment keeps its name taken.
        while (found := self.client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            number += 1
            name = f"{EXPERIMENT}-{number}"
        return found.experiment_id if found else self.client.create_experiment(name, artifacts)

    def fill_in(self, records: Sequence[Record]) -> int:
        """Log those of one key's seeds that MLflow lacks, and return how many that were."""
        with self.lock:
            runs = {run.data.tags.get("seed"): run for run in self._runs_of(records[0].identity.key)}
            parent = runs.pop(None, None) or self._create_parent(records[0])
            scores = {seed: run.data.metrics.get("test") for seed, run in runs.items()}
            missing = [
                record for record in records if not self._is_logged(record, runs.get(str(record.result.seed)))
            ]
            for record in missing:
                if outdated := runs.get(str(record.result.seed)):
                    self.client.delete_run(outdated.info.run_id)
                self._log_child(record, parent.info.run_id)
                scores[str(record.result.seed)] = record.result.test
                self.still_alive()
            summary = _summary(records[0], list(scores.values()))
            if summary != parent.data.metrics or parent.info.status != "FINISHED":
                self._log_parent(records[0], summary, parent.info.run_id)
        self.still_alive()
        return len(missing)

    def _runs_of(self, key: str) -> list[Any]:
        runs: list[Any] = []
        page = None
        while page is None or page.token:
            page = self.client.search_runs(
                [self.experiment_id], f"tags.key = '{key}'", page_token=page and page.token
            )
            runs += page
        return runs

    def _create_parent(self, record: Record) -> Any:
        identity = record.identity
        tags = {"key": identity.key, **{name: str(value) for name, value in asdict(identity).items()}}
        tags.update({name: str(value) for name, value in asdict(record.provenance).items()})
        return self.client.create_run(self.experiment_id, tags=tags, run_name=identity.label)

    def _log_parent(self, record: Record, summary: dict[str, float], run_id: str) -> None:
        identity = record.identity
        settings = {"model": identity.model, **identity.experiment.settings.as_dict()}
        self.client.log_batch(
            run_id, _metrics(summary), [Param(name, str(value)) for name, value in settings.items()]
        )
        self.client.set_terminated(run_id)

    def _is_logged(self, record: Record, run: Any) -> bool:
        # A run that is still RUNNING was cut off half-way.
        return (
            run is not None
            and run.info.status != "RUNNING"
            and run.data.tags.get("result") == self._digest(record)
        )

    def _digest(self, record: Record) -> str:
        result = record.result
        model = self.store.model_path(record.identity.key, result.seed).exists()
        return f"{result.error or result.test} {result.val_loss} {result.epochs}{' model' if model else ''}"

    def _log_child(self, record: Record, parent_id: str) -> None:
        identity, result = record.identity, record.result
        tags = {"key": identity.key, "seed": str(result.seed), "result": self._digest(record)}
        tags.update({"mlflow.parentRunId": parent_id, "commit": record.provenance.commit})
        run_id = self.client.create_run(
            self.experiment_id, tags=tags, run_name=f"seed {result.seed}"
        ).info.run_id

        finals = {name: value for name, value in result.row().items() if name not in ("seed", "error")}
        metrics = _metrics({name: value for name, value in finals.items() if value is not None})
        for name, curve in result.curves.items():
            epochs = {
                1 + (len(curve) - 1) * point // (POINTS_PER_CURVE - 1) for point in range(POINTS_PER_CURVE)
            }
            metrics += [
                Metric(f"curve/{name}", curve[epoch - 1], metrics[0].timestamp, epoch)
                for epoch in sorted(epochs)
            ]
        self.client.log_batch(run_id, metrics)
        if (model := self.store.model_path(identity.key, result.seed)).exists():
            self.client.log_artifact(run_id, str(model))
        self.client.set_terminated(run_id, "FAILED" if result.error else "FINISHED")


def _local_database(path: Path) -> str:
    if (
        not path.exists()
    ):  # built aside, since a migration that is cut off leaves a database that nothing opens
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        MlflowClient(f"sqlite:///{partial}").get_experiment_by_name(EXPERIMENT)
        partial.replace(path)
    return f"sqlite:///{path}"


def _summary(record: Record, results: list[float | None]) -> dict[str, float]:
    scores = [score for score in results if score is not None]
    summary: dict[str, float] = {"n": len(scores), "failed": len(results) - len(scores)}
    if scores:
        summary["mean"] = statistics.fmean(scores)
    if len(scores) > 1:
        summary["std"] = statistics.stdev(scores)
    if paper := MEASURED.get((record.identity.dataset, record.identity.model)):
        summary.update(paper_mean=paper.mean, paper_std=paper.std)
    return summary


def _metrics(values: dict[str, float]) -> list[Any]:
    return [Metric(name, value, int(time.time() * 1000), 0) for name, value in values.items()]
