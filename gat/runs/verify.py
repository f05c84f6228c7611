"""Train published seeds again, and say whether they come out the same.

A seed has the same draws on every machine, so only rounding may set a rerun apart. Rounding can also tip
which of two nearly equal epochs is kept, so a row is compared at the epoch that it names.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from gat.config.execution import Execution
from gat.config.graphs import Loader
from gat.config.params import Params
from gat.data.graph import TEST, VAL, Graph
from gat.data.resplit import with_split
from gat.families import family_of
from gat.runs.job import Job, make_job
from gat.runs.publish import is_slow
from gat.runs.runner import run_jobs
from gat.settings import Changes, Settings, is_user_model
from gat.store.record import Record
from gat.store.rows import Row
from gat.training.result import SeedResult

IDENTICAL, WITHIN_NOISE, DIFFERENT = "identical", "within seed noise", "different"
# What rounding may do to any run. docs/ablations.md has the measurements.
LIMITS = {"test": 0.003, "val": 0.004, "val_loss": 0.002}
# Some runs amplify rounding. Twins, whose learning rate differs in its last bits, measure by how much.
# Three can agree by chance, so a row that fails beside them gets more.
TWINS, MORE_TWINS, TWIN_FACTOR = 3, 12, 3
BATCH = 16  # runs between two looks at the clock
_WORDS = {"test": "test score", "val": "validation score", "val_loss": "validation loss"}


class Check(NamedTuple):
    published: Record
    retrained: Record
    verdict: str
    reason: str

    def numbers(self) -> dict[str, Any]:
        """A row of --json. A trial shows its validation score, since it has no other."""
        old, new = self.published.result, self.retrained.result
        score = "val" if self.published.untested else "test"
        names = {"experiment": self.published.identity.label, "seed": old.seed, "score": score}
        scores = {"published": getattr(old, score), "now": getattr(new, score)}
        return {**names, **scores, "verdict": self.verdict, "reason": self.reason}


class Group(NamedTuple):
    """The trials or the tested runs of one model or variant, in one entry of params.yaml."""

    entry: str
    variant: str
    model: str
    is_trial: bool = False


def verify_sample(
    groups: Mapping[Group, Sequence[Record]], count: int, minutes: float, retrain: Callable[..., list[Check]]
) -> list[Check]:
    """Call `retrain` on up to `count` rows of each group, as far as they fit into `minutes`.

    One run of each of the user's models trains whatever it costs, since a row's seconds may be forged too.
    """
    deadline, pending, checks = time.monotonic() + 60 * minutes, _draw(groups, count), list[Check]()
    required = {r.identity.model: r for r in reversed(pending) if minutes and is_user_model(r.identity.model)}
    batch = list(required.values())
    while True:
        left = deadline - time.monotonic() - sum(map(_cost, batch))
        for record in pending:
            if len(batch) < BATCH and record not in batch and _cost(record) <= left:
                batch.append(record)
                left -= _cost(record)
        if not batch:
            return checks
        checks += retrain(batch)
        pending, batch = [record for record in pending if record not in batch], []


def _draw(groups: Mapping[Group, Sequence[Record]], count: int) -> list[Record]:
    """The sample in order: one row of each group before any second, the user's first, and entries in turn."""
    ranked, turns = [], Counter[tuple[str, bool]]()
    for group, records in groups.items():
        # The rows themselves choose the sample, so it is repeatable, and any edit draws another.
        generator = random.Random(repr([record.result.outcome for record in records]))
        turns[group.entry, group.is_trial] += 1
        rank = group.is_trial, not is_user_model(group.model), turns[group.entry, group.is_trial]
        for failed in (False, True):  # calling a poor run diverged would take it out of the mean
            rows = [record for record in records if record.is_final and bool(record.result.error) == failed]
            for place, record in enumerate(generator.sample(rows, min(count, len(rows)))):
                ranked.append(((place, failed, *rank, _cost(record)), record))
    ranked.sort(key=lambda pair: pair[0])
    return list({Row(record).content: record for _, record in ranked}.values())


def _cost(record: Record) -> float:
    """Seconds for a rerun and the twins that it may need. What took a GPU minutes may take a CPU hours."""
    on_gpu = record.identity.device == "cuda" and is_slow(record.identity)
    return (2 + TWINS) * (1 + record.result.seconds * (100 if on_gpu else 1))


def verify(load: Loader, olds: Sequence[Record], execution: Execution, backend: str | None) -> list[Check]:
    """Train each row again with its settings, on the graph that `load` gives for its data set's name."""
    jobs = []
    for old in olds:
        identity, seeds = old.identity, [old.result.seed]
        graph, settings = load(identity.dataset), identity.experiment.settings.as_dict()
        # A run published from a GPU takes this machine's default instead.
        same_way = identity.device == "cpu" and execution.device != "cuda"
        # As a default, it is ignored by models that can run on only one backend.
        defaults = Params(backend=backend or (identity.backend if same_way else "auto"))
        jobs.append(make_job(defaults, graph, identity.model, settings, seeds, execution, strict=False))

    news = [
        new.without_test() if old.untested else new
        for old, new in zip(olds, _train(jobs, execution), strict=True)
    ]
    verdicts = {i: found for i, job in enumerate(jobs) if (found := judge(olds[i], news[i], job.graph))}
    unexplained = [i for i in range(len(jobs)) if i not in verdicts]
    for count in (TWINS, MORE_TWINS):
        twins = [twin for i in unexplained for twin in _twins(olds[i], jobs[i], count)]
        reruns = (record.result for record in _train(twins, execution))
        for i in unexplained:
            verdicts[i] = judge_by_twins(olds[i], [*islice(reruns, 1 + count)], jobs[i].graph)
        unexplained = [i for i in unexplained if verdicts[i][0] == DIFFERENT]
    return [Check(olds[i], news[i], *verdicts[i]) for i in range(len(jobs))]


def judge(old: Record, new: Record, graph: Graph) -> tuple[str, str] | None:
    """The verdict and its reason, or None where one rerun cannot decide."""
    if old.identity.fingerprint != new.identity.fingerprint:
        return DIFFERENT, "the data has changed"
    if old.result.outcome == new.result.outcome:
        return IDENTICAL, ""
    if old.result.error or new.result.error:
        return DIFFERENT, new.result.error or "the published seed had failed"
    same_way = old.identity.key == new.identity.key and old.provenance.rounds_like(new.provenance)
    if same_way and new.identity.device == "cpu":
        return DIFFERENT, "the same code, hardware and versions must give the same bits"
    last_epoch = min(old.result.epochs, old.identity.experiment.settings.max_epochs)
    if new.result.epochs and not 1 <= old.result.best_epoch <= last_epoch:
        return DIFFERENT, "its kept epoch is not one of its epochs"
    excess = _excess(old.result, new.result, _limits(old, graph))
    if old.result.best_epoch == new.result.best_epoch and not excess:
        return WITHIN_NOISE, "rounding explains the difference"
    return None if new.result.epochs else (DIFFERENT, excess or "this model has no epochs")


def judge_by_twins(old: Record, reruns: Sequence[SeedResult], graph: Graph) -> tuple[str, str]:
    """Judge by `reruns`, which end at the epoch that `old` kept: the seed itself, then its twins."""
    if failures := [run.error for run in reruns if run.error]:
        return DIFFERENT, failures[0]
    limits = {
        name: limit + TWIN_FACTOR * max(_gap(name, reruns[0], twin) for twin in reruns)
        for name, limit in _limits(old, graph).items()
    }
    if excess := _excess(old.result, reruns[0], limits):
        return DIFFERENT, f"in epoch {old.result.best_epoch}, {excess}"
    if not _could_be_kept(old.identity.experiment.settings, reruns[0], limits):
        return DIFFERENT, f"the stopping rule would not keep epoch {old.result.best_epoch}"
    score = reruns[0].val if old.result.test is None else reruns[0].test
    return WITHIN_NOISE, f"rounding explains it: epoch {old.result.best_epoch} scores {score:.4f} here"


def _train(jobs: Sequence[Job], execution: Execution) -> list[Record]:
    return [outcome.records[0] for outcome in run_jobs(jobs, execution, "check")] if jobs else []


def _twins(old: Record, job: Job, count: int) -> list[Job]:
    settings, twins = job.identity.experiment.settings, []
    # A user's layer draws from torch's generators, so on another kind of device it is another seed.
    draws_differ = not family_of(job.identity.model).portable and job.identity.device != old.identity.device
    for number in range(1 + count):
        changes: Changes = {"patience": None, "keep_on": "last", "max_epochs": old.result.best_epoch}
        changes["lr"] = settings.lr * (1 + number * 2**-21)
        identity = replace(job.identity, settings=settings.updated(changes).differences())
        twins.append(Job(job.graph, identity, (old.result.seed + number * draws_differ,)))
    return twins


def _limits(old: Record, graph: Graph) -> dict[str, float]:
    """The gaps that rounding may cause. On a small graph, they allow for one node of this split."""
    graph = with_split(graph, old.identity.experiment.settings.split)
    one_node = {"test": 1 / len(graph.nodes_in(TEST)), "val": 1 / len(graph.nodes_in(VAL))}
    return {name: max(limit, min(one_node.get(name, 0), 0.01)) + 1e-9 for name, limit in LIMITS.items()}


def _gap(name: str, one: SeedResult, other: SeedResult) -> float:
    return abs((getattr(one, name) or 0) - (getattr(other, name) or 0))


def _excess(old: SeedResult, new: SeedResult, limits: dict[str, float]) -> str:
    for name, limit in limits.items():
        if getattr(old, name) is not None and not (gap := _gap(name, old, new)) <= limit:
            return f"the {_WORDS[name]} differs by {gap:.4f}, and rounding explains {limit:.4f}"
    return ""


def _could_be_kept(settings: Settings, rerun: SeedResult, limits: dict[str, float]) -> bool:
    """Whether the last epoch of `rerun` is, up to rounding, the best so far."""
    scores, losses = rerun.curves["val_score"], rerun.curves["val_loss"]
    score = max(scores) - scores[-1] <= 2 * limits["val"]
    loss = losses[-1] - min(losses) <= 2 * limits["val_loss"]
    return {"score": score, "loss": loss, "both": score and loss, "last": True}[settings.keep_on]
