"""Train GAT on one citation graph with the dgl backend, whatever the store holds."""

import sys
from functools import partial

from gat.exits import plain_exits
from gat.pipeline.data import prepared
from gat.pipeline.training import train_entry
from gat.project import Project
from stages import RESULTS

with plain_exits():
    project, name = Project(), sys.argv[1]
    result, load = RESULTS / "crosscheck" / f"{name}.json", partial(prepared, project.params)
    train_entry(project, project.params.crosscheck(name), result, load, crosscheck=True)
