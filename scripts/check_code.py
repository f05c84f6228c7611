"""Hold today's code to the published rows, and if it agrees, add it to gat/store/checked.txt.

python scripts/check_code.py, in the repository's root. It takes a few minutes.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.exits import plain_exits
from gat.models import MODEL_NAMES
from gat.runs.job import make_job
from gat.runs.publish import is_slow
from gat.runs.runner import run_jobs
from gat.runs.verify import DIFFERENT, verify
from gat.store.code import CHECKED_PATH, ROUNDING, begins_with, checked_versions, code_hash
from gat.store.curves import with_whole_curve
from gat.store.record import Record
from gat.store.rows import read_rows

REPORTS = Path("reports")
# Whole runs on small generated graphs, for what no quick published row has: PPI's many epochs on batches of
# graphs, and settings that no study uses yet.
REFERENCE = Path(__file__).with_name("reference")
PPI_EPOCHS = 2
ON_CPU = Execution.from_environment(device="cpu")


def first_of_each(files: list[Path]) -> list[Record]:
    """Of each variant on each data set, the first run that succeeded on a CPU."""
    found: dict[tuple[Path, str, str, str], Record] = {}
    for file in sorted(files):
        for record, variant in read_rows(file):
            if record.result.test is not None and record.identity.device == "cpu":
                found.setdefault((file, record.identity.dataset, record.identity.model, variant), record)
    return list(found.values())


def disagreements() -> Iterator[str]:
    experiments = first_of_each(list(REPORTS.glob("seeds/*.csv")))
    others = first_of_each([*REPORTS.glob("seeds/studies/*.csv"), *REPORTS.glob("comparisons/*.seeds.csv")])
    whole = [each for each in experiments if not is_slow(each.identity)]
    whole += [each for each in others if each.identity.dataset in ("cora", "cora-lcc")]
    if missing := set(MODEL_NAMES) - {each.identity.model for each in whole}:
        yield f"No published row has the model {', '.join(missing)}."
    reference = first_of_each([REFERENCE / "rows.csv"])
    params = Params(paths={path.stem: path for path in REFERENCE.glob("*.npz")})
    on_cora = [each for each in experiments if each.identity.dataset == "cora"]
    for backend, records in ((None, whole + reference), ("torch", on_cora + reference), ("dgl", on_cora)):
        for old, new, verdict, reason in verify(params, records, 1, ON_CPU, backend):
            if verdict == DIFFERENT:
                yield f"{old.identity.label} {old.identity.settings}, on {new.identity.backend}: {reason}"

    curves = (
        with_whole_curve(REPORTS, row.record)
        for file in REPORTS.glob("seeds/*.csv")
        for row in read_rows(file)
    )
    for old in {each.identity.key: each for each in curves if each.result.curves}.values():
        identity, graph = old.identity, graph_loader(params)(old.identity.dataset)
        settings = replace(identity.experiment.settings, max_epochs=PPI_EPOCHS).as_dict()
        job = make_job(params, graph, identity.model, settings, [old.result.seed], ON_CPU, strict=False)
        (outcome,) = run_jobs([job], ON_CPU, "check")
        if not begins_with(old.result.curves, outcome.records[0].result.curves, ROUNDING):
            yield f"{identity.label}: seed {old.result.seed} starts unlike its published curve."


if __name__ == "__main__":
    with plain_exits():
        code = code_hash()
        if found := list(disagreements()):
            sys.exit("\n".join([*found, f"The code {code} does not give the published results."]))
        if code not in checked_versions():
            CHECKED_PATH.write_text(f"{CHECKED_PATH.read_text()}{code}\n")
        print(f"The code {code} gives the published results, and is in {CHECKED_PATH.name}.")
