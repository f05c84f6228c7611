"""Turn a data set's raw files into data/prepared/NAME.npz."""

import sys
from pathlib import Path

from gat.config.graphs import graph_loader
from gat.data.public import dataset_named
from gat.exits import plain_exits
from stages import params

with plain_exits():
    name, config = sys.argv[1], params()
    graph = (
        graph_loader(config)(name)
        if name in config.paths
        else dataset_named(name).read(Path("data/raw") / name)
    )
    graph.save(Path("data/prepared") / f"{name}.npz")
