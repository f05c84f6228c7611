"""The gat-bench command. Each subcommand imports what it needs when it runs, so --help answers at once."""

from gat.cli import compare, info, insight, project, reports, store, sweep
from gat.cli.train import main

for command in (
    compare.compare,
    info.info,
    reports.report,
    sweep.sweep,
    reports.verify,
    insight.predict,
    insight.explain,
    store.store,
    project.init,
    project.stage,
):
    main.add_command(command)

__all__ = ["main"]
