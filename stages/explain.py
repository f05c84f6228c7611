"""Draw the attention of GAT's first seed on Cora, for the report."""

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.insight.page import write_page
from gat.report.build import Report
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from gat.store.entries import Store
from stages import REPORTS, params, prepared

with plain_exits():
    config, execution = params(), Execution.from_environment()
    job = make_job(config, prepared("cora"), "gat", {}, [0], execution)
    (outcome,) = run_jobs([job], execution, save_models=True)
    model_file = Store.at_home().model_path(outcome.job.identity.key, 0)
    write_page(REPORTS / "attention", outcome.records[0], model_file, job.graph)
    Report(config, REPORTS).write_overview()
