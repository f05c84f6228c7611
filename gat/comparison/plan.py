"""From a comparison to its searches: one for each graph, model and split."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gat.comparison.contenders import Contender, contenders_of, try_out
from gat.comparison.trials import trials_of
from gat.config.comparison import DEFAULT_SPLITS, Comparison
from gat.config.execution import Execution
from gat.config.experiment import unused_settings
from gat.config.params import Params
from gat.data.graph import Graph
from gat.data.resplit import count_splits
from gat.errors import InputError
from gat.runs.job import Job, make_job
from gat.settings import Changes, is_own_layer, metric_of

SEARCH_SEED = 0  # the winners are trained on seeds 1, 2, ...


@dataclass(frozen=True)
class Trial:
    settings: Changes  # those that have an effect, so that --set or gat.run takes them as they are
    job: Job


@dataclass(frozen=True)
class Search:
    graph: Graph
    model: str
    split: int
    trials: Sequence[Trial]

    @property
    def metric(self) -> str:
        return metric_of(self.trials[0].job.identity.experiment.settings, self.graph.metric).name


def plan_searches(
    params: Params,
    comparison: Comparison,
    graphs: Sequence[Graph],
    execution: Execution,
    backend: str | None = None,
) -> list[Search]:
    """Refuses all that can be refused without training. `backend` is for the built-in models."""
    for name, count in Counter(graph.name for graph in graphs).items():
        if count > 1:
            raise InputError(
                f"{count} of these graphs are called {name!r}. Name them under `datasets` in params.yaml, "
                "or give gat.compare a dict of them."
            )
    searches: list[Search] = []
    contenders = contenders_of(comparison)
    for graph, contender in itertools.product(graphs, contenders.values()):
        job_of = partial(
            make_job,
            params,
            graph,
            contender.model,
            seeds=[SEARCH_SEED],
            execution=execution,
            backend=None if is_own_layer(contender.model) else backend,
            strict=False,
        )
        own = job_of({"recipe": comparison.changes.get("recipe")}).identity.experiment.settings
        all_changes = trials_of(comparison, contender, own)
        for split in splits_of(comparison, graph):
            on_split = [{"split": split, **changes} for changes in all_changes]
            trials = [_trial(comparison, contender, changes, job_of(changes)) for changes in on_split]
            searches.append(Search(graph, contender.model, split, trials))
    _refuse_idle_keys(comparison, contenders, searches)
    for graph in graphs:
        if len({search.metric for search in searches if search.graph is graph}) > 1:
            raise InputError(f"The models have different metrics on {graph.name}: set one metric for all.")
    for search in {(each.graph.name, each.model): each for each in searches}.values():
        if is_own_layer(search.model):
            try_out([trial.job for trial in search.trials])
    return searches


def splits_of(comparison: Comparison, graph: Graph) -> Sequence[int]:
    count, available = comparison.splits, count_splits(graph)
    if count is None:
        count = 0 if graph.split_given else min(DEFAULT_SPLITS, (available or DEFAULT_SPLITS + 1) - 1)
    return range(1, count + 1) or [0]


def _trial(comparison: Comparison, contender: Contender, changes: Changes, job: Job) -> Trial:
    values, idle = {**changes, **job.identity.experiment.settings.as_dict()}, _idle(contender, job)
    names = dict.fromkeys(["split", *comparison.space, "hidden", *changes])
    return Trial({name: values[name] for name in names if name in values and name not in idle}, job)


def _idle(contender: Contender, job: Job) -> dict[str, str]:
    inductive = job.graph.graph_ids is not None
    return {
        **unused_settings(contender.model, job.identity.experiment.settings, inductive),
        **contender.ignored,
    }


def _refuse_idle_keys(
    comparison: Comparison, contenders: dict[str, Contender], searches: Sequence[Search]
) -> None:
    """A key may mean nothing to some models, as `heads` does to a GCN, but not to all."""
    idle = [_idle(contenders[search.model], trial.job) for search in searches for trial in search.trials]
    for key in [*comparison.changes, *(key for key, values in comparison.own_space.items() if values)]:
        if all(key in reasons for reasons in idle):
            raise InputError(f"{key} has no effect on any of these models: {idle[0][key]}.")
