"""Find the store entry whose seeds today's code would give again.

A hash of the source alone would throw hours away at each refactoring, and a version raised by hand gets
forgotten. So a seed records the hash, and when that has changed, behaviour decides: first a probe on a tiny
graph, then a replay of the start of a stored seed. Code that disagrees gets an entry of its own.
"""

import functools
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gat.data.graph import Graph
from gat.launch import local, resources
from gat.launch.task import Task
from gat.runs.job import Job
from gat.runs.probe import behaviours, probe_for
from gat.store.code import ROUNDING, SAME_BITS, begins_with, digest, epochs_to_replay
from gat.store.entries import Store
from gat.store.record import Identity, Record
from gat.training.stopping import stops_as_stored

# A search has hundreds of entries for one model and graph. If this many agree, the rest are not replayed.
SAMPLE = 20
GPU_SPEEDUP = 100  # roughly, to plan the replay of a GPU's seed on a CPU

log = logging.getLogger(__name__)


class _Entry(NamedTuple):
    identity: Identity
    codes: set[str]  # the hashes that its seeds record
    witnesses: list[Record]  # a seed of each hash that is in doubt


@dataclass
class _Question:
    """Where one experiment's seeds are."""

    asked: Identity
    taken: bool  # whether the entry `asked` holds seeds, true or not
    entries: list[_Entry]  # those that may be true, the likeliest first
    answer: _Entry | None = None

    @property
    def in_doubt(self) -> bool:
        return bool(self.entries and self.entries[0].witnesses)

    def decide(self, replays: Mapping[tuple[str, int], Record], code: str) -> None:
        """`replays` are by key and seed."""
        for entry in self.entries:
            if all(_agree(seed, replays[self.asked.key, seed.result.seed]) for seed in entry.witnesses):
                self.answer = entry
                return
        identity = self.asked
        if self.taken:
            curves = [each.result.curves for (key, _), each in replays.items() if key == identity.key]
            name = digest(code, identity.layer_source, curves[:1])[:8]
            identity = replace(identity, behaviour=f"{identity.behaviour}.{name}")
        self.answer = _Entry(identity, set(), [])


def with_behaviour(jobs: Sequence[Job], code: str) -> list[Job]:
    """The jobs, marked if the probe finds that their model no longer behaves as published."""
    probes = [probe_for(job.identity.model, job.graph) for job in jobs]
    found = behaviours(probes, code)
    return [
        replace(job, identity=replace(job.identity, behaviour=found[probe]))
        for job, probe in zip(jobs, probes, strict=True)
    ]


def with_true_entries(jobs: Sequence[Job], store: Store, code: str, workers: int) -> list[Job]:
    jobs, relatives = with_behaviour(jobs, code), functools.cache(store.by_experiment)
    graphs = {job.identity.fingerprint: job.graph for job in jobs}
    identities = {job.identity.key: job.identity for job in jobs}
    questions = {key: _ask(identity, store, code, relatives) for key, identity in identities.items()}

    groups = defaultdict(list)
    for question in (question for question in questions.values() if question.in_doubt):
        groups[question.asked.fingerprint, question.asked.model].append(question)
    if groups:
        log.info("Replaying the start of stored seeds, to see that today's code gives the same.")
    sample = [each for group in groups.values() for each in group[:: math.ceil(len(group) / SAMPLE)]]
    _replay(sample, graphs, code, workers)
    refuted = [g for g in groups.values() if any(each.answer not in (None, each.entries[0]) for each in g)]
    _replay([each for group in refuted for each in group if not each.answer], graphs, code, workers)

    found = {}
    for key, question in questions.items():
        if not question.entries:
            question.decide({}, code)
        found[key], codes, witnesses = question.answer or question.entries[0]
        if witnesses or found[key].behaviour:
            store.note_agreement(found[key].key, code + question.asked.layer_source, codes)
    for label in dict.fromkeys(identities[key].label for key in found if found[key].behaviour):
        log.warning("%s: the code has been edited, and its seeds are kept apart from those before.", label)
    return [
        replace(job, identity=replace(found[job.identity.key], dataset=job.identity.dataset)) for job in jobs
    ]


def _ask(
    asked: Identity, store: Store, code: str, relatives: Callable[[], Mapping[str, list[Identity]]]
) -> _Question:
    seeds = _scored(store, asked)
    entries = [_examine(asked, seeds, asked, store, code)] if seeds else []
    if asked.layer_source or any(entry is None or entry.witnesses for entry in entries):
        for other in relatives().get(asked.whatever_code.key, []):
            if other.key != asked.key and other.behaviour.partition(".")[0] == asked.behaviour:
                entries.append(_examine(other, _scored(store, other), asked, store, code))
    possible = sorted(filter(None, entries), key=lambda entry: bool(entry.witnesses))
    return _Question(asked, bool(seeds), possible)


def _scored(store: Store, entry: Identity) -> list[Record]:
    return [record for record in store.get(entry.key).values() if not record.result.error]


def _examine(entry: Identity, seeds: list[Record], asked: Identity, store: Store, code: str) -> _Entry | None:
    """None if the entry can be ruled out without training."""
    codes = {seed.provenance.code for seed in seeds}
    # A user's layer can read anything, so no hash speaks for it.
    doubted = codes if asked.layer_source else codes - {code, *store.agreements(entry.key, code)}
    replayable = [seed for seed in seeds if seed.provenance.code in doubted and seed.result.curves]
    if asked.layer_source and entry.device == "cuda" and not resources.count_gpus():
        replayable = []  # its dropout would draw otherwise on a CPU
    witnesses = {seed.provenance.code: seed for seed in reversed(replayable)}
    # Seeds that cannot be replayed rest on the probe, which speaks only for the entry that it names.
    if not seeds or (doubted - witnesses.keys() and entry.key != asked.key):
        return None
    settings = entry.experiment.settings
    if not all(stops_as_stored(settings, seed.result) for seed in replayable if seed.provenance.code != code):
        return None
    return _Entry(entry, codes, list(witnesses.values()))


def _replay(questions: Sequence[_Question], graphs: Mapping[str, Graph], code: str, workers: int) -> None:
    tasks: dict[tuple[str, int], Task] = {}
    for question in questions:
        identity, on_gpu = question.asked, question.asked.device == "cuda"
        if on_gpu and not resources.count_gpus():
            identity = replace(identity, backend="numba", device="cpu")
        slower = GPU_SPEEDUP if on_gpu and identity.device == "cpu" else 1
        for result in (seed.result for entry in question.entries for seed in entry.witnesses):
            short = {
                **identity.settings,
                "max_epochs": epochs_to_replay(result.epochs, slower * result.seconds),
            }
            task = Task.throwaway(replace(identity, settings=short), result.seed, code)
            tasks.setdefault((question.asked.key, result.seed), task)
    replays = dict(zip(tasks, local.train(list(tasks.values()), graphs, workers), strict=True))
    for question in questions:
        question.decide(replays, code)


def _agree(stored: Record, replayed: Record) -> bool:
    """Only other hardware or other code of ours excuses a difference in rounding."""
    exact = stored.identity.device == "cpu" and stored.provenance.rounds_like(replayed.provenance)
    return begins_with(stored.result.curves, replayed.result.curves, SAME_BITS if exact else ROUNDING)
