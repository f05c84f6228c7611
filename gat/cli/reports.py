"""gat-bench report and verify."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from gat.cli.common import (
    FOLDER,
    backend_option,
    execution_options,
    json_option,
    local_params,
    print_json,
)
from gat.config.execution import Execution
from gat.errors import InputError
from gat.exits import plain_exits
from gat.project import Project

reports_option = click.option(
    "--reports", default="reports", show_default=True, type=FOLDER, help="The reports' folder."
)


@click.command()
@reports_option
@click.option(
    "--replace",
    "overwrite",
    is_flag=True,
    help="Let stored seeds replace published rows, and drop the rows that params.yaml no longer asks for.",
)
@plain_exits()
def report(reports: Path, overwrite: bool) -> None:
    """Add finished seeds to the published rows, and build the reports from those. Trains nothing."""
    from gat.report.build import Report
    from gat.runs.collect import collect_finished

    params = local_params()
    left_alone = collect_finished(params, reports, overwrite=overwrite)
    built = Report(Project(), reports)
    built.write(redraw=True)
    shown = [page.table for stem, page in built.pages.items() if "/" not in stem and stem != "crosscheck"]
    parts = [table.text() for table in shown if table.rows]
    if left_alone:
        parts.append("\n".join([*left_alone, "To replace or drop them, run: gat-bench report --replace"]))
    click.echo("\n\n".join([*parts, f"See {reports / 'README.md'}"]))


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--seeds",
    default=2,
    show_default=True,
    type=click.IntRange(1),
    help="How many of each experiment, and of each comparison's trials and winners.",
)
@click.option("--exact", is_flag=True, help="Fail unless every seed is identical.")
@reports_option
@backend_option
@execution_options
@json_option
@plain_exits()
def verify(
    names: tuple[str, ...],
    seeds: int,
    exact: bool,
    reports: Path,
    backend: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Build the reports again, and train a few published rows again. Exits 1 if anything differs.

    NAMES are experiments, studies or comparisons. The default is every experiment and comparison, but for
    those that take hours on a CPU.
    """
    from gat.report.audit import audit, rows_to_retrain
    from gat.report.build import Report
    from gat.report.table import Table
    from gat.runs import verify as module

    params, built = local_params(), Report(Project(), reports)
    records, altered = rows_to_retrain(built, names, seeds), audit(built)
    if not (records or built.recorded_checksums()):
        raise InputError(f"{reports} has no rows to verify.")
    checks = module.verify(params, records, seeds, Execution.from_environment(**options), backend)
    worst = max(
        [*(check.verdict for check in checks), *(module.DIFFERENT for _ in altered)],
        key=[module.IDENTICAL, module.WITHIN_NOISE, module.DIFFERENT].index,
    )
    rows = [check.numbers() for check in checks]
    if as_json:
        print_json({"verdict": worst, "checks": rows, "altered_tables": list(altered), "faults": altered})
    else:
        shown = [
            {name: f"{value:.4f}" if isinstance(value, float) else str(value) for name, value in row.items()}
            for row in rows
        ]
        notes = [f"{os.path.normpath(reports / name)}: {fault}" for name, fault in altered.items()]
        notes += ["If you changed rows or params.yaml on purpose, run: gat-bench report"] if altered else []
        click.echo(
            Table("Published scores, trained again", shown, notes=[*notes, f"Verdict: {worst}."]).text()
        )
    sys.exit(int(worst == module.DIFFERENT or (exact and worst != module.IDENTICAL)))
