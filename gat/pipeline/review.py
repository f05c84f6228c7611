"""Whether the published rows are those that the project's pipeline would write today. Nothing here trains."""

import functools
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gat.comparison.baselines import published_searches
from gat.comparison.search import run_comparison
from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.data.graph import Graph
from gat.errors import InputError, unknown_name
from gat.families import family_of
from gat.pipeline.inputs import entry_names
from gat.report.build import Report
from gat.report.searches import TRIALS, Search
from gat.report.wording import counted, listed
from gat.runs.job import Job, Outcome
from gat.runs.plan import plan_entry
from gat.runs.verify import Group
from gat.store.paths import experiment_rows_path, study_rows_path
from gat.store.record import Identity, Record
from gat.store.rows import Row, of_main_device, read_rows

_ON_CPU = Execution(device="cpu")
_ROWS_PATHS: dict[str, Callable[[Path, str], Path]] = {
    "experiments": experiment_rows_path,
    "studies": study_rows_path,
    "comparisons": lambda reports, name: reports / "comparisons" / f"{name}{TRIALS}",
}
_ONLY_BY_CHECKSUM = ("seeds/crosscheck", "curves", "classes", "attention")
Run = tuple[str, str, int]  # a label, a key and a seed


class Review:
    """The faults of the entries of params.yaml that have one of `names`, or of all entries."""

    def __init__(self, report: Report, names: Collection[str]) -> None:
        self.folder, self.params, self.searches = report.folder, report.params, report.searches
        self.load = graph_loader(self.params)
        self.faults: dict[str, str] = {}  # by a file's path from the reports' folder
        self.graphs: dict[str, Graph] = {}  # by their names in the rows
        self.groups: dict[Group, list[Record]] = defaultdict(list)  # the rows that can be trained again
        self.rows = self.shipped = 0
        self.unlisted = [name for name in report.searches if name not in self.params.comparisons]
        entries = [(section, name) for section in _ROWS_PATHS for name in entry_names(self.params, section)]
        entries += [("comparisons", name) for name in self.unlisted]
        for name in set(names) - (known := {name for _, name in entries}):
            raise unknown_name("experiment, study or comparison", name, known)
        for section, name in (each for each in entries if each[1] in names or not names):
            try:
                self.params.check(f"{section}.{name}")
                if section == "comparisons":
                    self._check_comparison(name)
                else:
                    self._check_entry(section, name)
            except InputError as error:
                self.faults[_ROWS_PATHS[section](Path(), name).as_posix()] = str(error)

    def scope(self, retrained: Sequence[Record]) -> dict[str, list[str]]:
        """Phrases that say what was checked and what was not."""
        done = {Row(record).content for record in retrained}
        counts = {
            group: sum(Row(r).content in done for r in rows) for group, rows in self.groups.items() if rows
        }
        unsampled = [f"{g.variant or g.model} in {g.entry}" for g in counts if not (counts[g] or g.is_trial)]
        rest = self.rows - self.shipped - sum(counts.values())
        others = [name for name in _ONLY_BY_CHECKSUM if (self.folder / name).exists()]
        checked = {
            "the pages and pictures against the rows": True,
            f"{counted(self.rows, 'row')} against params.yaml, the data and your models' source": True,
            f"{counted(self.shipped, 'shipped row')} against the package": self.shipped,
            f"{counted(len(retrained), 'run')} by training again": retrained,
        }
        unchecked = {
            f"the scores of {counted(rest, 'other row')} (--minutes and --seeds train more)": rest,
            f"any test score of {listed(unsampled, 10)}": unsampled,
            f"whether runs are missing from {listed(self.unlisted)} (not in params.yaml)": self.unlisted,
            f"{listed(others)}, except by checksum": others,
        }
        return {
            "checked": [*filter(checked.get, checked)],
            "not_checked": [*filter(unchecked.get, unchecked)],
        }

    def _check_entry(self, section: str, name: str) -> None:
        entry = getattr(self.params, section)[name]
        rows = of_main_device(read_rows(_ROWS_PATHS[section](self.folder, name)))
        self._check_data_and_source(entry.datasets, [row.record for row in rows])
        for record, variant in rows:
            self.groups[Group(name, variant, record.identity.model)].append(record)
        found = [_run(r.identity, r.result.seed, variant) for r, variant in rows if _is_scored(r)]
        plan = plan_entry(self.params, entry, self.load, _ON_CPU, check=False)
        asked = [_run(job.identity, seed, variant) for variant, job in plan for seed in job.seeds]
        if entry.cpu_seeds:  # the later seeds are optional
            asked = [run for run in asked if run[-1] < entry.cpu_seeds or run in found]
        _require_same(asked, found)

    def _check_comparison(self, name: str) -> None:
        searches = self.searches.get(name, [])
        records = [record for search in searches for record in search.records]
        comparison = None if name in self.unlisted else self.params.comparison(name)
        datasets = comparison.datasets if comparison else {search.dataset for search in searches}
        graphs, shipped = self._check_data_and_source(datasets, records), self._check_shipped(searches)
        for search in searches:
            for is_trial, runs in ((True, [each.record for each in search.trials]), (False, search.runs)):
                group = Group(name, search.variant, search.model, is_trial)
                self.groups[group] += [r for r in runs if (r.identity.key, r.result.seed) not in shipped]
        if comparison is None:
            return
        by_run = {_run(each.identity, each.result.seed): each for each in records}

        def look_up(jobs: Sequence[Job], *_: Any, **__: Any) -> list[Outcome]:
            asked = [_run(job.identity, seed) for job in jobs for seed in job.seeds]
            _require_same(asked, filter(by_run.__contains__, asked))
            return [Outcome(job, [by_run[_run(job.identity, seed)] for seed in job.seeds]) for job in jobs]

        # Which runs are due depends on the scores, so the comparison is replayed on the rows.
        logging.disable(logging.WARNING)
        try:
            replayed = run_comparison(self.params, comparison, graphs, _ON_CPU, fresh=True, run=look_up)
        finally:
            logging.disable(logging.NOTSET)
        finished = [replace(s, runs=[*filter(_is_scored, s.runs)]) for s in searches]
        _require_same(_runs_of(replayed.searches), _runs_of(finished))

    def _check_data_and_source(self, datasets: Iterable[str], records: Sequence[Record]) -> list[Graph]:
        """Refuse rows of other data or of an edited model, and return the graphs."""
        self.rows += len(records)
        graphs = {graph.fingerprint: graph for graph in map(self.load, datasets)}
        source_hash = functools.cache(lambda model, versions: family_of(model).source_hash(model, versions))
        for record in records:
            dataset, model = record.identity.dataset, record.identity.model
            if record.identity.fingerprint not in graphs:
                raise InputError(f"Its runs on {dataset} are not of the data that params.yaml names.")
            self.graphs[dataset] = graphs[record.identity.fingerprint]
            if record.identity.layer_source != source_hash(model, record.provenance.versions):
                raise InputError(f"Its runs of {model} were not trained by today's source.")
        return list(graphs.values())

    def _check_shipped(self, searches: Sequence[Search]) -> set[tuple[str, int]]:
        """Return the key and seed of each row that the package has too. Those need no training."""
        claimed = [record for search in searches if search.shipped for record in search.records]
        outcomes = defaultdict(set)
        for search in published_searches({record.identity.fingerprint for record in claimed}):
            for record in search.records:
                outcomes[record.identity.key, record.result.seed].add(record.result.outcome)
        shipped = set()
        for record in claimed:
            if (run := (record.identity.key, record.result.seed)) in outcomes:
                if record.result.outcome not in outcomes[run]:
                    raise InputError(f"A run of {record.identity.label} is not as gat-bench ships it.")
                shipped.add(run)
        self.shipped += len(shipped)
        return shipped


def _is_scored(record: Record) -> bool:
    """Whether a run that is due a test score has one, or diverged."""
    return record.is_final and not record.untested


def _run(identity: Identity, seed: int, variant: str = "") -> Run:
    """What params.yaml decides of a run: all but the machine and the code."""
    key = replace(identity.without_machine, layer_source="", code_hash="").key
    return f"{variant or identity.model} on {identity.dataset}", key, seed


def _runs_of(searches: Iterable[Search]) -> list[Run]:
    return [_run(r.identity, r.result.seed, search.variant) for search in searches for r in search.records]


def _require_same(asked: Iterable[Run], found: Iterable[Run]) -> None:
    wanted, present = Counter(asked), Counter(found)
    differences = {
        "It lacks {} that params.yaml asks for": wanted - present,
        "It has {} that params.yaml does not ask for, or asks for only once": present - wanted,
    }
    sentences = [
        f"{text.format(counted(runs.total(), 'run'))}, such as seed {min(runs)[2]} of {min(runs)[0]}."
        for text, runs in differences.items()
        if runs
    ]
    if sentences:
        raise InputError(" ".join(sentences))
