"""Turn a data set's raw files into data/prepared/NAME.npz."""

import sys
from pathlib import Path

from gat.data.load import read_built_in
from gat.exits import plain_exits
from gat.runs.plan import graph_loader
from stages import params

with plain_exits():
    name, config = sys.argv[1], params()
    graph = (
        graph_loader(config)(name) if name in config.paths else read_built_in(name, Path("data/raw") / name)
    )
    graph.save(Path("data/prepared") / f"{name}.npz")
