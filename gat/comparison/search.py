"""Train the trials, let each split choose, and train the winners again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gat.comparison.announcement import announce
from gat.comparison.plan import SEARCH_SEED, Search
from gat.config.comparison import Comparison
from gat.config.execution import Execution
from gat.runs.runner import run_jobs
from gat.store.record import Record
from gat.training.result import SeedResult

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Searched:
    search: Search
    tried: Sequence[Record]  # one for each trial
    winner: int | None  # the index of a trial; None if all failed
    tested: Sequence[Record]  # the winner, on fresh seeds
    unsaved: bool = False  # whether the store could not take everything

    @property
    def is_whole(self) -> bool:
        """A failed trial only loses. A winner that fails, or none at all, leaves a gap in the table."""
        return bool(self.tested) and not self.unsaved and not any(each.result.error for each in self.tested)


def choose(results: Sequence[SeedResult]) -> int | None:
    """The best validation score. Among equals, the lowest validation loss, and then the earliest."""
    merits = {
        index: (result.val, -result.val_loss)
        for index, result in enumerate(results)
        if result.val is not None and result.val_loss is not None
    }
    return max(merits, key=merits.__getitem__, default=None)


def run_searches(comparison: Comparison, searches: Sequence[Search], execution: Execution) -> list[Searched]:
    announce(comparison, searches, execution)
    jobs = [trial.job for search in searches for trial in search.trials]
    # MLflow takes about as long to log a trial's curves as a small graph takes to train it.
    briefly = replace(execution, tracking="brief") if execution.tracking == "on" else execution
    outcomes = iter(run_jobs(jobs, briefly, searching=True))
    done = []
    for search in searches:
        own = [next(outcomes) for _ in search.trials]
        tried = [outcome.records[0] for outcome in own]
        winner = choose([record.result for record in tried])
        done.append(Searched(search, tried, winner, [], any(outcome.unsaved for outcome in own)))

    # The seed of the search would flatter the winner, which it helped to pick.
    fresh = tuple(range(SEARCH_SEED + 1, SEARCH_SEED + 1 + comparison.seeds))
    winners = {
        index: replace(each.search.trials[each.winner].job, seeds=fresh)
        for index, each in enumerate(done)
        if each.winner is not None
    }
    if winners:
        log.info("Training each winner on fresh seeds.")
        for index, outcome in zip(
            winners, run_jobs(list(winners.values()), execution, searching=True), strict=True
        ):
            unsaved = done[index].unsaved or outcome.unsaved
            done[index] = replace(done[index], tested=outcome.records, unsaved=unsaved)
    return done
