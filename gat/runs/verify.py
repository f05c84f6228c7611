"""Train published seeds again, and say whether they come out the same."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from gat.store.record import Record

IDENTICAL, WITHIN_NOISE, DIFFERENT = "identical", "within seed noise", "different"
# Two independent seeds differ by sqrt(2) standard deviations. Three times that is rare.
NOISE_LIMIT = 3 * math.sqrt(2)
STD_OF_A_LONE_SEED = 0.01


class Check(NamedTuple):
    published: Record
    retrained: Record
    verdict: str
    reason: str


def verify(
    params: Params, published: Sequence[Record], count: int, execution: Execution, backend: str | None
) -> list[Check]:
    """Retrain the first `count` seeds of each experiment, with the settings that its rows record."""
    by_key = defaultdict(list)
    for record in (record for record in published if record.settled):
        by_key[record.identity.key].append(record)
    groups, load, jobs = list(by_key.values()), graph_loader(params), []
    for records in groups:
        identity, seeds = records[0].identity, [record.result.seed for record in records[:count]]
        graph, settings = load(identity.dataset), identity.experiment.settings.as_dict()
        # A run published from a GPU takes this machine's default instead.
        chosen = backend or (
            identity.backend if identity.device == "cpu" and execution.device != "cuda" else "auto"
        )
        jobs.append(
            make_job(
                Params(), graph, identity.model, settings, seeds, execution, backend=chosen, strict=False
            )
        )
    return [
        Check(old, new, *judge(old, new, _seed_noise(records)))
        for records, outcome in zip(groups, run_jobs(jobs, execution, "check"), strict=True)
        for old, new in zip(records, outcome.records, strict=False)
    ]


def judge(old: Record, new: Record, noise: float) -> tuple[str, str]:
    if old.identity.fingerprint != new.identity.fingerprint:
        return DIFFERENT, "the data has changed"
    if old.result.outcome == new.result.outcome:
        return IDENTICAL, ""
    if old.result.test is None or new.result.test is None:
        return DIFFERENT, new.result.error or "the published seed had failed"
    same_machine = replace(old.provenance, commit="") == replace(new.provenance, commit="")
    if same_machine and old.identity.key == new.identity.key and new.identity.device == "cpu":
        return DIFFERENT, "the same hardware, versions and backend must give the same bits"
    if abs(old.result.test - new.result.test) > NOISE_LIMIT * noise:
        return DIFFERENT, f"further apart than {NOISE_LIMIT:.1f} standard deviations of the seeds"
    return WITHIN_NOISE, "other hardware, versions or backend"


def _seed_noise(records: Sequence[Record]) -> float:
    scores = [record.result.test for record in records if record.result.test is not None]
    return statistics.stdev(scores) if len(scores) > 1 else STD_OF_A_LONE_SEED
