"""Train the experiments that are in no paper's table. DVC cannot pick their stages out as dependencies."""

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.exits import plain_exits
from gat.report.build import experiments_shown
from gat.runs.plan import experiment_rows_path, plan_experiment
from stages import REPORTS, params
from stages.training import train_and_publish

with plain_exits():
    load = graph_loader(params())
    for name in experiments_shown(params(), "own"):
        plan = plan_experiment(params(), name, load, Execution.from_environment())
        train_and_publish(plan, experiment_rows_path(REPORTS, name), experiment=name)
