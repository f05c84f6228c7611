"""Train one entry of `studies`."""

import sys
from pathlib import Path

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.runs.plan import plan_study, study_rows_path
from stages import REPORTS, params, prepared, train_and_publish

with plain_exits():
    name, config = sys.argv[1], params()
    plan = plan_study(config, config.studies[name], prepared, Execution.from_environment())
    train_and_publish(plan, Path("results/studies") / f"{name}.json", study_rows_path(REPORTS, name))
