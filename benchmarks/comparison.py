"""python -m benchmarks.comparison: how long `gat-bench compare` takes with its defaults.

Each case starts with an empty store and MLflow on. Run nothing else meanwhile.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from gat.files import write_csv
from gat.home import mirror
from gat.launch.provenance import commit, hardware

MODELS = ("gat", "gatv2", "gcn", "sage", "mlp")
CASES = ("generated", "cora")


def write_graph(folder: Path, nodes: int = 1000, features: int = 32, classes: int = 4) -> None:
    """Each node starts five edges, about 60% of them within its class, which its features hint at."""
    random = np.random.default_rng(0)
    labels = np.arange(nodes) % classes
    values = random.normal(size=(nodes, features)) + 0.25 * random.normal(size=(classes, features))[labels]
    sources = np.repeat(np.arange(nodes), 5)
    anywhere = random.integers(nodes, size=len(sources))
    alike = anywhere - labels[anywhere] + labels[sources]
    targets = np.where(random.random(len(sources)) < 0.5, alike, anywhere)
    header = ["id", "label", *(f"x{column}" for column in range(features))]
    rows = ([node, f"class {labels[node]}", *values[node].round(4).tolist()] for node in range(nodes))
    write_csv(folder / "nodes.csv", header, rows)
    write_csv(
        folder / "edges.csv", ["source", "target"], zip(sources.tolist(), targets.tolist(), strict=True)
    )


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(CASES))
@click.option(
    "--cold", is_flag=True, help="Compile every kernel anew, as the first command on a machine does."
)
def main(cases: tuple[str, ...], cold: bool) -> None:
    """Time five built-in models on two workers, on a generated graph of 1,000 nodes and on Cora."""
    print(f"{hardware('cpu')}, commit {commit()}")
    for case in cases or CASES:
        with tempfile.TemporaryDirectory() as home:
            write_graph(Path(home) / "generated")
            variables = {
                "GAT_BENCH_HOME": home,
                "GAT_BENCH_MIRROR": mirror() or "",
                "GAT_BENCH_TRACKING": "on",
            }
            variables.update({"NUMBA_CACHE_DIR": f"{home}/kernels"} if cold else {})
            command = [sys.executable, "-m", "gat", "compare", "--device=cpu", "--workers=2", "--dataset"]
            command += [f"{home}/{case}" if case == "generated" else case, *(f"--model={m}" for m in MODELS)]
            started = time.perf_counter()
            subprocess.run(command, env=os.environ | variables, check=True)
            print(f"{case}: {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
