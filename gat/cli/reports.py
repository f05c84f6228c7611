"""gat-bench report, sweep and verify."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gat.cli.common import (
    DATASET_HELP,
    backend_option,
    execution_options,
    json_option,
    local_params,
    print_json,
    reading_options,
    set_option,
)
from gat.config.execution import Execution
from gat.config.params import MAX_SEEDS, Params, check_study, make_study
from gat.config.study import Study
from gat.config.yaml_text import parse_assignments
from gat.data.reading import Reading
from gat.errors import InputError, unknown_name
from gat.exits import plain_exits

FOLDER = click.Path(file_okay=False, path_type=Path)
reports_option = click.option(
    "--reports", default="reports", show_default=True, type=FOLDER, help="The reports' folder."
)


@click.command()
@reports_option
@plain_exits()
def report(reports: Path) -> None:
    """Build the reports from whatever has finished. Trains nothing."""
    from gat.report.build import Report
    from gat.runs.publish import publish_finished

    params = local_params()
    publish_finished(params, reports)
    click.echo(
        "\n\n".join(
            [*(table.text() for table in Report(params, reports).write_all()), f"See {reports / 'README.md'}"]
        )
    )


@click.command()
@click.argument("name", required=False)
@click.option("--dataset", "datasets", multiple=True, metavar="NAME|PATH", help=f"{DATASET_HELP} Repeatable.")
@reading_options
@click.option("--model", help="The base's model. Default: gat.")
@click.option("--seeds", type=click.IntRange(1, MAX_SEEDS), help="Default: 30, or the study's own.")
@click.option("--splits", type=int, help="Run every seed on this many random splits.")
@set_option
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="'NAME: KEY=VALUE ...'",
    help="Such as 'one-head: heads=[1,1] hidden=[64]'.",
)
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=V1,V2,...",
    help="Every combination of the grid's values is a variant.",
)
@backend_option
@execution_options
@click.option("--out", type=FOLDER, help="Also write the rows, the table and a forest plot to this folder.")
@json_option
@plain_exits()
def sweep(
    name: str | None,
    datasets: tuple[str, ...],
    reading: Reading,
    model: str | None,
    seeds: int | None,
    splits: int | None,
    assignments: tuple[str, ...],
    variants: tuple[str, ...],
    grid: tuple[str, ...],
    backend: str | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare variants with a base on the same seeds: the study NAME from params.yaml, or one given here."""
    from gat.config.graphs import graph_loader
    from gat.report.build import Report
    from gat.report.effects import effects_of, study_table
    from gat.runs import plan as plans
    from gat.runs.runner import run_jobs
    from gat.store.rows import write_rows

    params, execution = local_params(), Execution.from_environment(**options)
    params = replace(params, backend=backend or params.backend)
    entry = {
        "dataset": datasets,
        "model": model,
        "splits": splits,
        "variants": _variants(variants),
        "grid": parse_assignments(grid, as_lists=True),
    }
    study = _study(
        params,
        name,
        {**parse_assignments(assignments), **{key: value for key, value in entry.items() if value}},
    )
    graphs = {graph.name: graph for graph in map(graph_loader(params, reading), study.datasets)}
    if len(graphs) < len(study.datasets):
        raise InputError("Two of these graphs have the same name: rename a folder.")
    study = replace(study, datasets=tuple(graphs), seeds=seeds or study.seeds)
    check_study(params, study)

    plan = plans.plan_study(params, study, graphs.__getitem__, execution)
    outcomes = run_jobs([job for _, job in plan], execution)
    rows = plans.rows_of(plan, outcomes)
    table = study_table(study, effects_of(study, rows), params)
    if as_json:
        print_json({"study": study.name, "variants": table.data})
    else:
        click.echo(table.text())
    if out:
        write_rows(plans.study_rows_path(out, study.name), rows)
        Report(params, out).write_study(study)
    sys.exit(int(any(outcome.failed or outcome.unsaved for outcome in outcomes)))


def _study(params: Params, name: str | None, entry: dict[str, Any]) -> Study:
    if name is None:
        if "dataset" not in entry or not entry.keys() & {"variants", "grid"}:
            raise InputError("Name a study from params.yaml, or give --dataset with --variant or --grid.")
        return make_study("sweep", entry)
    if name not in params.studies:
        raise unknown_name("study", name, params.studies)
    if entry:
        raise InputError(f"params.yaml defines the study {name}: only --seeds can be changed here.")
    return params.studies[name]


def _variants(texts: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    variants = {}
    for text in texts:
        named = re.match(r"([^=]*):(.*)", text, re.DOTALL)
        name, changes = (named[1].strip(), named[2]) if named else (text, text)
        if name in variants:
            raise InputError(f"There are two variants named {name!r}.")
        variants[name] = parse_assignments(re.split(r"\s+(?=\w+=)", changes.strip()))
    return variants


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
    """Train a few published seeds again. Exits 0 if identical or within seed noise, and 1 if different.

    NAMES are experiments or studies. The default is every experiment but PPI's, which take hours on a CPU.
    """
    from gat.report.table import Table
    from gat.runs import verify as module
    from gat.runs.plan import experiment_rows_path, study_rows_path
    from gat.store.rows import read_rows

    params = local_params()
    paths = {name: study_rows_path(reports, name) for name in params.studies}
    paths.update({name: experiment_rows_path(reports, name) for name in params.experiments})
    for name in set(names) - paths.keys():
        raise unknown_name("experiment or study", name, paths)
    chosen = names or [name for name, request in params.experiments.items() if request.dataset != "ppi"]
    published = list(
        {
            (r.identity.key, r.result.seed): r
            for name in chosen
            for r, _ in read_rows(paths[name])
            if r.settled
        }.values()
    )
    if not published:
        raise InputError(f"{reports / 'seeds'} has no rows to verify.")

    checks = module.verify(params, published, seeds, Execution.from_environment(**options), backend)
    worst = max(
        (check.verdict for check in checks),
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
        print_json({"verdict": worst, "checks": rows})
    else:
        shown = [
            {name: f"{value:.4f}" if isinstance(value, float) else str(value) for name, value in row.items()}
            for row in rows
        ]
        click.echo(Table("Published test scores, trained again", shown, notes=[f"Verdict: {worst}."]).text())
    sys.exit(int(worst == module.DIFFERENT or (exact and worst != module.IDENTICAL)))
