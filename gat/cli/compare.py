"""gat-bench compare: tune several models alike, and test the winners."""

import logging
import sys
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
from gat.config.comparison import SEEDS_ON_EACH_SPLIT, Comparison, make_comparison
from gat.config.execution import Execution
from gat.config.yaml_text import parse_assignments
from gat.data.reading import Reading
from gat.errors import InputError
from gat.exits import plain_exits
from gat.models import MODEL_NAMES

log = logging.getLogger(__name__)


@click.command()
@click.argument("name", required=False)
@click.option("--dataset", "datasets", multiple=True, metavar="NAME|PATH", help=f"{DATASET_HELP} Repeatable.")
@reading_options
@click.option(
    "--model",
    "models",
    multiple=True,
    help=f"{', '.join(MODEL_NAMES)}, or your own module:Class. Repeatable.",
)
@click.option("--trials", type=int, help=f"Settings that each model tries. Default: {Comparison.trials}.")
@click.option(
    "--splits",
    type=int,
    help="0 is the graph's own split, and N is splits 1 to N. "
    f"Default: {Comparison.splits}, or 0 if your files bring a split.",
)
@click.option(
    "--seeds",
    type=int,
    help=f"Fresh seeds for each winner. Default: {SEEDS_ON_EACH_SPLIT}, or {Comparison.seeds} on one split.",
)
@set_option
@click.option(
    "--space",
    multiple=True,
    metavar="KEY=VALUES",
    help="Change the search space, as in width=[64,256] or 'lr={log: [0.001, 0.1]}'. Repeatable.",
)
@backend_option
@execution_options
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the tables as Markdown, CSV and LaTeX, and a picture, to this folder.",
)
@json_option
@plain_exits()
def compare(
    name: str | None,
    datasets: tuple[str, ...],
    reading: Reading,
    models: tuple[str, ...],
    trials: int | None,
    splits: int | None,
    seeds: int | None,
    assignments: tuple[str, ...],
    space: tuple[str, ...],
    backend: str | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare models fairly: each gets the same search, and each split chooses by validation alone.

    NAME is an entry of `comparisons` in params.yaml, whose keys the options replace.
    """
    from gat.comparison.search import run_comparison
    from gat.config.graphs import graph_loader

    params, execution = local_params(), Execution.from_environment(**options)
    flags = {
        "dataset": datasets or None,
        "model": models or None,
        "trials": trials,
        "splits": splits,
        "seeds": seeds,
        "space": parse_assignments(space) or None,
    }
    entry = {**parse_assignments(assignments), **{key: v for key, v in flags.items() if v is not None}}
    if name is None and not (datasets and models):
        raise InputError(
            "Give --dataset and a --model for each model, or name a comparison from params.yaml."
        )
    comparison = make_comparison("compare", entry) if name is None else params.comparison(name, entry)

    graphs = list(map(graph_loader(params, reading), comparison.datasets))
    done = run_comparison(params, comparison, graphs, execution, backend)
    if as_json:
        print_json(done.as_json())
    else:
        click.echo(done.as_text())
    if out:
        log.info("See %s", done.write(out))
    elif not as_json:
        log.info("Add --out DIR for the chosen settings, LaTeX and a picture. Nothing is trained twice.")
    sys.exit(int(not done.is_whole))
