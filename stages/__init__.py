"""The commands of dvc.yaml. They read ./params.yaml, and write relative to the working directory."""

from pathlib import Path

RESULTS = Path("results")
