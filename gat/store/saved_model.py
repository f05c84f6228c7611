"""One seed's kept weights, with all that is needed to apply them to a graph. No pickle."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gat.data.graph import MEASUREMENT, METRICS, SCALINGS, SPLITS, UNLABELLED, Graph, are_kinds, usual_metric
from gat.data.invariants import check_array, check_fields, is_names, require, within
from gat.data.magnitudes import columns_of, magnitudes_of, ranges_of
from gat.data.reading import ReadOptions, TrainingSchema, check_entry
from gat.data.scaling import Scaler
from gat.files import damage_in, frozen, load_arrays, save_arrays
from gat.models import model_of
from gat.models.steps import weight_shapes
from gat.settings import Experiment, Metric, Settings, metric_of

FORMAT_VERSION = 4

# The fields of `SavedModel` that are in the header, by the version that added them.
_FIELDS = {
    1: ("seed", "dataset", "num_features", "feature_names", "class_names", "multilabel"),
    2: ("own_metric", "directed", "edge_columns"),
    3: ("by_old_rules", "weight_column", "num_edge_features", "edge_feature_names"),
    4: ("flags", "training_edges"),
}
_OPTIONAL_ARRAYS = ("ranges", "training_labels")
_SCALER_ARRAYS = ("mean", "deviation", "kinds")


@dataclass(frozen=True)
class SavedModel:
    experiment: Experiment
    seed: int
    dataset: str
    weights: dict[str, np.ndarray]  # a network's state_dict, for a stack of one seed, or a baseline's state
    scaler: Scaler
    # These describe the graph that it was trained on.
    num_features: int
    feature_names: tuple[str, ...] | None
    class_names: tuple[str, ...]
    multilabel: bool
    own_metric: str | None = None
    directed: bool = False
    edge_columns: tuple[str, str] | None = None  # where directions matter
    by_old_rules: bool = True  # whether its graph was read before version 3
    weight_column: str | None = None
    num_edge_features: int = 0
    edge_feature_names: tuple[str, ...] | None = None
    magnitudes: dict[str, np.ndarray] = field(default_factory=dict)  # by the names of `columns_of`
    # Its test nodes, under the `structure_of` its graph. Read for predicting, a graph gets no split from us.
    test_nodes: dict[str, list[int]] = field(default_factory=dict)
    flags: dict[str, Any] | None = None  # as `Graph.reading`. None: its graph was read before version 4
    ranges: np.ndarray | None = None  # as `ranges_of` returns them
    # For a model that takes labels as input: those of its training nodes, and the `edges_of` their graph.
    training_labels: np.ndarray | None = None
    training_edges: str | None = None
    origin: str = field(default="the model", compare=False)  # its file, for messages

    @classmethod
    def of(
        cls, graph: Graph, experiment: Experiment, seed: int, weights: dict[str, np.ndarray], scaler: Scaler
    ) -> "SavedModel":
        unnamed = None if graph.edge_weights is None else "weight"
        labels, reads_labels = graph.labels.copy(), not model_of(experiment).is_transparent
        labels[graph.split != SPLITS["train"]] = UNLABELLED
        return cls(
            experiment=experiment,
            seed=seed,
            dataset=graph.name,
            weights=weights,
            scaler=scaler,
            num_features=graph.features.shape[1],
            feature_names=graph.feature_names,
            class_names=graph.class_names,
            multilabel=graph.multilabel,
            own_metric=graph.own_metric,
            directed=graph.directed,
            edge_columns=graph.edge_columns if graph.directed else None,
            by_old_rules=False,
            weight_column=next((name for _, name, role in graph.columns if role == "weight"), unnamed),
            num_edge_features=0 if graph.edge_features is None else graph.edge_features.shape[1],
            edge_feature_names=graph.edge_feature_names,
            magnitudes={name: magnitudes_of(values) for name, values in columns_of(graph).items()},
            test_nodes={structure_of(graph): graph.nodes_in(SPLITS["test"]).tolist()},
            flags=graph.reading if graph.columns else {},
            ranges=ranges_of(graph),
            training_labels=labels if reads_labels else None,
            training_edges=edges_of(graph) if reads_labels else None,
        )

    def with_names_of(self, graph: Graph) -> "SavedModel":
        """Return the model with this graph's names. Graphs that differ only in names share stored seeds."""
        renamed = self.of(graph, self.experiment, self.seed, self.weights, self.scaler)
        return replace(renamed, test_nodes=self.test_nodes, training_labels=self.training_labels)

    @property
    def metric(self) -> Metric:
        return metric_of(self.experiment.settings, self.own_metric or usual_metric(self.multilabel))

    def reading(self, asked: ReadOptions | None = None) -> ReadOptions:
        """Return how to read a graph to predict on: as the user asks, and otherwise as in training."""
        flags, is_old = check_entry(self.flags), self.flags is None
        medians = () if self.ranges is None else self.ranges[1].tolist()
        training = TrainingSchema(
            features=self.feature_names,
            edge_features=self.edge_feature_names if self.num_edge_features else (),
            classes=self.class_names,
            weight_column=self.weight_column,
            medians=dict(zip(self.feature_names or (), medians, strict=False)),
            flags=replace(
                flags,
                directed=flags.directed or self.directed,
                drop_unknown_ids=flags.drop_unknown_ids or is_old,
            ),
            version=2 if self.by_old_rules else 3 if is_old else 4,
        )
        return replace(asked or ReadOptions(), training=training)

    def save(self, path: Path) -> None:
        header = {name: getattr(self, name) for names in _FIELDS.values() for name in names}
        of_edges = self.scaler.of_edges
        header.update(
            model=self.experiment.model,
            settings=self.experiment.settings.differences(),
            scaling=self.scaler.method,
            mean_weight=self.scaler.weight_unit,
            edge_scaling=of_edges and of_edges.method,
            test_nodes=self.test_nodes,
        )
        arrays = {f"weights/{name}": array for name, array in self.weights.items()}
        arrays |= {f"magnitudes/{name}": array for name, array in self.magnitudes.items()}
        arrays |= {name: array for name in _OPTIONAL_ARRAYS if (array := getattr(self, name)) is not None}
        for prefix, scaler in (("", self.scaler), ("edge_", of_edges)):
            parts = {prefix + name: getattr(scaler, name, None) for name in _SCALER_ARRAYS}
            arrays |= {name: array for name, array in parts.items() if array is not None}
        save_arrays(path, "model", FORMAT_VERSION, header, arrays)

    @classmethod
    def open(cls, path: Path) -> "SavedModel":
        """Read a saved model, and refuse one that is unsound."""
        header, arrays = load_arrays(path, "model", FORMAT_VERSION)
        version = header["version"]
        with damage_in(path):
            require(isinstance(header["model"], str), "it does not name its model.")
            require(isinstance(header["settings"], dict), "its settings are not names with values.")
            scaler = _take_scaler(header, arrays)
            if version >= 3:
                of_edges = None if header["edge_scaling"] is None else _take_scaler(header, arrays, "edge_")
                scaler = replace(scaler, weight_unit=header["mean_weight"], of_edges=of_edges)
            stored = [name for name in arrays if name.startswith("magnitudes/")]
            magnitudes = {name.partition("/")[2]: arrays.pop(name) for name in stored}
            optional: dict[str, Any] = {name: arrays.pop(name, None) for name in _OPTIONAL_ARRAYS}
            model = cls(
                **optional,
                magnitudes=magnitudes,
                test_nodes=header.get("test_nodes", {}),
                experiment=Experiment(header["model"], Settings().updated(header["settings"])),
                scaler=scaler,
                weights={name.removeprefix("weights/"): array for name, array in arrays.items()},
                origin=str(path),
                **{name: frozen(header[name]) for added in range(version) for name in _FIELDS[added + 1]},
            )
            _check_description(model)
            _check_scaling(model)
            _check_weights(model)
        return model


def structure_of(graph: Graph) -> str:
    """Return a hash of the edges and labels, by which a model knows the graph that it was trained on."""
    return hashlib.sha256(graph.edges.tobytes() + graph.labels.tobytes()).hexdigest()[:16]


def edges_of(graph: Graph) -> str:
    """Return a hash of the edges, by which a model knows its graph when that is read without labels."""
    return hashlib.sha256(graph.edges.tobytes() + str(graph.num_nodes).encode()).hexdigest()[:16]


def _take_scaler(header: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str = "") -> Scaler:
    mean, deviation, kinds = (arrays.pop(prefix + name, None) for name in _SCALER_ARRAYS)
    return Scaler(header[f"{prefix}scaling"], mean, deviation, kinds)


def _check_description(model: SavedModel) -> None:
    count, width, classes = model.num_features, model.num_edge_features, model.class_names
    check_fields(
        model,
        seed=type(model.seed) is int and 0 <= model.seed < 2**31,
        dataset=isinstance(model.dataset, str) and model.dataset,
        num_features=type(count) is int and 0 < count < 2**31,
        feature_names=model.feature_names is None or is_names(model.feature_names, count),
        class_names=is_names(classes) and 0 < len(set(classes)) == len(classes),
        multilabel=type(model.multilabel) is bool,
        own_metric=model.own_metric in (None, *METRICS),
        directed=type(model.directed) is bool,
        edge_columns=model.edge_columns is None or is_names(model.edge_columns, 2),
        test_nodes=isinstance(model.test_nodes, dict)
        and all(type(each) is list and set(map(type, each)) <= {int} for each in model.test_nodes.values()),
        by_old_rules=type(model.by_old_rules) is bool,
        weight_column=isinstance(model.weight_column, str | None),
        num_edge_features=type(width) is int and (0 < width < 2**31 if model.scaler.of_edges else width == 0),
        edge_feature_names=model.edge_feature_names is None or is_names(model.edge_feature_names, width),
    )
    check_entry(model.flags)
    if model.training_labels is not None or model.training_edges is not None:
        labels = np.atleast_1d(model.training_labels)  # type: ignore[arg-type]
        row, most = ((len(classes),), 1) if model.multilabel else ((), len(classes) - 1)
        check_array("training_labels", labels, (len(labels), *row), np.int8 if row else np.int32)
        require(within(labels, UNLABELLED, most), "its training_labels do not fit its classes.")


def _check_scaling(model: SavedModel) -> None:
    unit, widths = model.scaler.weight_unit, {"": model.num_features, "edge_": model.num_edge_features}
    require(unit is None or (type(unit) is float and 0 < unit < np.inf), "its mean_weight is not above 0.")
    for prefix, scaler in (("", model.scaler), ("edge_", model.scaler.of_edges or Scaler("none"))):
        require(scaler.method in SCALINGS, f"its {prefix}scaling is unknown.")
        kinds, width = scaler.kinds, widths[prefix]
        fit = are_kinds(kinds, width) if scaler.method == "by_column" else kinds is None
        require(fit, f"its {prefix}kinds do not match its columns or their scaling.")
        if scaler.method in ("standard", "by_column"):
            shape = (width if kinds is None else int(np.sum(kinds == MEASUREMENT)),)
            check_array(f"{prefix}mean", scaler.mean, shape, np.float64)
            check_array(f"{prefix}deviation", scaler.deviation, shape, np.float64)
            require((np.asarray(scaler.deviation) > 0).all(), f"a {prefix}deviation is not above 0.")
    parts = {"features": widths[""], "edge_features": widths["edge_"], "edge_weights": int(unit is not None)}
    for name, width in parts.items():
        if name in model.magnitudes or (width and not model.by_old_rules):
            check_array(f"magnitudes/{name}", model.magnitudes.get(name), (2, width), np.float64)
    if model.ranges is not None or model.flags is not None:
        check_array("ranges", model.ranges, (3, model.num_features), np.float64)


def _check_weights(model: SavedModel) -> None:
    experiment, weights, described = model.experiment, model.weights, model_of(model.experiment)
    # Only using such a model shows its shapes, and a buffer may be infinite.
    if not (described.is_network and described.is_transparent):
        for name, array in weights.items():
            numbers = array.dtype.kind in "biufc" and array.dtype.isnative and not np.isnan(array).any()
            require(numbers, f"the weight {name} holds something that is not a number.")
        return
    heads, hidden = experiment.settings.heads, experiment.settings.hidden
    has_heads = "heads" in described.uses
    require(not has_heads or len(heads) == len(hidden) + 1, "its heads and hidden disagree on the layers.")
    shapes = weight_shapes(experiment, model.num_features, len(model.class_names))
    for name in sorted(shapes.keys() | weights.keys()):
        require(name in shapes, f"{experiment.model} has no weight {name}.")
        check_array(f"the weight {name}", weights.get(name), shapes[name], np.float32)
