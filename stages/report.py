"""Bring reports/ up to date, and print one table: table2, table3, crosscheck, own, or `study NAME`."""

import sys

from gat.exits import plain_exits
from gat.project import Project
from gat.report.build import Report

with plain_exits():
    project, stem = Project(), sys.argv[1]
    if stem == "study":
        stem = f"studies/{project.params.study(sys.argv[2]).name}"
    report = Report(project)
    report.write()
    if (table := report.table(stem)).rows:
        print(f"\n{table.text()}\n")
