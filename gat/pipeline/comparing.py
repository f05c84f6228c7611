"""The stage that runs an entry of `comparisons`, and brings the reports up to date."""

import json
from pathlib import Path

from gat.comparison.search import run_comparison
from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.errors import GatBenchError
from gat.files import write_text
from gat.project import Project
from gat.report.build import Report
from gat.report.searches import write_searches


def compare_entry(project: Project, name: str, result: Path, *, fresh: bool) -> None:
    """`result` is the output that DVC caches and git ignores, so that a fresh clone really trains."""
    params, comparison = project.params, project.params.comparison(name)
    graphs = list(map(graph_loader(params), comparison.datasets))
    done = run_comparison(params, comparison, graphs, Execution.from_environment(), fresh=fresh)
    write_searches(project.reports / "comparisons" / name, done.searches)
    Report(project).write()
    print(f"\n{done.as_text()}\n")
    # A failed trial is a result. A winner's crash is not, and must leave the stage to be run again.
    if done.unsaved or not all(record.settled for search in done.searches for record in search.runs):
        raise GatBenchError(
            "Some runs crashed or could not be stored. Run the stage again: it trains only those."
        )
    write_text(result, json.dumps(done.as_json()) + "\n")
