"""Train the experiments that are in no paper's table. DVC cannot pick their stages out as dependencies."""

from gat.exits import plain_exits
from gat.pipeline.training import train_entry
from gat.project import Project
from gat.report.build import experiments_shown

with plain_exits():
    project = Project()
    for name in experiments_shown(project, "own"):
        train_entry(project, project.params.request(name), result=None)
