"""Run one entry of `comparisons`, and report it."""

import sys

from gat.exits import plain_exits
from gat.pipeline.comparing import compare_entry
from gat.project import Project
from stages import RESULTS

with plain_exits():
    # The baselines that the package ships are this stage's own output, so here they are trained.
    compare_entry(Project(), sys.argv[1], RESULTS / "comparisons" / f"{sys.argv[1]}.json", fresh=True)
