"""python -m benchmarks: prints the tables of docs/performance.md. Run nothing else meanwhile."""

import click
import torch
from tabulate import tabulate

from benchmarks import commands, epochs
from gat.launch.provenance import commit, hardware

PARTS = ("epochs", "scaling", "commands")
DATASETS = ("cora", "citeseer", "pubmed", "ppi")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--dataset", "datasets", multiple=True, default=DATASETS, help="For the epochs part.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def main(parts: tuple[str, ...], datasets: tuple[str, ...], device: str) -> None:
    """Measure time per epoch against stock layers, growth with the graph, and whole commands."""
    if device == "cuda" and not torch.cuda.is_available():
        raise click.UsageError("torch finds no GPU.")
    print(f"{hardware(device)}, torch {torch.__version__}, commit {commit()}")
    tables = (epochs.compare(datasets, device), epochs.scaling(device), commands.whole_commands())
    for part, rows in zip(PARTS, tables, strict=True):
        if part in (parts or PARTS):
            print(f"\n{tabulate(list(rows), 'keys', 'github', disable_numparse=True)}", flush=True)


main()
