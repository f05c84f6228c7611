"""Train one entry of `experiments`."""

import sys
from pathlib import Path

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.runs.plan import curves_path, experiment_rows_path, plan_experiment
from gat.store.rows import write_curves
from stages import REPORTS, params, prepared, train_and_publish

with plain_exits():
    name = sys.argv[1]
    plan = plan_experiment(params(), name, prepared, Execution.from_environment())
    result = Path("results") / plan[0][1].graph.name / f"{name}.json"
    rows = train_and_publish(plan, result, experiment_rows_path(REPORTS, name))
    write_curves(curves_path(REPORTS, name), [row.record for row in rows])
