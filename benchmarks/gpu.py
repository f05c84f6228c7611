"""A GPU's fast path beside the plain one and stock layers, and Table 2's GAT rows trained on it."""

import statistics
import time
from collections.abc import Iterator, Sequence

from benchmarks.epochs import Table, peers_on
from benchmarks.race import ROOT, Entry, megabytes, milliseconds, race, speed
from gat.config.execution import Execution
from gat.config.params import Params
from gat.readers.load import load_graph
from gat.references.velickovic import TABLE_2
from gat.report.experiments import Reproduction
from gat.report.reading import command_sample
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from gat.store.paths import experiment_rows_path
from gat.store.rows import read_rows

# For each data set: our model, its stack of seeds, and the target for an epoch on an H100 or H200, in ms.
CASES: dict[str, list[tuple[str, int, float]]] = {
    "cora": [("gat", 1, 1.5), ("gat", 100, 6)],
    "pubmed": [("gat", 100, 12)],
    "ppi": [("gat", 1, 45), ("const-gat", 1, 22)],
}


def epochs(datasets: Sequence[str], device: str) -> Iterator[Table]:
    """The peers train one seed of GAT."""
    peers = peers_on(device)
    peers += ["compiled PyG"] * ("stock PyG" in peers)
    for graph in (load_graph(name) for name in CASES if name in datasets):
        runs = [(path, *case) for case in CASES[graph.name] for path in ("fast path", "torch")]
        entries = [Entry(f"{path} x{seeds}", model, graph) for path, model, seeds, _ in runs]
        results = race([*entries, *(Entry(peer, "gat", graph) for peer in peers)], device)
        of_peers = dict(zip(peers, results[len(runs) :], strict=True))
        runs += [(peer, "gat", 1, 0) for peer in peers]
        yield (
            f"An epoch on {graph.name}",
            [
                {
                    "Implementation": name,
                    "Model": model,
                    "Seeds": str(seeds),
                    "ms per epoch": milliseconds(result.seconds * seeds),
                    "Target": f"{target:g}" if name == "fast path" else "",
                    **{
                        f"Speed for a seed against {peer}": speed(result, theirs)
                        for peer, theirs in of_peers.items()
                    },
                    "Peak MB": megabytes(result),
                }
                for (name, model, seeds, target), result in zip(runs, results, strict=True)
            ],
        )


def table2(datasets: Sequence[str], device: str, seeds: int = 100) -> Iterator[Table]:
    """The seeds go into the store, from where `gat-bench report` publishes them."""
    execution, rows = Execution.from_environment(device=device, tracking="off"), []
    for name in (name for name in TABLE_2.datasets if name in datasets):
        job = make_job(Params(), load_graph(name), "gat", {}, range(seeds), execution, backend="torch")
        started = time.perf_counter()
        (outcome,) = run_jobs([job], execution, mode="fresh")
        if outcome.failed:
            raise RuntimeError(f"{len(outcome.failed)} seeds failed: {outcome.failed[0].result.error}")
        seconds, sample = time.perf_counter() - started, command_sample(name, outcome.records, None)
        published = read_rows(experiment_rows_path(ROOT / "reports", f"{name}-gat"))
        on_cpu = {r.result.seed: r.result.test or 0 for r, *_ in published if r.identity.device == "cpu"}
        shared = sorted(on_cpu.keys() & sample.by_unit.keys())
        rows.append(
            {
                **Reproduction(sample).shown(),
                "Published, on a CPU": sample.unit.score(statistics.fmean(on_cpu[seed] for seed in shared)),
                "Seeds with the same score": str(
                    sum(abs(on_cpu[k] - sample.by_unit[k]) < 1e-6 for k in shared)
                ),
                "Trained with": "; ".join(sorted({each.provenance.versions for each in outcome.records})),
                "Wall seconds": f"{seconds:.0f}",
            }
        )
    yield "Table 2, trained again", rows
