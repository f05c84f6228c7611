"""Write down what `study NAME`, `comparison NAME` or `own` would train, and on which data.

DVC cannot turn a list of data sets into dependencies. So this quick stage runs every time, and the stage
that trains depends on its file: on the graphs that it reads, and on no others.
"""

import json
import sys
from typing import Any

from gat.config.comparison import make_comparison
from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.errors import at
from gat.exits import plain_exits
from gat.files import write_text
from gat.report.build import experiments_shown
from gat.runs.job import make_job
from gat.runs.plan import Plan, plan_experiment, plan_study
from stages import RESULTS, params

ANYWHERE = Execution(device="cpu")  # where seeds run is no part of a stage's identity


def inputs(config: Params, kind: str, name: str) -> list[Any]:
    load = graph_loader(config)
    if kind == "study":
        study = config.study(name)
        return [*_runs(plan_study(config, study, load, ANYWHERE)), *config.skipped(study)]
    if kind == "comparison":
        config.check(f"comparisons.{name}")
        with at(f"comparisons.{name}"):
            asked = make_comparison(name, config.comparisons[name])
        seeds, starts = range(config.capped(asked.seeds)), {"recipe": asked.changes.get("recipe")}
        return _runs(
            [
                (model, make_job(config, load(dataset), model, starts, seeds, ANYWHERE, strict=False))
                for dataset in asked.datasets
                for model in asked.models
            ]
        )
    return [
        [each, _runs(plan_experiment(config, each, load, ANYWHERE))]
        for each in experiments_shown(config, "own")
    ]


def _runs(plan: Plan) -> list[Any]:
    return [[variant, job.identity.dataset, job.identity.key, len(job.seeds)] for variant, job in plan]


if __name__ == "__main__":
    with plain_exits():
        kind, name = (*sys.argv[1:], "")[:2]
        path = RESULTS / "inputs" / f"{'-'.join(sys.argv[1:])}.json"
        write_text(path, json.dumps(inputs(params(), kind, name)) + "\n")
