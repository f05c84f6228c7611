"""Draw the attention of GAT's first seed on Cora, for the report."""

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.insight.page import write_page
from gat.pipeline.data import prepared
from gat.project import Project
from gat.report.build import Report
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from gat.store.entries import Store

with plain_exits():
    config, execution = Project().params, Execution.from_environment()
    job = make_job(config, prepared(config, "cora"), "gat", {}, [0], execution)
    (outcome,) = run_jobs([job], execution, save_models=True)
    model_file = Store.at_home().model_path(outcome.job.identity.key, 0)
    write_page(Project().reports / "attention", outcome.records[0], model_file, job.graph)
    Report(Project()).write()
