"""One seed's kept weights, with all that is needed to apply them to a graph. No pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gat.data.scaling import Scaler
from gat.files import load_arrays, save_arrays
from gat.settings import Experiment, Settings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedModel:
    experiment: Experiment
    seed: int
    dataset: str
    weights: dict[str, np.ndarray]  # the network's state_dict, for a stack of one seed
    scaler: Scaler
    num_features: int
    feature_names: tuple[str, ...] | None
    class_names: tuple[str, ...]
    multilabel: bool

    def save(self, path: Path) -> None:
        header = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        header.update(
            model=self.experiment.model,
            settings=self.experiment.settings.differences(),
            scaling=self.scaler.method,
        )
        arrays = {f"weights/{name}": array for name, array in self.weights.items()}
        if self.scaler.mean is not None and self.scaler.deviation is not None:
            arrays.update(mean=self.scaler.mean, deviation=self.scaler.deviation)
        save_arrays(path, "model", FORMAT_VERSION, header, arrays)

    @classmethod
    def open(cls, path: Path) -> "SavedModel":
        header, arrays = load_arrays(path, "model", FORMAT_VERSION)
        return cls(
            experiment=Experiment(header["model"], Settings().updated(header["settings"])),
            scaler=Scaler(header["scaling"], arrays.pop("mean", None), arrays.pop("deviation", None)),
            weights={name.removeprefix("weights/"): array for name, array in arrays.items()},
            **{name: _frozen(header[name]) for name in _PLAIN_FIELDS},
        )


_PLAIN_FIELDS = ("seed", "dataset", "num_features", "feature_names", "class_names", "multilabel")


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
