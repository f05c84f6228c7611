"""Turn a data set's raw files into data/prepared/NAME.npz."""

import sys

from gat.exits import plain_exits
from gat.pipeline.data import preprocess
from gat.project import Project

with plain_exits():
    preprocess(Project().params, sys.argv[1])
