"""Train one entry of `experiments`."""

import sys
from functools import partial

from gat.exits import plain_exits
from gat.pipeline.data import prepared
from gat.pipeline.training import train_entry
from gat.project import Project
from stages import RESULTS

with plain_exits():
    project = Project()
    entry = project.params.request(sys.argv[1])
    train_entry(
        project, entry, RESULTS / entry.dataset / f"{entry.name}.json", partial(prepared, project.params)
    )
