"""Run one entry of `comparisons`, and report it."""

import json
import sys

from gat.comparison.search import publish_comparison
from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.files import write_text
from gat.project import Project
from stages import RESULTS

with plain_exits():
    # The shipped baselines are this stage's own output, so it trains them.
    result = publish_comparison(Project(), sys.argv[1], Execution.from_environment(), fresh=True)
    write_text(RESULTS / "comparisons" / f"{sys.argv[1]}.json", json.dumps(result) + "\n")
