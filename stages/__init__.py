"""The commands of dvc.yaml. They read ./params.yaml, and write relative to the working directory."""

import functools
from pathlib import Path

from gat.config.graphs import graph_loader
from gat.config.params import Params, read_params
from gat.data.graph import Graph

REPORTS, RESULTS = Path("reports"), Path("results")


@functools.cache
def params() -> Params:
    return read_params(Path("params.yaml"))


@functools.cache
def prepared(dataset: str) -> Graph:
    """For a stage that depends on the data set's prepared file."""
    params().check(f"datasets.{dataset}")
    path = Path("data/prepared") / f"{dataset}.npz"
    return Graph.open(path) if path.exists() else graph_loader(params())(dataset)
