"""gat-bench --dataset NAME: train some seeds and compare them with the paper."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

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
from gat.config.params import VARIANT_RULES, Params, seed_range
from gat.config.yaml_text import parse_assignments
from gat.data.reading import Reading
from gat.exits import plain_exits
from gat.settings import check_settings

if TYPE_CHECKING:
    from gat.runs.job import Outcome

DEFAULT_SEEDS = 10

log = logging.getLogger(__name__)


@click.group(
    invoke_without_command=True,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option("--dataset", metavar="NAME|PATH", help=DATASET_HELP)
@reading_options
@click.option("--model", default="gat", help="gat, const-gat, gatv2, gcn64, mlp, or your own module:Class.")
@click.option(
    "--seeds", type=int, help=f"How many. Default: as params.yaml or the paper has it, else {DEFAULT_SEEDS}."
)
@click.option("--first-seed", type=int, default=0, help="Where the seeds start.")
@set_option
@backend_option
@execution_options
@click.option("--fresh", is_flag=True, help="Train again from the first epoch, and replace the stored seeds.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each seed's kept weights to this folder.",
)
@click.option("--verbose", is_flag=True, help="Print loss and score for every epoch that is trained.")
@json_option
@click.version_option(package_name="gat-bench")
@click.pass_context
def main(context: click.Context, **options: Any) -> None:
    """Train Graph Attention Networks over many seeds, and set the scores beside the paper's.

    Try: gat-bench --dataset karate
    """
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in context.params):
            raise click.UsageError(
                f"Options go after the command: gat-bench {context.invoked_subcommand} --help"
            )
    elif options["dataset"] is None:
        raise click.UsageError("Missing option '--dataset'.")
    else:
        _train(**options)


@plain_exits()
def _train(
    dataset: str,
    reading: Reading,
    model: str,
    seeds: int | None,
    first_seed: int,
    assignments: tuple[str, ...],
    backend: str | None,
    fresh: bool,
    save: Path | None,
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> None:
    from gat.config.graphs import graph_loader
    from gat.report.wording import counted
    from gat.runs.job import make_job
    from gat.runs.runner import export_models, run_jobs

    params, execution, changes = (
        local_params(),
        Execution.from_environment(**options),
        parse_assignments(assignments),
    )
    model = check_settings({"model": model, **changes}, VARIANT_RULES)["model"]  # before any download
    changes.pop("model", None)
    graph = graph_loader(params, reading)(dataset)
    chosen = seed_range(first_seed, _usual_seeds(params, graph.name, model) if seeds is None else seeds)
    jobs = [make_job(params, graph, model, changes, chosen, execution, backend=backend)]
    identity = jobs[0].identity
    if identity.layer_source:  # a user's layer is compared with GAT, which may take the fast backend
        jobs.append(make_job(params, graph, "gat", changes, chosen, execution, strict=False))
    count = counted(len(chosen), "seed")
    log.info("%s: %s, %s backend, %s.", identity.label, count, identity.backend, identity.device)

    outcomes = run_jobs(
        jobs, execution, "fresh" if fresh else "resume", verbose=verbose, save_models=bool(save)
    )
    _print(outcomes, params, as_json)
    for path in export_models(outcomes[0], save) if save else []:
        log.info("Saved %s", path)
    sys.exit(int(any(outcome.failed or outcome.unsaved for outcome in outcomes)))


def _usual_seeds(params: Params, dataset: str, model: str) -> int:
    matching = (
        each.seeds for each in params.experiments.values() if (each.dataset, each.model) == (dataset, model)
    )
    return next(matching, DEFAULT_SEEDS)


def _print(outcomes: list["Outcome"], params: Params, as_json: bool) -> None:
    from gat.report import tables
    from gat.report.series import Series
    from gat.report.table import Table
    from gat.report.wording import Unit

    ours, *gat = outcomes
    paired = tables.seed_by_seed(ours.records, gat[0].records) if gat else None
    if as_json:
        against = (
            {"against_gat": {**gat[0].summary(), "difference": paired and paired._asdict()}} if gat else {}
        )
        print_json({**ours.summary(), **against})
        return
    graph, unit = ours.job.graph, Unit.of(ours.job.graph.name)
    series = [
        Series(
            o.job.identity.label, graph.name, o.job.identity.model, o.records, len(o.records), params.margin
        )
        for o in outcomes
    ]
    notes = (
        [tables.verdict_meaning(params.margin)]
        if any(s.difference and not s.modifications for s in series)
        else []
    )
    if paired:
        gap = f"{unit.interval(paired)} (95% interval), p = {paired.p:.2g}"
        notes.insert(0, f"{series[0].model} minus GAT, seed by seed: {gap}.")
    metric = {"micro_f1": "micro-F1"}.get(graph.metric, graph.metric)
    table = tables.comparison(
        f"Test {metric}{' in %' if unit.scale == 100 else ''}, mean ± std over seeds", series, notes
    )
    rows = [
        {name: cell for name, cell in row.items() if any(other[name] for other in table.rows)}
        for row in table.rows
    ]
    click.echo(Table(table.title, rows, notes=table.notes).text())
