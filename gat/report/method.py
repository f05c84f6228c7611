"""What a comparison tried, and how. It all comes from the rows, so no later edit can make it untrue."""

from collections.abc import Container, Sequence
from typing import Any

from gat.analysis.stats import looks
from gat.config.entries import as_typed
from gat.config.experiment import unused_settings
from gat.models import model_of
from gat.report.searches import Search
from gat.report.table import Table
from gat.report.wording import MetricFormat, counted, listed, places, public_of, title_of

_GROWING = ", of which the larger are tried only while the smaller are near the best on validation"
_STOPPING = (
    "The correction also covers our looks, after 5 splits and after each doubling. We stopped once the model "
    "in question was ahead of, behind or within the margin of each rival, or at the most splits: on {}."
)


def method(searches: Sequence[Search], settled: Container[str] = ()) -> str:
    """A paragraph for a paper. On the `settled` graphs, the model in question has all of its verdicts."""
    graphs, stops = [], []
    for dataset in dict.fromkeys(search.dataset for search in searches):
        on_graph = [search for search in searches if search.dataset == dataset]
        metric = MetricFormat.of(dataset, on_graph[0].metric, on_graph[0].records[::-1]).metric_name
        seeds = counted(max(len(search.runs) for search in on_graph), "seed")
        graphs.append(f"{title_of(dataset)} ({metric}; {_splits(on_graph)}, with {seeds} on each)")
        count, most = len({search.split for search in on_graph}), on_graph[0].max_splits
        why = "settled" if dataset in settled else "not settled" if count == most else "interrupted"
        stops += [f"{title_of(dataset)} after {count} of at most {most} ({why})"] * (len(looks(most)) > 1)
    names = {search.variant or title_of(search.model): search for search in searches}
    sentences = [f"We compared {listed([*names])} on {listed(graphs)}."]
    if networks := [search for search in searches if search.is_network]:
        tried = _tried(networks)
        caps, patience = (_in_words(tried.get(key, {}), " or ") for key in ("max_epochs", "patience"))
        sentences.append(
            f"On each split, every network had the same search, with {_budget(networks)}. It starts from "
            f"known networks{_GROWING * (len({len(each.trials) for each in networks}) > 1)}, and any further "
            f"trials are points of a Sobol sequence. The cap was {caps} epochs, and the patience {patience}."
        )
    sentences += [
        *(f"{name} had {_budget([search])}." for name, search in names.items() if not search.is_network),
        "The trial with the best validation score was trained again on fresh seeds, and only those runs "
        "were tested. Differences have paired t intervals at 95%, with Bonferroni's correction.",
        _STOPPING.format(listed(stops)) if stops else "The splits and seeds were fixed in advance.",
    ]
    for shipped, opening in ((False, "The runs"), (True, "The runs that were shipped with gat-bench")):
        ran = [r for s in searches if s.shipped == shipped for r in s.records if r.provenance.hardware]
        if ran:
            libraries = sorted({word for record in ran for word in record.provenance.versions.split()})
            versions = {r.provenance.gat_bench.removesuffix(f" ({r.provenance.commit})") for r in ran}
            ours = [f"gat-bench {version}" for version in sorted(versions) if version]
            commits = sorted({record.provenance.commit for record in ran})
            sentences.append(
                f"{opening} used {places(ran)}, at commit {listed(commits)}, with {listed(ours + libraries)}."
            )
    return " ".join(sentences)


def _budget(searches: Sequence[Search]) -> str:
    varied = [key for key, values in _tried(searches).items() if len(values) > 1]
    least, most = (end(len(search.trials) for search in searches) for end in (min, max))
    return f"{least} to " * (least < most) + counted(most, "trial") + f" over {listed(varied)}" * bool(varied)


def _splits(searches: Sequence[Search]) -> str:
    """How one graph's splits were made."""
    numbers, public = {each.split for each in searches}, public_of(searches[0].dataset, searches[0].runs)
    if numbers == {0}:
        return "the graph's default split"
    random = "drawn at random, with the default split's sizes and its training nodes in each class"
    if not public:  # the rows do not tell which
        return f"{counted(len(numbers), 'split')}, from the graph's files if it has several and else {random}"
    given, count = public.splits or 0, len(numbers)
    if count > given > 0:
        return f"the {given} splits that it comes with, and {count - given} more {random}"
    return f"{counted(count, 'split')} " + (f"of the {given} that it comes with" if given else random)


def _in_words(values: dict[str, Any], between: str = ", ") -> str:
    if len(values) > 4 and all(isinstance(value, float) for value in values.values()):
        return f"{len(values)} values from {min(values.values()):g} to {max(values.values()):g}"
    return between.join(sorted(values, key=lambda text: (len(text), text)))


def space_table(searches: Sequence[Search]) -> Table:
    rows = [{"Setting": key, "Values tried": _in_words(values)} for key, values in _tried(searches).items()]
    return Table("The search space", rows)


def _tried(searches: Sequence[Search]) -> dict[str, dict[str, Any]]:
    """For each setting that a trial changes, its values by how they are typed, and the others' default."""
    trials = {(s.name, repr(t.changes | {"split": 0})): t for s in searches for t in s.trials}.values()
    tried: dict[str, dict[str, Any]] = {key: {} for t in trials for key in t.changes if key != "split"}
    for record, changes in trials:
        settings = (experiment := record.identity.experiment).settings
        unused = unused_settings(model_of(experiment), settings, inductive=True)
        values = {key: value for key, value in settings.as_dict().items() if key not in unused} | changes
        for key in tried.keys() & values:
            tried[key][as_typed(values[key])] = values[key]
    return tried
