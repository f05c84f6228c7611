"""Train one entry of `studies`."""

import sys

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.exits import plain_exits
from gat.runs.plan import announce, plan_study, study_rows_path
from stages import REPORTS, RESULTS, params
from stages.training import train_and_publish, write_result

with plain_exits():
    study = params().study(sys.argv[1])
    plan = plan_study(params(), study, graph_loader(params()), Execution.from_environment())
    announce(params(), study, plan)
    outcomes = train_and_publish(plan, study_rows_path(REPORTS, study.name))
    write_result(RESULTS / "studies" / f"{study.name}.json", outcomes)
