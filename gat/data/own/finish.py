"""The last steps that all layouts share: fill in what is missing, check the task, build the graph."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from gat.data.graph import SPLITS, TRAIN, UNLABELLED, UNUSED, Features, Graph, make_graph
from gat.data.own.choices import choose_scaling, make_split
from gat.data.own.text import quote
from gat.errors import InputError

_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass
class Draft:
    """A graph as its owner gave it. The fields mean what they do in `Graph`; None is "not given"."""

    source: str  # where the nodes came from, for messages
    features: Features | None
    edges: np.ndarray
    labels: np.ndarray
    class_names: tuple[str, ...]
    split: np.ndarray | None = None
    graph_ids: np.ndarray | None = None
    node_ids: tuple[str, ...] | None = None
    feature_names: tuple[str, ...] | None = None
    lines: list[int] | None = None  # of each node in `source`
    notes: list[str] = field(default_factory=list)

    def place(self, node: int) -> str:
        return f"line {self.lines[node]}" if self.lines else f"node {node}"


def finish_graph(draft: Draft, name: str, *, for_training: bool) -> Graph:
    num_nodes, notes = len(draft.labels), draft.notes
    labelled = (draft.labels.reshape(num_nodes, -1) != UNLABELLED).any(axis=1)
    _refuse_row_of_totals(draft, labelled)
    if for_training:
        split = _training_split(draft, labelled)
    else:
        split = np.where(labelled, UNUSED if draft.split is None else draft.split, UNUSED)

    features, feature_names = draft.features, draft.feature_names
    if features is None:
        features = sparse.eye_array(num_nodes, dtype=np.float32, format="csr")
        if feature_names is not None and draft.node_ids:  # named, so that another graph's are not mistaken
            feature_names = tuple(f"id={node_id}" for node_id in draft.node_ids)
        notes.append(
            "There are no features, so each node gets a one-hot identity. "
            "What a model learns from these does not carry over to another graph."
        )
    scaling, reason = choose_scaling(features)
    if for_training:  # a graph to predict on is scaled as the training graph was
        notes.append(f"The feature scaling that suits this graph is {scaling}, because {reason}.")
    if (draft.edges[0] == draft.edges[1]).all():
        notes.append("No edge joins two nodes, so each node sees only itself.")
    return make_graph(
        name=name,
        features=features,
        edges=draft.edges,
        labels=draft.labels,
        split=split,
        graph_ids=draft.graph_ids,
        scaling=scaling,
        class_names=draft.class_names,
        node_ids=draft.node_ids,
        feature_names=feature_names,
        notes=tuple(notes),
    )


def _refuse_row_of_totals(draft: Draft, labelled: np.ndarray) -> None:
    """A spreadsheet's last row would otherwise pass for an unlabelled node."""
    last = len(labelled) - 1
    named_total = draft.node_ids and draft.node_ids[last].lower().rstrip(":") in _TOTALS
    if named_total and not labelled[last] and last not in draft.edges:
        raise InputError(f"{draft.source}, {draft.place(last)}: this is a row of totals. Remove it.")


def _training_split(draft: Draft, labelled: np.ndarray) -> np.ndarray:
    classes = _classes_of(draft, labelled)
    if len(classes) < 2:
        found = f"only the class {quote(classes[0])}" if classes else "no labels"
        raise InputError(f"{draft.source} has {found}. Training needs at least two classes.")
    if not labelled.all():
        draft.notes.append(f"{np.sum(~labelled):,} node(s) have no label and belong to no split.")
    split = (
        _made_split(draft, labelled) if draft.split is None else _given_split(draft, draft.split, labelled)
    )
    if unseen := sorted(set(classes) - set(_classes_of(draft, split == TRAIN))):
        draft.notes.append(f"{len(unseen):,} class(es), such as {quote(unseen[0])}, have no training node.")
    return split


def _classes_of(draft: Draft, nodes: np.ndarray) -> list[str]:
    labels = draft.labels[nodes]
    present = np.unique(labels) if labels.ndim == 1 else np.flatnonzero(labels.any(axis=0))
    return [draft.class_names[label] for label in present]


def _made_split(draft: Draft, labelled: np.ndarray) -> np.ndarray:
    split = make_split(draft.labels, labelled, draft.graph_ids)
    train, val, test = (np.sum(split == code) for code in SPLITS.values())
    if not val:
        needed = "a class with three nodes" if draft.graph_ids is None else "three graphs with labels"
        raise InputError(f"{draft.source} has no split, and making one needs at least {needed}.")
    unit = "each class" if draft.graph_ids is None else "whole graphs"
    draft.notes.append(
        f"No split was given, so a seeded 60/20/20 split of {unit} was made: "
        f"{train:,} training, {val:,} validation and {test:,} test nodes."
    )
    return split


def _given_split(draft: Draft, given: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    if draft.graph_ids is not None:
        _check_graphs_are_whole(draft, given, draft.graph_ids)
    split = np.where(labelled, given, UNUSED)
    for name, code in SPLITS.items():
        if code not in split:
            advice = "Give train, val and test, or leave the split out to have one made."
            raise InputError(f"{draft.source}: the {name} split is empty: it has no labelled node. {advice}")
    if left_out := np.sum(labelled & (split == UNUSED)):
        draft.notes.append(f"{left_out:,} labelled node(s) are in no split, so their labels are not used.")
    return split


def _check_graphs_are_whole(draft: Draft, split: np.ndarray, graph_ids: np.ndarray) -> None:
    names = {code: name for name, code in SPLITS.items()}
    first_of_graph: dict[int, int] = {}
    for node in np.flatnonzero(split != UNUSED).tolist():
        first = first_of_graph.setdefault(graph_ids[node], node)
        if split[node] != split[first]:
            raise InputError(
                f"{draft.source}, {draft.place(node)}: the node is in {names[split[node]]}, but its graph is "
                f"in {names[split[first]]} at {draft.place(first)}. A graph must lie wholly in one split."
            )
