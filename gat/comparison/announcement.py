"""What a comparison says before it starts: the space, the number of runs and the expected time."""

import logging
import statistics
from collections.abc import Sequence

from gat.comparison.cost import expected_seconds
from gat.comparison.plan import SEARCH_SEED, Search
from gat.comparison.trials import SEARCHED_TRIALS
from gat.config.comparison import Choices, Comparison, Range
from gat.config.execution import Execution
from gat.config.study import describe
from gat.report.wording import counted
from gat.runs.runner import count_missing, workers_for

log = logging.getLogger(__name__)


def announce(comparison: Comparison, searches: Sequence[Search], execution: Execution) -> None:
    log.info(
        "%s", "\n  ".join(["Search space:", *(f"{k}: {v}" for k, v in space_in_words(comparison).items())])
    )
    log.info("%s", budget_in_words(comparison))
    for graph in {search.graph.name: search.graph for search in searches}.values():
        splits = [search.split for search in searches if search.graph is graph]
        log.info("%s: %s.", graph.name, splits_in_words(splits))

    jobs = [trial.job for search in searches for trial in search.trials]
    finals, missing = len(searches) * comparison.seeds, [job for job in jobs if count_missing(job)]
    runs = f"{len(jobs) + finals:,} runs: {counted(len(jobs), 'trial')}, then {finals:,} of the winners."
    if not missing:
        log.info("%s All trials are in the store.", runs)
        return
    stored = f" {len(jobs) - len(missing):,} trials are in the store." if len(missing) < len(jobs) else ""
    seconds = (len(missing) + finals) * statistics.fmean(expected_seconds(missing))
    workers = execution.max_jobs if execution.launcher == "slurm" else workers_for(missing, execution)
    workers = min(workers, len(missing))
    on_gpu = any(job.identity.device == "cuda" for job in missing)
    where = counted(workers, "CPU worker") + ("; there is no estimate for a GPU" if on_gpu else "")
    log.info("%s%s Expect roughly %s with %s.", runs, stored, duration(_START_UP + seconds / workers), where)


_START_UP = 10.0  # seconds to start the workers, twice


def duration(seconds: float) -> str:
    for noun, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length:
            return counted(round(seconds / length), noun)
    return counted(int(round(seconds, -1)), "second")


def space_in_words(comparison: Comparison) -> dict[str, str]:
    def words(values: Range | Choices) -> str:
        if isinstance(values, Range):
            return f"{values.low:g} to {values.high:g}" + (", on a log scale" if values.log else "")
        return ", ".join(describe({"": value}).removeprefix("=") for value in values.values)

    return {key: words(values) for key, values in comparison.space.items()}


def budget_in_words(comparison: Comparison) -> str:
    decided = comparison.changes.keys() | comparison.space.keys()
    shared = describe({key: value for key, value in SEARCHED_TRIALS.items() if key not in decided})
    sentences = [
        f"Each model has {counted(comparison.trials, 'trial')} on each split, with seed {SEARCH_SEED}."
    ]
    sentences.append(
        "The first has its own defaults." if comparison.trials > 1 else "It has the model's defaults."
    )
    if comparison.trials > 1 and shared:
        sentences.append(f"The others have {shared}.")
    if comparison.changes:
        sentences.append(f"All have {describe(comparison.changes)}.")
    return " ".join(sentences)


def splits_in_words(splits: Sequence[int]) -> str:
    if max(splits) == 0:
        return "the graph's own split"
    return f"splits 1 to {max(splits)}" if max(splits) > 1 else "split 1"
