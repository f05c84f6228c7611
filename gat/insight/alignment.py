"""Match a graph to the one that a model was trained on, or say why they do not match."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from gat.data.graph import UNLABELLED, Graph
from gat.errors import InputError
from gat.training.saved_model import SavedModel

# Readers name a one-hot feature "colour=red", a vector's entry "emb[0]", and a node's identity "id=17".
IDENTITY = "id"

log = logging.getLogger(__name__)


def check_directions(graph: Graph, model: SavedModel) -> None:
    if model.edge_columns and graph.directed and graph.edge_columns == model.edge_columns[::-1]:
        source, target = model.edge_columns
        raise InputError(
            f"In training, edges led from {source!r} to {target!r}, and here they lead the other way. "
            f"Add --column source={source} --column target={target}."
        )
    if graph.directed != model.directed and graph.edges.size:
        kinds = {True: "one-way edges", False: "two-way edges only"}
        log.warning(
            "The model was trained on %s, but %s has %s.",
            kinds[model.directed],
            graph.name,
            kinds[graph.directed],
        )


def with_the_models_features(graph: Graph, model: SavedModel) -> Graph:
    """Features are matched by name where both sides have names, and otherwise by position."""
    wanted, present = model.feature_names, graph.feature_names
    if not wanted or not present or wanted == present:
        if (count := graph.features.shape[1]) != model.num_features:
            raise InputError(
                f"The model takes {model.num_features:,} features, but {graph.name} has {count:,}."
            )
        return graph
    _check_names(wanted, present, graph.name)
    column = {name: index for index, name in enumerate(present)}
    sources, targets = (
        np.array([(column[n], at) for at, n in enumerate(wanted) if n in column], int).reshape(-1, 2).T
    )
    # A category that no node has here stays a column of zeros.
    choice = sparse.csr_array(
        (np.ones(len(sources), np.float32), (sources, targets)), (len(present), len(wanted))
    )
    features = graph.features @ choice
    features = features.sorted_indices() if sparse.issparse(features) else np.ascontiguousarray(features)
    return replace(graph, features=features, feature_names=wanted)


def _check_names(wanted: Sequence[str], present: Sequence[str], graph_name: str) -> None:
    ours, theirs = Counter(wanted), Counter(present)
    if repeated := [name for name in wanted if ours[name] > 1 or theirs[name] > 1]:
        raise InputError(f"Two feature columns are named {repeated[0]!r}, so they cannot be matched by name.")
    categorical = {_column_of(name, "=") for name in present} - {None, IDENTITY}
    if missing := [
        name for name in wanted if name not in theirs and _column_of(name, "=") not in categorical
    ]:
        example = _column_of(missing[0], "=") or missing[0]
        if missing[0].startswith(f"{IDENTITY}="):
            raise InputError(
                f"The model was trained without features, so it knows only its own graph's nodes, "
                f"and {graph_name} lacks {len(missing):,} of those, such as {missing[0].partition('=')[2]!r}."
            )
        raise InputError(
            f"{graph_name} lacks {len(missing):,} of the model's feature columns, such as {example!r}."
        )
    extra = [name for name in present if name not in ours]
    vectors, categories = ({_column_of(name, mark) for name in wanted} - {None} for mark in "[=")
    if longer := [name for name in extra if _column_of(name, "[") in vectors and "=" not in name]:
        raise InputError(
            f"The vectors in {_column_of(longer[0], '[')!r} are longer than they were in training."
        )
    if unseen := [name for name in extra if _column_of(name, "=") in categories]:
        log.warning(
            "The model never saw %d value(s), such as %r, so they count as none of the values that it knows.",
            *(len(unseen), unseen[0]),
        )
    if len(extra) > len(unseen):
        log.info("Ignoring %d columns that the model was not trained on.", len(extra) - len(unseen))


def _column_of(feature: str, mark: str) -> str | None:
    column, found, _ = feature.partition(mark)
    return column if found else None


def labels_as_the_models(graph: Graph, model: SavedModel) -> np.ndarray:
    """The graph's labels, numbered as the model's classes are. Classes are matched by name."""
    if graph.multilabel != model.multilabel:
        raise InputError("only one of the model and the graph gives a node several labels.")
    number = {name.casefold(): index for index, name in enumerate(model.class_names)}
    number.update({name: index for index, name in enumerate(model.class_names)})
    numbers = [number.get(name, number.get(name.casefold(), UNLABELLED)) for name in graph.class_names]
    if UNLABELLED in numbers:
        raise InputError(f"the model has no class {graph.class_names[numbers.index(UNLABELLED)]!r}.")
    if not graph.multilabel:
        return np.where(graph.labelled, np.array(numbers)[graph.labels], UNLABELLED)
    if sorted(numbers) != list(range(len(model.class_names))):
        raise InputError("the graph lacks some of the model's labels.")
    return graph.labels[:, np.argsort(numbers)]
