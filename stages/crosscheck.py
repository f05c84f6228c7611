"""Train GAT on one citation graph with the dgl backend, whatever the store holds."""

import sys

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.runs.job import make_job
from gat.runs.plan import crosscheck_rows_path
from stages import REPORTS, RESULTS, params, prepared
from stages.training import train_and_publish, write_result

with plain_exits():
    name, execution = sys.argv[1], Execution.from_environment()
    params().check("crosscheck.seeds")
    seeds = range(params().crosscheck_seeds)
    job = make_job(params(), prepared(name), "gat", {}, seeds, execution, backend="dgl")
    outcomes = train_and_publish([("", job)], crosscheck_rows_path(REPORTS, name), "check")
    write_result(RESULTS / "crosscheck" / f"{name}.json", outcomes)
