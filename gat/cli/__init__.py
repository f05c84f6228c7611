"""The gat-bench command. Each subcommand imports what it needs when it runs, so --help answers at once."""

from gat.cli import info, insight, reports, store
from gat.cli.train import main

for command in (
    info.info,
    reports.report,
    reports.sweep,
    reports.verify,
    insight.predict,
    insight.explain,
    store.store,
):
    main.add_command(command)

__all__ = ["main"]
