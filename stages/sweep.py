"""Train one entry of `studies`."""

import sys

from gat.exits import plain_exits
from gat.pipeline.training import train_entry
from gat.project import Project
from stages import RESULTS

with plain_exits():
    project, name = Project(), sys.argv[1]
    train_entry(project, project.params.study(name), RESULTS / "studies" / f"{name}.json")
