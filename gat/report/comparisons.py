"""A comparison's page: the model in question against each rival, and each model against the best."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gat.analysis import runs, stats
from gat.analysis.standings import best_so_far, lead_over_graphs, model_in_question, standings
from gat.analysis.summary import summarise
from gat.report import figures
from gat.report.experiments import BASELINE
from gat.report.method import method, space_table
from gat.report.notes import caveat_notes, rule, verdict_sentence
from gat.report.page import Page, Picture
from gat.report.sample import Contrast, Sample, contrast_numbers
from gat.report.searches import Search
from gat.report.table import Bold, Table, code_block, escape_markdown
from gat.report.wording import counted, listed, ran_on, title_of
from gat.store.record import Record


@dataclass(frozen=True)
class Tuned:
    """One model on one data set."""

    searches: Sequence[Search]  # one for each split
    sample: Sample
    tie_margin: float
    in_question: bool
    rank: float
    among_best: bool
    from_best: Contrast | None
    against: Mapping[str, Contrast]  # by the other model's name
    is_settled: bool  # whether the model in question needs no more splits of this data set

    @property
    def is_best(self) -> bool:
        return self.among_best and not self.from_best

    @property
    def winners(self) -> list[Record]:
        """The winning trial of each split."""
        return [search.winner.record for search in self.searches if search.winner]

    @property
    def shipped(self) -> bool:
        return any(search.shipped for search in self.searches)

    @property
    def hardware(self) -> str:
        return listed(sorted({r.provenance.hardware for each in self.searches for r in each.records} - {""}))

    def numbers(self) -> dict[str, Any]:
        """A row of --json, of the CSV and of the DataFrame."""
        sample = self.sample
        tried = [trial.record.result for search in self.searches for trial in search.trials]
        parameters = sample.mean("parameters")
        return {
            "dataset": sample.dataset,
            "model": sample.model,
            "name": sample.name,
            "metric": sample.unit.metric,
            "trials": max(len(search.trials) for search in self.searches),
            "failed_trials": sum(bool(result.error) for result in tried),
            "val": _winners_val(self.searches),
            **sample.numbers(),
            "converged": runs.converged(sample.caveats["capped"]),
            "unit": sample.unit_name,
            "rank": self.rank,
            **contrast_numbers(self.from_best),
            "among_best": self.among_best,
            **contrast_numbers(self.against.get(BASELINE), f"{BASELINE}_"),
            "parameters": parameters and round(parameters),
            "seconds": sample.mean("seconds"),
            "search_seconds": math.fsum(result.seconds for result in tried),  # sum changed in Python 3.12
            "shipped": self.shipped,
            "hardware": self.hardware,
            "chosen": [search.winner and search.winner.changes for search in self.searches],
            "against": {name: contrast_numbers(each) for name, each in self.against.items()},
        }


def tuned_models(searches: Sequence[Search], tie_margin: float, page: str = "") -> list[Tuned]:
    graphs: dict[str, dict[str, list[Search]]] = defaultdict(lambda: defaultdict(list))
    for search in searches:
        graphs[search.dataset][search.name].append(search)
    # A user's class goes without its module, unless another model then has the same title.
    short = {each.name: each.variant or title_of(each.model).rpartition(":")[2] for each in searches}
    titles = {name: title if [*short.values()].count(title) == 1 else name for name, title in short.items()}
    tuned = []
    for dataset, models in graphs.items():
        samples = [
            Sample(
                name,
                dataset,
                splits[0].model,
                [record for search in splits for record in search.runs],
                wanted=sum(search.seeds for search in splits),
                by_split=len(splits) > 1,  # seeds on one split share its test nodes
                title=titles[name],
                metric=splits[0].metric,
                page=page,
                known_score=_winners_val(splits) or 0,
                tuned=True,
            )
            for name, splits in models.items()
        ]
        first = model_in_question([each.model for each in samples])
        level = stats.level_of_a_look(models[samples[first].name][0].max_splits)
        found = standings([each.paired for each in samples], first, tie_margin, samples[0].unit_name, level)
        best = samples[min(range(len(found)), key=lambda place: found[place].rank)]
        is_settled = all(pair.is_settled for pair in found[first].against.values())
        for sample, (rank, pairs, gap, among_best) in zip(samples, found, strict=True):
            against = {samples[k].name: Contrast(sample, samples[k], *each) for k, each in pairs.items()}
            standing = rank, among_best, gap and Contrast(sample, best, *gap), against, is_settled
            tuned.append(Tuned(models[sample.name], sample, tie_margin, sample is samples[first], *standing))
    return tuned


def _winners_val(searches: Sequence[Search]) -> float | None:
    return summarise([search.winner.record.result.val or 0 for search in searches if search.winner]).mean


def mean_ranks(tuned: Sequence[Tuned]) -> dict[str, float]:
    names = dict.fromkeys(each.sample.name for each in tuned)
    return {name: summarise([e.rank for e in tuned if e.sample.name == name]).mean or 0 for name in names}


def opening_sentences(tuned: Sequence[Tuned]) -> list[str]:
    """The model in question against each rival: on each graph, and then over the graphs."""
    pairs = [pair for each in tuned if each.in_question for pair in each.against.values()]
    sentences, by_rival = list(map(verdict_sentence, pairs)), defaultdict(list)
    for pair in pairs:
        by_rival[pair.theirs.title].append(pair)
    for rival, graphs in ((rival, graphs) for rival, graphs in by_rival.items() if len(graphs) > 1):
        verdicts = Counter(each.verdict for each in graphs)
        wins, p, is_shown = lead_over_graphs([each.difference.mean for each in graphs], len(by_rival))
        sentences.append(
            f"Of {len(graphs)} graphs, {graphs[0].ours.title} is ahead of {rival} on {verdicts[stats.AHEAD]} "
            f"and behind on {verdicts[stats.BEHIND]}. Its mean is higher on {wins}, which "
            f"{'shows' if is_shown else 'does not show'} which is better on most graphs like these "
            f"(sign test, p = {p:.2g})."
        )
    return sentences


def method_of(tuned: Sequence[Tuned]) -> str:
    settled = {each.sample.dataset for each in tuned if each.is_settled}
    return escape_markdown(method([search for each in tuned for search in each.searches], settled))


def comparison_page(stem: str, title: str, tuned: Sequence[Tuned]) -> Page:
    budgets: dict[str, Any] = {}
    for each in tuned:
        sample, best = each.sample, best_so_far([[t.record for t in s.trials] for s in each.searches])
        budgets.setdefault(sample.dataset, (sample.data_title, sample.unit, {}))[-1][sample.title] = best
    more: list[str | Table] = [
        detail_table(tuned),
        "## Was the budget enough?",
        "Each line is a mean over the splits. If it still climbs at its end, more trials would help.",
        f"![The best validation score against the trials spent]({Path(stem).name}.png)",
        "## Method",
        method_of(tuned),
        space_table([search for each in tuned for search in each.searches]),
        "## What each split chose",
        "Each command repeats the runs of one winner, in the folder where the comparison ran.",
        _commands(tuned),
    ]
    picture = Picture(stem, figures.draw_budget, (list(budgets.values()),))
    return Page(stem, summary_table(title, tuned), more, [picture])


def summary_table(title: str, tuned: Sequence[Tuned]) -> Table:
    """For a paper: models as rows, data sets as columns, and scores alone in the cells."""
    graphs = {each.sample.dataset: each for each in sorted(tuned, key=lambda each: len(each.sample.records))}
    # A user's graph may be called anything, even what another column is.
    taken = Counter(["Model", "Mean rank", *(each.sample.data_title for each in graphs.values())])
    rows = {each.sample.name: {"Model": each.sample.title} for each in tuned}
    sources: dict[str, dict[str, list[Sample]]] = {name: {} for name in rows}
    for each in tuned:
        sample, graph = each.sample, graphs[each.sample.dataset].sample
        column = graph.data_title if taken[graph.data_title] == 1 else f"“{graph.dataset}”"
        cell = sample.unit.spread(sample.scores) or "failed"
        rows[sample.name][column] = Bold(cell) if each.among_best else cell
        sources[sample.name][column] = [sample]
    for name, rank in mean_ranks(tuned).items() if len(graphs) > 1 else ():
        rows[name]["Mean rank"] = f"{rank:.2f}"

    designs = defaultdict(list)
    for each in graphs.values():
        seeds = counted(max(search.seeds or len(search.runs) for search in each.searches), "seed")
        splits = f"{len(each.searches)} splits, each the mean of " if each.sample.by_split else ""
        design = f"Test {each.sample.unit.name}, mean ± std over {splits}{seeds}"
        designs[design].append(each.sample.data_title)
    margins = " or ".join(dict.fromkeys(each.sample.unit.margin(each.tie_margin) for each in tuned))
    notes = [
        *(design + f": {listed(data)}" * (len(designs) > 1) + "." for design, data in designs.items()),
        f"The best mean is marked, and so is each model that is shown to be within {margins} of it, by 95% "
        "intervals that hold together for all pairs. An unmarked model need not be worse.",
        *caveat_notes([each.sample for each in tuned]),
        *_edge_data_notes(tuned),
    ]
    for each in tuned:
        if lost := len(each.searches) - len(each.winners):
            notes.append(f"Every trial of {each.sample.long_title} failed on {counted(lost, 'split')}.")
    origin = [f"{e.sample.data_title}: {text}" for e in graphs.values() if (text := e.searches[0].warnings)]
    shipped = [(each.sample.long_title, sum(search.shipped for search in each.searches)) for each in tuned]
    if names := [f"{name} ({counted(splits, 'split')})" for name, splits in shipped if splits]:
        machines = {r.provenance.hardware for e in tuned for s in e.searches if s.shipped for r in s.records}
        origin.append(
            f"The rows of {listed(names)} were shipped with gat-bench, and trained on "
            f"{listed(sorted(machines))}. --fresh trains them here."
        )
    data = [
        row | {name: json.dumps(row[name]) for name in ("chosen", "against")}
        for row in map(Tuned.numbers, tuned)
    ]
    title = title or "Models compared after equal tuning"
    return Table(title, [*rows.values()], data, notes, [*sources.values()], opening_sentences(tuned), origin)


def _edge_data_notes(tuned: Sequence[Tuned]) -> list[str]:
    def values(each: Tuned, name: str) -> set[bool | None]:
        return {trial.changes.get(name) for trial in each.searches[0].trials}

    notes = []
    for name in ("edge_weights", "edge_features"):
        # An item with a name may switch them off for itself alone, which its name then says.
        off = [e.sample.data_title for e in tuned if not e.searches[0].variant and values(e, name) == {False}]
        if graphs := listed([*dict.fromkeys(off)]):
            notes.append(f"No network is given the {name.replace('_', ' ')} of {graphs}.")
    alone = [e.sample for e in tuned if not e.searches[0].is_network and True in values(e, "edge_features")]
    if names := listed([sample.long_title for sample in alone]):
        notes.append(f"The neighbours' means of {names} include edge features, which no network has.")
    return notes


def detail_table(tuned: Sequence[Tuned]) -> Table:
    rows, failures = [], []
    searches = [search for each in tuned for search in each.searches]
    # A user's class runs in its own library, even where its backend has the name of ours.
    timed_alike = {
        (run.identity.backend, bool(run.identity.layer_source), run.provenance.hardware, search.shipped)
        for search in searches
        for run in search.runs
        if not run.result.error
    }
    for each in tuned:
        sample, numbers, gap = each.sample, each.numbers(), each.from_best
        rows.append(
            {
                "Data": sample.data_title,
                "Model": sample.title,
                "Test": sample.unit.spread(sample.scores) or "failed",
                "n": counted(numbers["n"], sample.unit_name),
                "Minus the best": gap.interval if gap else "best" if each.is_best else "",
                "Verdict": gap.outcome if gap else "",
                "Caveats": sample.flags,
                "Validation": "" if numbers["val"] is None else sample.unit.score(numbers["val"]),
                "Parameters": f"{numbers['parameters']:,}" if numbers["parameters"] else "",
                "Seconds": f"{numbers['seconds']:,.2f}" if sample.scores and len(timed_alike) == 1 else "",
            }
        )
        errors = [trial.record.result.error for search in each.searches for trial in search.trials]
        if causes := list(dict.fromkeys(filter(None, errors))):
            why = listed(causes, 4)
            failures.append(f"{numbers['failed_trials']} of {len(errors)} for {sample.long_title} ({why})")
    notes = [
        *([f"Trials that failed, and so lost: {listed(failures)}."] if failures else []),
        rule(tuned[0].tie_margin, "all pairs of models on a data set")
        + " The opening sentences' model was named in advance, so theirs cover only its rivals, and can be "
        "narrower. On a single split they cover the luck of the test nodes too, and over several looks all "
        "of those. Validation is the winning trial's, and so flatters. Parameters and seconds are the "
        "winners' means. Seconds are shown only if all come from one library on one machine.",
    ]
    if older := [s for e in tuned if (s := e.sample).scores and not (s.by_split or s.paired.jackknife)]:
        notes.append(
            f"Some runs of {listed([each.long_title for each in older])} come from an earlier release, so "
            "their intervals leave out the test nodes, and are too narrow. To train them again, add --fresh, "
            f"after `gat-bench store prune {' '.join(each.records[0].identity.key for each in older)}` if "
            "they were not shipped."
        )
    origin = ran_on(record for search in searches if not search.shipped for record in search.records)
    table = Table("Each model against the best", rows, notes=notes, origin=origin)
    table = table.traced_to([[e.sample, e.from_best.theirs] if e.from_best else [e.sample] for e in tuned])
    return table.without_empty("Caveats", "Parameters", "Seconds")


def _commands(tuned: Sequence[Tuned]) -> str:
    lines = []
    for sample, search in ((each.sample, search) for each in tuned for search in each.searches):
        outcome = f"trial {search.trials.index(search.winner) + 1}" if search.winner else "all trials failed"
        lines += [" ".join(f"# {sample.long_title}, split {search.split}: {outcome}".split()), search.command]
    return code_block("\n".join(filter(None, lines)), "sh")
