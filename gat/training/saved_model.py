"""One seed's kept weights, with all that is needed to apply them to a graph. No pickle."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gat.data.graph import METRICS, SCALINGS, Graph, usual_metric
from gat.data.invariants import is_names, require
from gat.data.reading import Reading
from gat.data.scaling import Scaler
from gat.files import damage_in, frozen, load_arrays, save_arrays
from gat.models import model_named
from gat.models.shape import weight_shapes
from gat.settings import Experiment, Metric, Settings, metric_of

# Version 2 adds the fields of `_NEW_IN_2` and the scaling "binary". Other models are written as version 1.
FORMAT_VERSION = 2

_PLAIN_FIELDS = ("seed", "dataset", "num_features", "feature_names", "class_names", "multilabel")
_NEW_IN_2 = {"own_metric": None, "directed": False, "edge_columns": None}


@dataclass(frozen=True)
class SavedModel:
    experiment: Experiment
    seed: int
    dataset: str
    weights: dict[str, np.ndarray]  # the network's state_dict, for a stack of one seed
    scaler: Scaler
    # These describe the graph that it was trained on.
    num_features: int
    feature_names: tuple[str, ...] | None
    class_names: tuple[str, ...]
    multilabel: bool
    own_metric: str | None = None
    directed: bool = False
    edge_columns: tuple[str, str] | None = None  # where directions matter
    origin: str = field(default="the model", compare=False)  # its file, for messages

    @classmethod
    def of(
        cls, graph: Graph, experiment: Experiment, seed: int, weights: dict[str, np.ndarray], scaler: Scaler
    ) -> "SavedModel":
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
        )

    def with_names_of(self, graph: Graph) -> "SavedModel":
        """Graphs that differ only in their names share stored seeds, so a stored model may have another's."""
        return self.of(graph, self.experiment, self.seed, self.weights, self.scaler)

    @property
    def metric(self) -> Metric:
        return metric_of(self.experiment.settings, self.own_metric or usual_metric(self.multilabel))

    def reading(self, asked: Reading | None = None) -> Reading:
        """How to read a graph to predict on: as the user asks, and otherwise as in training."""
        asked = asked or Reading()
        return replace(asked, directed=asked.directed or self.directed, features=self.feature_names)

    def save(self, path: Path) -> None:
        header = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        header.update(
            model=self.experiment.model,
            settings=self.experiment.settings.differences(),
            scaling=self.scaler.method,
        )
        added = {name: getattr(self, name) for name in _NEW_IN_2}
        if newer := added != _NEW_IN_2 or self.scaler.method == "binary":
            header.update(added)
        arrays = {f"weights/{name}": array for name, array in self.weights.items()}
        if self.scaler.mean is not None and self.scaler.deviation is not None:
            arrays.update(mean=self.scaler.mean, deviation=self.scaler.deviation)
        save_arrays(path, "model", FORMAT_VERSION if newer else 1, header, arrays)

    @classmethod
    def open(cls, path: Path) -> "SavedModel":
        """Read a saved model, and refuse one that is unsound."""
        header, arrays = load_arrays(path, "model", FORMAT_VERSION)
        if header["version"] == 1:
            header.update(_NEW_IN_2)
        with damage_in(path):
            require(isinstance(header["model"], str), "it does not name its model.")
            require(isinstance(header["settings"], dict), "its settings are not names with values.")
            model = cls(
                experiment=Experiment(header["model"], Settings().updated(header["settings"])),
                scaler=Scaler(header["scaling"], arrays.pop("mean", None), arrays.pop("deviation", None)),
                weights={name.removeprefix("weights/"): array for name, array in arrays.items()},
                origin=str(path),
                **{name: frozen(header[name]) for name in (*_PLAIN_FIELDS, *_NEW_IN_2)},
            )
            _check_description(model)
            _check_scaler(model.scaler, model.num_features)
            _check_weights(model)
        return model


def _check_description(model: SavedModel) -> None:
    count, names, ends = model.num_features, model.feature_names, model.edge_columns
    sound = {
        "seed": type(model.seed) is int and 0 <= model.seed < 2**31,
        "dataset": isinstance(model.dataset, str) and model.dataset,
        "num_features": type(count) is int and 0 < count < 2**31,
        "feature_names": names is None or (is_names(names) and len(names) == count),
        "class_names": is_names(model.class_names)
        and 0 < len(set(model.class_names)) == len(model.class_names),
        "multilabel": type(model.multilabel) is bool,
        "own_metric": model.own_metric in (None, *METRICS),
        "directed": type(model.directed) is bool,
        "edge_columns": ends is None or (is_names(ends) and len(ends) == 2),
    }
    for name, holds in sound.items():
        require(holds, f"its {name} cannot be {getattr(model, name)!r:.60}.")


def _check_scaler(scaler: Scaler, num_features: int) -> None:
    require(scaler.method in SCALINGS, f"its scaling, {scaler.method!r:.60}, is unknown.")
    for name, values in (("mean", scaler.mean), ("deviation", scaler.deviation)):
        if scaler.method != "standard":
            require(values is None, f"it has a {name}, which the scaling {scaler.method} does not use.")
            continue
        fits = values is not None and values.shape == (num_features,) and values.dtype == np.float64
        require(
            fits and values is not None and np.isfinite(values).all(),
            f"its {name} is not a finite number for each of its {num_features:,} features.",
        )
    require(scaler.deviation is None or (scaler.deviation > 0).all(), "a deviation is not above 0.")


def _check_weights(model: SavedModel) -> None:
    experiment, weights = model.experiment, model.weights
    if experiment.has_own_layer:  # only building the class shows its shapes, and a buffer may be infinite
        for name, array in weights.items():
            numbers = array.dtype.kind in "biufc" and array.dtype.isnative and not np.isnan(array).any()
            require(numbers, f"the weight {name} holds something that is not a number.")
        return
    heads, hidden = experiment.settings.heads, experiment.settings.hidden
    has_heads = "heads" in model_named(experiment.model).uses
    require(not has_heads or len(heads) == len(hidden) + 1, "its heads and hidden disagree on the layers.")
    shapes = weight_shapes(experiment, model.num_features, len(model.class_names))
    for name in sorted(shapes.keys() | weights.keys()):
        require(name in shapes, f"{experiment.model} has no weight {name}.")
        require(name in weights, f"it lacks the weight {name}.")
        found = weights[name]
        require(found.shape == shapes[name], f"the weight {name} is {found.shape}, not {shapes[name]}.")
        finite = found.dtype == np.float32 and np.isfinite(found).all()
        require(finite, f"the weight {name} holds something that is not a finite float32.")
