"""Run one entry of `comparisons`, and write its tables."""

import json
import sys
from pathlib import Path

from gat.comparison import output
from gat.comparison.plan import plan_searches
from gat.comparison.search import run_searches
from gat.comparison.standings import standings_of
from gat.config.comparison import named_comparison
from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.errors import GatBenchError
from gat.exits import plain_exits
from gat.files import write_text
from gat.project import Project
from gat.report.build import Report

with plain_exits():
    name, config, execution = sys.argv[1], Project().params, Execution.from_environment()
    comparison = named_comparison(config, name)
    graphs = list(map(graph_loader(config), comparison.datasets))
    done = run_searches(comparison, plan_searches(config, comparison, graphs, execution), execution)
    standings = standings_of(done)
    output.write_files(comparison, standings, Project().reports / "comparisons")
    Report(config, Project().reports).write_overview()
    # A failed trial is a result. A winner's crash is not, and must leave the stage to be run again.
    if any(each.unsaved or not all(record.settled for record in each.tested) for each in done):
        raise GatBenchError(
            "Some runs crashed or could not be stored. Run the stage again: it trains only those."
        )
    result = json.dumps(output.as_json(comparison, standings))
    write_text(Path("results/comparisons") / f"{name}.json", result + "\n")
