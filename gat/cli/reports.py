"""gat-bench report and verify."""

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
from gat.errors import InputError, unknown_name
from gat.exits import plain_exits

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
    parts = [table.text() for table in Report(params, reports).write_all()]
    if left_alone:
        parts.append("\n".join([*left_alone, "To replace or drop them, run: gat-bench report --replace"]))
    click.echo("\n\n".join([*parts, f"See {reports / 'README.md'}"]))


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--seeds", default=2, show_default=True, type=click.IntRange(1), help="How many of each experiment."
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
    """Train a few published seeds again. Exits 0 if they are the same up to rounding, and 1 if not.

    NAMES are experiments or studies. The default is every experiment but those that take hours on a CPU.
    """
    from gat.report.build import Report
    from gat.report.table import Table
    from gat.runs import verify as module
    from gat.runs.plan import experiment_rows_path, study_rows_path
    from gat.runs.publish import is_slow
    from gat.store.rows import read_rows

    params = local_params()
    paths = {name: study_rows_path(reports, name) for name in params.studies}
    paths.update({name: experiment_rows_path(reports, name) for name in params.experiments})
    for name in set(names) - paths.keys():
        params.check(f"experiments.{name}", f"studies.{name}")
        raise unknown_name("experiment or study", name, paths)
    chosen = names or params.experiments
    published = list(
        {
            (r.identity.key, r.result.seed): r
            for name in chosen
            for r, _ in read_rows(paths[name])
            if r.settled and (names or not is_slow(r.identity))
        }.values()
    )
    if not published:
        raise InputError(f"{reports / 'seeds'} has no rows to verify.")

    checks = module.verify(params, published, seeds, Execution.from_environment(**options), backend)
    altered = module.altered_tables(reports, Report(params, reports).texts())
    worst = max(
        [*(check.verdict for check in checks), *(module.DIFFERENT for _ in altered)],
        key=[module.IDENTICAL, module.WITHIN_NOISE, module.DIFFERENT].index,
    )
    rows = [
        {
            "experiment": old.identity.label,
            "seed": old.result.seed,
            "published": old.result.test,
            "now": new.result.test,
            "verdict": verdict,
            "reason": reason,
        }
        for old, new, verdict, reason in checks
    ]
    if as_json:
        print_json({"verdict": worst, "checks": rows, "altered_tables": altered})
    else:
        shown = [
            {name: f"{value:.4f}" if isinstance(value, float) else str(value) for name, value in row.items()}
            for row in rows
        ]
        notes = [
            f"{reports / name} is not what its rows give. gat-bench report builds it again."
            for name in altered
        ]
        click.echo(
            Table("Published test scores, trained again", shown, notes=[*notes, f"Verdict: {worst}."]).text()
        )
    sys.exit(int(worst == module.DIFFERENT or (exact and worst != module.IDENTICAL)))
