"""gat-bench info."""

import click

from gat.cli.common import DATASET_HELP, json_option, local_params, print_json, reading_options
from gat.data.reading import Reading
from gat.exits import plain_exits


@click.command()
@click.option("--dataset", required=True, metavar="NAME|PATH", help=DATASET_HELP)
@reading_options
@json_option
@plain_exits()
def info(dataset: str, reading: Reading, as_json: bool) -> None:
    """Count a data set's nodes, edges, features, classes and splits."""
    from gat.config.graphs import graph_loader

    graph = graph_loader(local_params(), reading)(dataset)
    if as_json:
        print_json({"dataset": graph.name, **graph.counts(), "fingerprint": graph.fingerprint})
        return
    remarks = {
        "edges": "  (directed, with one loop for each node)",
        "features": f"  (scaling: {graph.scaling})",
    }
    click.echo(f"{graph.name}, fingerprint {graph.fingerprint}")
    for name, count in graph.counts().items():
        click.echo(f"{name:<9}{count:>10,}{remarks.get(name, '')}")
