"""gat-bench predict and explain."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gat.cli.common import local_params, reading_options
from gat.data.reading import Reading
from gat.exits import plain_exits

if TYPE_CHECKING:
    from gat.data.graph import Graph
    from gat.training.saved_model import SavedModel

model_argument = click.argument("model_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
graph_option = click.option(
    "--dataset",
    metavar="NAME|PATH",
    help="The graph, which needs no labels. Default: the one it was trained on, if that has a name.",
)


@click.command()
@model_argument
@graph_option
@reading_options
@click.option(
    "--out", default="predictions.csv", show_default=True, type=click.Path(dir_okay=False, path_type=Path)
)
@plain_exits()
def predict(model_file: Path, dataset: str | None, reading: Reading, out: Path) -> None:
    """Write each node's class and probabilities, from a model saved with --save."""
    from gat.files import write_csv
    from gat.insight.inference import prediction_table

    columns = prediction_table(*_open(model_file, dataset, reading))
    write_csv(out, list(columns), zip(*columns.values(), strict=True))
    click.echo(f"Wrote {len(columns['id']):,} predictions to {out}")


@click.command()
@model_argument
@graph_option
@reading_options
@click.option(
    "--node", help="The id of the node whose neighbourhood to draw. Default: one with about 12 neighbours."
)
@click.option(
    "--out", default="explanation", show_default=True, type=click.Path(file_okay=False, path_type=Path)
)
@plain_exits()
def explain(model_file: Path, dataset: str | None, reading: Reading, node: str | None, out: Path) -> None:
    """Export and draw the attention of a model saved with --save."""
    from gat.insight import explain as module

    explanation = module.explain(*_open(model_file, dataset, reading), out, node)
    for number, share in enumerate(explanation.evenness, start=1):
        click.echo(
            f"Layer {number}: the attention's entropy is {share:.2%} of uniform attention's, on average."
        )
    for path in explanation.files:
        click.echo(f"Wrote {path}")


def _open(model_file: Path, dataset: str | None, reading: Reading) -> tuple["SavedModel", "Graph"]:
    from gat.config.graphs import graph_loader
    from gat.data.public import DATASET_NAMES
    from gat.errors import InputError
    from gat.training.saved_model import SavedModel

    model, params = SavedModel.open(model_file), local_params()
    if dataset is None and model.dataset not in {*DATASET_NAMES, *params.paths}:
        raise InputError(f"The model was trained on {model.dataset}: give a graph's path with --dataset.")
    return model, graph_loader(params, reading, for_training=False)(dataset or model.dataset)
