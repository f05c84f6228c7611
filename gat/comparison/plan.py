"""From a comparison to the jobs of its trials, for each graph, model and split."""

import itertools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gat.analysis.stats import MIN_PAIRS, looks
from gat.comparison.trials import Candidate, Contender, candidates_of
from gat.config.comparison import MAX_SPLITS, SHAPE_RULES, Comparison
from gat.config.execution import Execution
from gat.config.experiment import unused_settings
from gat.config.params import Params
from gat.config.searches import REACH
from gat.data.graph import TRAIN, Graph
from gat.data.resplit import count_splits, nth_split
from gat.errors import InputError
from gat.families import family_of
from gat.models import model_of
from gat.report.classes import metric_advice
from gat.report.searches import Search, Trial
from gat.report.wording import listed
from gat.runs.job import Job, make_job, validate_user_class
from gat.settings import Changes
from gat.store.record import Record
from gat.training.classes import class_sizes

log = logging.getLogger(__name__)


class PlannedTrial(NamedTuple):
    job: Job
    changes: Changes  # those that have an effect, so that --set or gat.run takes them as they are
    grows_from: int | None  # as in `Candidate`


@dataclass(frozen=True)
class PlannedSearch:
    graph: Graph
    name: str  # the model's, unless the comparison gives it another
    model: str
    split: int
    trials: Sequence[PlannedTrial]  # all that it may try
    most_trials: int
    seeds: int  # how many were asked for, for its winner
    max_splits: int  # 0 if the number of splits is fixed

    @property
    def fresh_seeds(self) -> tuple[int, ...]:
        """The seeds after that of the search, which would flatter the winner that it helped to pick."""
        first = self.trials[0].job.seeds[0] + 1
        return tuple(range(first, first + self.seeds))

    def next_trials(self, tried: Mapping[int, Record]) -> list[int]:
        """The places of the trials to train now, after those in `tried`. Empty once the search is over."""
        scores, due = {place: record.result.val or 0 for place, record in tried.items()}, list[int]()
        for place in range(max(tried, default=-1) + 1, len(self.trials)):
            if (smaller := self.trials[place].grows_from) is None:
                due.append(place)
            elif due or (smaller in scores and scores[smaller] >= max(scores.values()) - REACH):
                due = due or [place]  # what follows depends on their scores
                break
        return due[: self.most_trials - len(tried)]

    def as_search(self, tried: Mapping[int, Record]) -> Search:
        """The search whose trials gave these records, by their places."""
        trials = [Trial(record.without_test(), self.trials[k].changes) for k, record in tried.items()]
        return Search(
            *(self.graph.name, self.model, self.split, self.trials[0].job.metric.name, trials),
            warnings=" ".join(self.graph.warnings),
            variant="" if self.name == self.model else self.name,
            seeds=self.seeds,
            max_splits=self.max_splits,
        )

    def job_of_winner(self, search: Search) -> Job:
        assert search.winner
        job = next(each.job for each in self.trials if each.changes == search.winner.changes)
        return replace(job, seeds=self.fresh_seeds)


def plan_searches(
    params: Params,
    comparison: Comparison,
    graphs: Sequence[Graph],
    execution: Execution,
    backend: str | None = None,
    look: int = 0,
) -> list[PlannedSearch]:
    """The searches on the splits that one look adds. The first refuses all that can be, without training.

    `backend` is for the built-in networks.
    """
    for name, count in Counter(graph.name for graph in graphs).items():
        if count > 1:
            raise InputError(
                f"{count} of these graphs are called {name!r}. Name them under `datasets` in params.yaml, "
                "or give gat.compare a dict of them."
            )
    unused: list[dict[str, str]] = []  # for each trial, the keys that mean nothing to it, with the reasons

    def job_of(graph: Graph, each: Contender, changes: Changes, seed: int = 0) -> Job:
        on, asked = backend if family_of(each.model).is_built_in else None, (each.model, changes | each.fixed)
        return make_job(params, graph, *asked, [seed], execution, backend=on, strict=False, check=False)

    def trial(graph: Graph, each: Contender, point: Candidate, number: int) -> PlannedTrial:
        changes = {"split": nth_split(graph, number), **point.changes}
        job = job_of(graph, each, changes, comparison.first_seed(number))
        model, settings = model_of(job.identity.experiment), job.identity.experiment.settings
        unused.append(unused_settings(model, settings, graph.graph_ids is not None) | each.ignored)
        values, names = {**changes, **settings.as_dict()}, ["split", *comparison.space, "hidden", *changes]
        effective = {key: values[key] for key in names if key in values and key not in unused[-1]}
        return PlannedTrial(job, effective, point.grows_from)

    searches = []
    for graph in graphs:
        contenders, counts = _contenders(params, comparison, graph), [0, *looks_on(comparison, graph)]
        design = comparison.seeds_on(counts[1]), 0 if comparison.splits_given else counts[-1]
        withheld = _withheld_edge_data(graph, contenders, warn=not look)
        alone = graph.edge_features is not None and any("edge_features" in e.lacks for e in contenders)
        for each in contenders:
            defaults = job_of(graph, each, {"recipe": comparison.changes.get("recipe"), **withheld})
            weighted = graph.edge_weights is not None and "edge_weights" not in (*withheld, *each.lacks)
            points = candidates_of(comparison, each, defaults.identity.experiment.settings, weighted)
            for point, _ in points:
                # A baseline keeps the edge features. If no network has them, its trials say so for the table.
                kept = {"edge_features": point.get("edge_features", True)}
                point |= withheld | (kept if alone and not each.is_network else {})
            for number in range(counts[look] + 1, counts[look + 1] + 1) or [0]:
                trials, most = (
                    [trial(graph, each, p, number) for p in points],
                    comparison.trials or len(points),
                )
                place = graph, each.name, each.model, nth_split(graph, number)
                searches.append(PlannedSearch(*place, trials, most, *design))
            for key in comparison.fixed_for(each.name):  # or an ablation would change nothing, unnoticed
                if all(key in reasons for reasons in unused[-len(points) :]):
                    raise InputError(f"{key} has no effect on {each.name}: {unused[-1][key]}.")
    if not look:
        _check(comparison, searches, unused)
    return searches


def looks_on(comparison: Comparison, graph: Graph) -> list[int]:
    """The numbers of splits after which the comparison is judged. 0 stands for the graph's default split."""
    if comparison.splits_given:
        return [comparison.splits]
    wanted = comparison.max_splits or (0 if graph.split_given and graph.splits is None else MAX_SPLITS)
    most = min(wanted, count_splits(graph) or wanted)
    return looks(most if most >= MIN_PAIRS else 0)


def _check(comparison: Comparison, searches: Sequence[PlannedSearch], unused: list[dict[str, str]]) -> None:
    for graph in {each.graph.name: each.graph for each in searches}.values():
        metric, *others = {each.trials[0].job.metric.name for each in searches if each.graph is graph}
        if others:
            raise InputError(f"The models have different metrics on {graph.name}: set one metric for all.")
        sizes = class_sizes(graph.labels[graph.nodes_in(TRAIN)], len(graph.class_names))
        if not graph.multilabel and (advice := metric_advice(sizes.tolist(), metric)):
            log.warning("%s: %s", graph.name, advice)
    # A key may mean nothing to some models, as `heads` does to a GCN, but not to all.
    for key in [*comparison.changes, *(key for key, values in comparison.space_changes.items() if values)]:
        if all(key in reasons for reasons in unused):
            raise InputError(f"{key} has no effect on any of these models: {unused[0][key]}.")
    for search in {(each.graph.name, each.name): each for each in searches}.values():
        validate_user_class([trial.job for trial in search.trials])


def _contenders(params: Params, comparison: Comparison, graph: Graph) -> list[Contender]:
    """An `args.NAME` goes to the models that name it or, if none does, to the classes with **kwargs."""
    arguments = {model: family_of(model).arguments(model) for model in comparison.models}
    shared = [key for key in [*comparison.changes, *comparison.space] if key.startswith("args.")]
    unnamed = [key for key in shared if not any(key in each.named for each in arguments.values())]
    contenders = []
    for name, item in comparison.variants.items():
        model, of_item = item["model"], [key for key in item if key.startswith("args.")]
        named, required, takes_any = arguments[model]
        taken = [*named, *unnamed, *of_item] if takes_any else named
        # An argument without a default has to have some value.
        first = {key: comparison.space[key].at(0) for key in required if key in comparison.space}
        given = {key: value for key, value in (comparison.changes | item).items() if key in ("kind", *taken)}
        found = family_of(model).describe(params, graph, model, first | given)
        ignored = found.unused
        ignored |= {key: f"{model} takes no such argument" for key in [*shared, *of_item] if key not in taken}
        if not found.is_network:
            ignored |= dict.fromkeys(SHAPE_RULES, f"{model} is not a network")
        # A model that ignores the edges gains nothing from their data, and so holds no other back.
        lacks = found.lacks if found.is_network and found.uses_graph else ()
        has_heads, fixed = "heads" not in (*ignored, *lacks), {"kind": found.kind}
        contenders.append(Contender(name, model, ignored, found.is_network, has_heads, lacks, fixed))
    return contenders


def _withheld_edge_data(graph: Graph, contenders: Sequence[Contender], warn: bool) -> Changes:
    """The settings that switch off the edge data that one network cannot take."""
    withheld: Changes = {}
    has = graph.edge_weights is not None, graph.edge_features is not None or graph.edge_fault
    for name in itertools.compress(("edge_weights", "edge_features"), has):
        rivals = [each for each in contenders if each.is_network or name == "edge_weights"]
        unable = [each.name for each in rivals if name in each.lacks]
        if unable and any(name not in {*each.lacks, *each.ignored} for each in rivals):
            withheld[name], data = False, f"{name.replace('_', ' ')} of {graph.name}"
            if warn:
                log.warning("The %s are off for all networks: %s cannot take them.", data, listed(unable))
    return withheld
