"""Train the trials, let each split choose, and train the winners again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gat.comparison.plan import SEARCH_SEED, PlannedSearch, plan_searches
from gat.comparison.trials import SEARCHED_TRIALS
from gat.config.comparison import Comparison
from gat.config.entries import describe
from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.data.graph import Graph
from gat.errors import GatBenchError, InputError
from gat.project import Project
from gat.report.build import Report
from gat.report.comparisons import (
    Tuned,
    comparison_page,
    detail_table,
    mean_ranks,
    summary_table,
    tuned_models,
)
from gat.report.searches import Search, Trial, read_searches, write_searches
from gat.report.wording import counted
from gat.runs.job import Outcome
from gat.runs.runner import run_jobs
from gat.store.record import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Searched:
    params: Params
    comparison: Comparison
    searches: Sequence[Search]
    unsaved: bool = False  # whether the store could not take everything

    @cached_property
    def tuned(self) -> list[Tuned]:
        return tuned_models(self.searches, self.params.tie_margin)

    @property
    def is_whole(self) -> bool:
        """A failed trial only loses. A winner that fails, or none at all, leaves a gap in the table."""
        gaps = (not each.runs or any(run.result.error for run in each.runs) for each in self.searches)
        return not (self.unsaved or any(gaps))

    def as_json(self) -> dict[str, Any]:
        return {
            "comparison": self.comparison.name,
            "space": {key: values.written for key, values in self.comparison.space.items()},
            "rows": [each.numbers() for each in self.tuned],
            "mean_ranks": mean_ranks(self.tuned),
        }

    def as_text(self) -> str:
        summary = summary_table(self.comparison.title, self.tuned, self.params.tie_margin)
        return f"{summary.text()}\n\n{detail_table(self.tuned).text()}"

    def write(self, folder: Path) -> Path:
        """The rows, and then the page as those rows give it."""
        name, margin = self.comparison.name, self.params.tie_margin
        write_searches(folder / name, self.searches)
        tuned = tuned_models(read_searches(folder / name, self.params), margin)
        return comparison_page(name, self.comparison.title, tuned, margin).write(folder)


def run_comparison(
    params: Params,
    comparison: Comparison,
    graphs: Sequence[Graph],
    execution: Execution,
    backend: str | None = None,
) -> Searched:
    plans = plan_searches(params, comparison, graphs, execution, backend)
    _announce(comparison, plans)
    # MLflow takes about as long to log a trial's curves as a small graph takes to train it.
    briefly = replace(execution, tracking="brief") if execution.tracking == "on" else execution
    tried = run_jobs([trial.job for plan in plans for trial in plan.trials], briefly, searching=True)
    records, searches, winners = (record for outcome in tried for record in _named(outcome)), [], {}
    for number, plan in enumerate(plans):
        trials = [Trial(_without_test(next(records)), changes) for _, changes in plan.trials]
        search = Search(plan.graph.name, plan.model, plan.split, plan.trials[0].job.metric.name, trials)
        searches.append(search)
        if search.winner:
            winners[number] = replace(plan.trials[trials.index(search.winner)].job, seeds=plan.fresh_seeds)
    for dataset, model in dict.fromkeys((search.dataset, search.model) for search in searches):
        own = [t.record for s in searches if (s.dataset, s.model) == (dataset, model) for t in s.trials]
        if not any(record.settled for record in own):
            raise InputError(f"{model} failed in every trial on {dataset}. The first: {own[0].result.error}")

    log.info("Training each winner on fresh seeds.")
    tested = run_jobs(list(winners.values()), execution, searching=True) if winners else []
    for number, outcome in zip(winners, tested, strict=True):
        searches[number] = replace(searches[number], runs=_named(outcome))
    return Searched(params, comparison, searches, any(outcome.unsaved for outcome in [*tried, *tested]))


def publish_comparison(project: Project, name: str, execution: Execution) -> dict[str, Any]:
    """Run an entry of `comparisons`, and bring the reports up to date. Returns what --json prints."""
    params, comparison = project.params, project.params.comparison(name)
    done = run_comparison(params, comparison, list(map(graph_loader(params), comparison.datasets)), execution)
    write_searches(project.reports / "comparisons" / name, done.searches)
    Report(project).write()
    # A failed trial is a result. A winner's crash is not, and must leave the stage to be run again.
    if done.unsaved or not all(record.settled for search in done.searches for record in search.runs):
        raise GatBenchError(
            "Some runs crashed or could not be stored. Run the stage again: it trains only those."
        )
    return done.as_json()


def _named(outcome: Outcome) -> list[Record]:
    """The store may hold the same graph's runs under another name."""
    name = outcome.job.graph.name
    return [replace(record, identity=replace(record.identity, dataset=name)) for record in outcome.records]


def _without_test(record: Record) -> Record:
    return replace(record, result=replace(record.result, test=None, confusion=[], curves={}))


def _announce(comparison: Comparison, plans: Sequence[PlannedSearch]) -> None:
    log.info("%s", "\n  ".join(["Search space:", *(f"{k}: {v}" for k, v in comparison.space.items())]))
    decided = comparison.changes.keys() | comparison.space.keys()
    shared = describe({key: value for key, value in SEARCHED_TRIALS.items() if key not in decided})
    sentences = [
        f"Each model has {counted(comparison.trials, 'trial')} on each split, with seed {SEARCH_SEED}.",
        "The first has its own defaults.",
        f"The others have {shared}." if comparison.trials > 1 and shared else "",
        f"All have {describe(comparison.changes)}." if comparison.changes else "",
    ]
    log.info("%s", " ".join(filter(None, sentences)))
    for name, last in {plan.graph.name: plan.split for plan in plans}.items():
        log.info("%s: %s.", name, {0: "the graph's own split", 1: "split 1"}.get(last, f"splits 1 to {last}"))
    trials, finals = len(plans) * comparison.trials, sum(len(plan.fresh_seeds) for plan in plans)
    log.info("%s", f"{trials + finals:,} runs: {counted(trials, 'trial')}, then {finals:,} of the winners.")
