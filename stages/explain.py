"""Draw the attention of GAT's first seed on Cora, for the report."""

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.files import write_text
from gat.insight.explain import explain
from gat.report.build import Report, attention_page
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from gat.store.entries import Store
from gat.training.saved_model import SavedModel
from stages import REPORTS, params, prepared

with plain_exits():
    config, execution = params(), Execution.from_environment()
    job = make_job(config, prepared("cora"), "gat", {}, [0], execution)
    (outcome,) = run_jobs([job], execution, save_models=True)
    evenness = []
    if not outcome.failed:
        model = SavedModel.open(Store.at_home().model_path(job.identity.key, 0))
        evenness = explain(model, job.graph, REPORTS / "attention", export=False).evenness
    write_text(REPORTS / "attention" / "README.md", attention_page(outcome.records[0], evenness))
    Report(config, REPORTS).write_overview()
