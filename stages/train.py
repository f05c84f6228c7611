"""Train one entry of `experiments`."""

import sys

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.runs.plan import experiment_rows_path, plan_experiment
from stages import REPORTS, RESULTS, params, prepared
from stages.training import train_and_publish, write_result

with plain_exits():
    name = sys.argv[1]
    plan = plan_experiment(params(), name, prepared, Execution.from_environment())
    outcomes = train_and_publish(plan, experiment_rows_path(REPORTS, name), experiment=name)
    write_result(RESULTS / params().request(name).dataset / f"{name}.json", outcomes)
