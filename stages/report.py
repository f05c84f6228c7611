"""Write one part of reports/: a paper's table such as table2, crosscheck, own, or `study NAME`."""

import sys

from gat.exits import plain_exits
from gat.project import Project
from gat.report.build import Report

with plain_exits():
    part, config = sys.argv[1], Project().params
    report = Report(config, Project().reports)
    if part == "study":
        table = report.write_study(config.study(sys.argv[2]))
        report.write_recipe_tables()
    elif part == "crosscheck":
        table = report.write_crosscheck()
    elif part == "own":
        table = report.write_own()
    else:
        table = report.write_paper_table(part)
    if table.rows:
        print(f"\n{table.text()}\n")
    report.write_overview()
