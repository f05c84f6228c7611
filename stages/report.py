"""Write one part of reports/: table2, table3, crosscheck, own, or `study NAME`."""

import sys

from gat.exits import plain_exits
from gat.report.build import Report
from stages import REPORTS, params

with plain_exits():
    config = params()
    report = Report(config, REPORTS)
    parts = {
        "table2": lambda: report.write_paper_table(2),
        "table3": lambda: report.write_paper_table(3),
        "crosscheck": report.write_crosscheck,
        "own": report.write_own,
        "study": lambda: report.write_study(config.studies[sys.argv[2]]),
    }
    if (table := parts[sys.argv[1]]()).rows:
        print(f"\n{table.text()}\n")
    report.write_overview()
