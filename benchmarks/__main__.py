"""python -m benchmarks: prints the tables of docs/performance.md. Run nothing else meanwhile."""

import sys
import time
from pathlib import Path

import click
import torch
from tabulate import tabulate

from benchmarks import baselines, commands, compiling, epochs, gpu, launches
from benchmarks.race import FAILED
from gat.launch.provenance import commit, hardware

PARTS = ("epochs", "whole-model", "scaling", "compiling", "launches", "commands", "waits", "baselines")
DATASETS = tuple(dict.fromkeys(case.dataset for case in epochs.CASES))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "fast-path", "table2"]))
@click.option(
    "--dataset", "datasets", multiple=True, type=click.Choice(DATASETS), default=DATASETS, help="For epochs."
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--seeds", multiple=True, type=int, default=(1, 100), help="For commands. Repeatable.")
@click.option("--against", type=click.Path(exists=True, resolve_path=True, path_type=Path), help="For waits.")
def main(
    parts: tuple[str, ...],
    datasets: tuple[str, ...],
    device: str,
    seeds: tuple[int, ...],
    against: Path | None,
) -> None:
    """Measure epochs against stock layers, growth with the graph, compiling, launches and whole commands."""
    if device == "cuda" and not torch.cuda.is_available():
        raise click.UsageError("torch finds no GPU.")
    started, failed = time.perf_counter(), False
    print(f"{hardware(device)}, torch {torch.__version__}, commit {commit()}")
    tables = {
        "epochs": epochs.on_a_cpu(datasets) if device == "cpu" else gpu.epochs(datasets, device),
        "fast-path": gpu.epochs(datasets, device),
        "table2": gpu.table2(datasets, device),
        "whole-model": epochs.whole_model(),
        "scaling": epochs.scaling(device),
        "compiling": compiling.first_uses(),
        "baselines": baselines.fits(),
        "launches": launches.launches(),
        "commands": commands.against_a_script(seeds),
        "waits": commands.waits(against),
    }
    for part in parts or PARTS:
        for title, rows in tables[part]:
            print(f"\n## {title}\n\n{tabulate(rows, 'keys', 'github', disable_numparse=True)}", flush=True)
            failed |= any(FAILED in row.values() for row in rows)
    print(f"\nThis took {(time.perf_counter() - started) / 60:.1f} minutes.")
    sys.exit(int(failed))


main()
