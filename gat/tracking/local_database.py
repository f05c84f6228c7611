"""MLflow's SQLite file: making it, and keeping it right when the home folder moves."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gat.files import PARTIAL_SUFFIX


def create(path: Path) -> None:
    """Build it aside, since a migration that is cut off leaves a database that nothing opens."""
    from mlflow import MlflowClient

    for abandoned in path.parent.glob(f"{path.name}.*{PARTIAL_SUFFIX}*"):  # the caller holds the lock
        abandoned.unlink()
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    MlflowClient(f"sqlite:///{partial}").search_experiments(max_results=1)
    partial.replace(path)


def follow_move(path: Path, artifacts: Path) -> None:
    """Point the runs at `artifacts`, if they point at where that folder was before.

    MLflow stores only absolute locations, and has no call that changes them.
    """
    at_home, new = path.resolve().parent == artifacts.parent.resolve(), artifacts.as_uri()
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        find = "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location LIKE ?"
        for experiment, old in database.execute(find, [f"file:%/{artifacts.name}"]).fetchall():
            # A database outside the home may serve other homes too, which are still where they were.
            has_moved = at_home or (
                artifacts.exists() and not Path(url2pathname(urlsplit(old).path)).exists()
            )
            if old == new or not has_moved:
                continue
            values = {"old": old, "new": new, "experiment": experiment}
            database.execute(
                "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :experiment", values
            )
            database.execute(
                "UPDATE runs SET artifact_uri = :new || substr(artifact_uri, length(:old) + 1) "
                "WHERE experiment_id = :experiment AND instr(artifact_uri, :old) = 1",
                values,
            )
