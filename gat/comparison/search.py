"""Train the trials, let each split choose, train the winners again, and add splits until it is settled."""

import itertools
import logging
import random
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gat.comparison.baselines import shipped_searches
from gat.comparison.plan import PlannedSearch, looks_on, plan_searches
from gat.config.comparison import Comparison
from gat.config.execution import Execution
from gat.config.params import Params
from gat.data.graph import Graph
from gat.data.reading import ReadOptions
from gat.errors import InputError
from gat.launch.local import reusing_workers
from gat.report import comparisons as pages
from gat.report.comparisons import Tuned, mean_ranks, tuned_models
from gat.report.searches import Search, read_searches, write_searches
from gat.report.wording import counted, duration
from gat.runs.job import Job, Outcome
from gat.runs.runner import count_workers, export_models, run_jobs
from gat.store.record import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ComparisonResult:
    comparison: Comparison
    plans: Sequence[PlannedSearch]
    searches: Sequence[Search]  # one for each plan
    unsaved: bool = False  # whether the store could not take everything
    interrupted: bool = False  # whether Ctrl-C ended it, so that this is the result of its last look

    @cached_property
    def tuned(self) -> list[Tuned]:
        return tuned_models(self.searches, self.comparison.tie_margin)

    @property
    def is_whole(self) -> bool:
        """A failed trial only loses. A winner that fails, or none at all, leaves a gap in the table."""
        gaps = (not each.runs or any(run.result.error for run in each.runs) for each in self.searches)
        return not (self.unsaved or any(gaps))

    def as_json(self) -> dict[str, Any]:
        return {
            "comparison": self.comparison.name,
            "search": self.comparison.search,
            "tie_margin": self.comparison.tie_margin,
            "in_question": next(each.sample.name for each in self.tuned if each.in_question),
            "space": {key: values.written for key, values in self.comparison.space.items()},
            "rows": [each.numbers() for each in self.tuned],
            "mean_ranks": mean_ranks(self.tuned),
        }

    def as_text(self) -> str:
        summary = pages.summary_table(self.comparison.title, self.tuned)
        return f"{summary.text()}\n\n{pages.detail_table(self.tuned).text()}"

    def save(self, folder: Path, execution: Execution) -> dict[Path, tuple[Tuned, Record]]:
        """Save each model's winner of the first split, with its first fresh seed. Returns the files' runs."""
        jobs = {}
        for number, each in enumerate(self.tuned):
            if first := next((search for search in each.searches if search.winner), None):
                job = self.plans[self.searches.index(first)].job_of_winner(first)
                jobs[number] = replace(job, seeds=job.seeds[:1])
        outcomes = run_jobs(list(jobs.values()), execution, save_models=True, searching=True) if jobs else []
        saved: dict[Path, tuple[Tuned, Record]] = {}
        for number, outcome in zip(jobs, outcomes, strict=True):
            # A file is named after its graph and model, so a model with a name of its own gets a folder.
            variant = re.sub(r"\W+", "-", self.tuned[number].searches[0].variant)
            place = folder / f"{number + 1}-{variant}" if variant else folder
            saved |= dict.fromkeys(export_models(outcome, place), (self.tuned[number], outcome.records[0]))
        return saved

    def write(self, folder: Path) -> Path:
        """The rows, and then the page as those rows give it."""
        name = self.comparison.name
        write_searches(folder / name, self.searches)
        tuned = tuned_models(read_searches(folder / name), self.comparison.tie_margin)
        return pages.comparison_page(name, self.comparison.title, tuned).write(folder)


@reusing_workers()
def run_comparison(
    params: Params,
    comparison: Comparison,
    graphs: Sequence[Graph],
    execution: Execution,
    backend: str | None = None,
    *,
    reading: ReadOptions | None = None,
    fresh: bool = False,
    run: Callable[..., Sequence[Outcome]] = run_jobs,
) -> ComparisonResult:
    """`reading` is how the graphs were read. With `fresh`, no rows that came with the package are used.

    `run` trains the jobs. `gat-bench verify` passes one that looks up their published rows instead.
    """
    more = (reading or ReadOptions()).flags
    flags = {
        graph.name: shlex.join(["--dataset", typed, *more]) if more or typed != graph.name else ""
        for graph, typed in zip(graphs, comparison.datasets, strict=False)
    }
    done, any_backend = ComparisonResult(comparison, [], []), (backend or params.backend) == "auto"
    for look in itertools.count():
        try:
            plans = plan_searches(params, comparison, graphs, execution, backend, look)
            shipped = {} if fresh else shipped_searches(plans, any_backend)
            _announce(done, [plan for place, plan in enumerate(plans) if place not in shipped], execution)
            searches, unsaved = _train(comparison.name, plans, shipped, execution, run)
        except KeyboardInterrupt:
            if not look:
                raise
            log.warning("Stopped, so this is the result of the last look. The same command goes on.")
            return replace(done, interrupted=True)
        new = [replace(each, flags=flags[each.dataset]) for each in searches]
        unsaved |= done.unsaved
        done = ComparisonResult(comparison, [*done.plans, *plans], [*done.searches, *new], unsaved)
        unsettled = {each.sample.dataset for each in done.tuned if not each.is_settled}
        graphs = [g for g in graphs if g.name in unsettled and look + 1 < len(looks_on(comparison, g))]
        if not graphs:
            break
    return done


def _train(
    name: str,
    plans: Sequence[PlannedSearch],
    shipped: Mapping[int, Search],
    execution: Execution,
    run: Callable[..., Sequence[Outcome]],
) -> tuple[list[Search], bool]:
    """Train what is not `shipped`. Also returns whether the store could not take everything."""

    def run_mixed(role: str, jobs: Sequence[tuple[PlannedSearch, Job]], *options: Any) -> list[Outcome]:
        if jobs:
            log.info("Training %s.", counted(len(jobs), role))
        order = mixed_order([(plan.graph.name, plan.name) for plan, _ in jobs])
        tags = ({"comparison": name, "variant": f"{jobs[place][0].name} {role}"} for place in order)
        mixed = [replace(jobs[place][1], tags=each) for place, each in zip(order, tags, strict=True)]
        outcomes = run(mixed, *options, searching=True) if jobs else []
        return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]

    # MLflow takes about as long to log a trial's curves as a small graph takes to train it.
    briefly = replace(execution, tracking="brief") if execution.tracking == "on" else execution
    tried = {place: dict[int, Record]() for place in range(len(plans)) if place not in shipped}
    outcomes: list[Outcome] = []
    while due := [(place, k) for place in tried for k in plans[place].next_trials(tried[place])]:
        outcomes += run_mixed("trial", [(plans[p], plans[p].trials[k].job) for p, k in due], briefly, "try")
        for (place, k), outcome in zip(due, outcomes[-len(due) :], strict=True):
            (tried[place][k],) = _named(outcome)
    searches = [shipped.get(place) or plan.as_search(tried[place]) for place, plan in enumerate(plans)]
    for graph, model in dict.fromkeys((search.dataset, search.name) for search in searches):
        runs = [run for s in searches if (s.dataset, s.name) == (graph, model) for run in s.records]
        if not any(run.is_final for run in runs):
            raise InputError(f"{model} failed in every trial on {graph}. The first: {runs[0].result.error}")

    jobs = {k: plans[k].job_of_winner(search) for k, search in enumerate(searches) if search.winner}
    jobs = {
        k: replace(job, seeds=left) for k, job in jobs.items() if (left := job.seeds[len(searches[k].runs) :])
    }
    tested = run_mixed("winner", [(plans[k], job) for k, job in jobs.items()], execution)
    for place, outcome in zip(jobs, tested, strict=True):
        searches[place] = replace(searches[place], runs=[*searches[place].runs, *_named(outcome)])
    return searches, any(outcome.unsaved for outcome in [*outcomes, *tested])


def mixed_order(kinds: Sequence[Any]) -> list[int]:
    """Places in an order whose every stretch is a fair sample, which keeps the time left steady."""
    sizes, turns = Counter(kinds), defaultdict[Any, Any](itertools.count)
    shuffled = random.Random(0).sample(range(len(kinds)), len(kinds))
    return sorted(shuffled, key=lambda place: (next(turns[kinds[place]]) + 0.5) / sizes[kinds[place]])


def _named(outcome: Outcome) -> list[Record]:
    """The store may hold the same graph's runs under another name."""
    name = outcome.job.graph.name
    return [replace(record, identity=replace(record.identity, dataset=name)) for record in outcome.records]


def _announce(done: ComparisonResult, to_train: Sequence[PlannedSearch], execution: Execution) -> None:
    """Log the last look's result, and what the next look takes."""
    if to_train and done.searches:
        pace = {(s.dataset, s.name): sum(run.result.seconds for run in s.records) for s in done.searches}
        workers = max(count_workers([plan.trials[0].job for plan in to_train], execution).values())
        time = duration(sum(pace[plan.graph.name, plan.name] for plan in to_train) / workers)
        log.info("\n%s", "\n".join(pages.opening_sentences(done.tuned)))
        log.info("That is not settled. The next look takes about %s, and Ctrl-C keeps this one.", time)
