"""What a comparison's search tries: known networks, and then any points of a space."""

import math
from dataclasses import dataclass
from typing import Any

from gat.settings import Changes


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False

    def at(self, share: float) -> float:
        """The value `share` of the way up, in three digits: it can be typed, and is the same everywhere."""
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(max(float(f"{value:.3g}"), low), high)

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    @property
    def written(self) -> dict[str, list[float]]:
        return {"log" if self.log else "uniform": [self.low, self.high]}


@dataclass(frozen=True)
class Choices:
    values: tuple[Any, ...]

    def at(self, share: float) -> Any:
        return self.values[math.floor(share * len(self.values))]

    def nearest(self, value: Any) -> Any:
        """The nearest number. Anything else stays if it is among them, and otherwise becomes the last."""
        numbers = [each for each in self.values if isinstance(each, int | float)]
        if isinstance(value, str) or not numbers:
            return value if value in self.values else self.values[-1]
        return min(numbers, key=lambda each: abs(each - value))

    @property
    def written(self) -> list[Any]:
        return list(self.values)


Space = dict[str, Range | Choices]


# The trials of each search. None tries the known networks alone.
SEARCHES = {"quick": None, "full": 24}
# Every network's trials have these, so that no model keeps a handicap or an advantage from its own paper.
SHARED: Changes = {
    "bias": "per_head",
    "weight_decay_on": "all",
    "patience": 100,
    "patience_on": "either",
    "keep_on": "score",
    "ties_count": "keep",  # a validation score of 100% would tie for ever
    "max_epochs": 2000,
}
# The first dimensions of a Sobol sequence are the most even, so the main keys come first.
SPACE: Space = {
    "lr": Range(0.003, 0.05, log=True),
    "weight_decay": Range(1e-5, 5e-3, log=True),
    "dropout": Range(0.0, 0.8),
    "skip": Choices((False, True)),
    "norm": Choices(("none", "layer")),
    "depth": Choices((2, 3)),
    "width": Choices((32, 64, 128)),
    "heads": Choices((1, 4, 8)),
}

# What the models without a network search. The first of each list is the default, and is tried first.
CLASSIFIER_SPACE: Space = {"hops": Choices((2, 1, 3, 0))}
BASELINE_SPACES: dict[str, Space] = {
    "nearest": {**CLASSIFIER_SPACE, "args.distance": Choices(("cosine", "euclidean"))},
    "trees": {
        "hops": Choices((2, 1, 3)),
        "args.num_leaves": Choices((31, 7)),
        "args.colsample_bytree": Choices((0.3, 0.7)),
    },
    "label-propagation": {"args.alpha": Choices((0.9, 0.5, 0.75, 0.99))},
}

_GAT = {"depth": 2, "width": 64, "heads": 8, "skip": False, "norm": "none", "activation": "elu"}
# Dropout falls only on each layer's input.
_PLAIN = _GAT | {
    "activation": "relu",
    "attention_dropout": 0.0,
    "value_dropout": 0.0,
    "per_head_masks": False,
}
# Luo et al.'s design. Its depth counts the linear output layer, and the features get no dropout.
_RESIDUAL = _PLAIN | {"heads": 1, "skip": True, "learned_skip": True, "norm": "batch", "output_layer": True}
_RESIDUAL |= {"feature_dropout": 0.0, "dropout": 0.2, "lr": 0.01, "weight_decay": 0.0}

KNOWN_NETWORKS: dict[str, Changes] = {
    "GAT for Cora": _GAT | {"dropout": 0.6, "lr": 0.005, "weight_decay": 5e-4},
    "residual": _RESIDUAL | {"depth": 5},
    "Shchur's GCN": _PLAIN | {"heads": 1, "dropout": 0.8, "lr": 0.01, "weight_decay": 1e-3},
    "raw features": _PLAIN
    | {"heads": 4, "dropout": 0.5, "lr": 0.01, "weight_decay": 5e-3, "feature_scaling": "none"},
    "GAT for Pubmed": _GAT | {"dropout": 0.6, "lr": 0.01, "weight_decay": 1e-3},
    "deeper": _RESIDUAL | {"depth": 9},
    "deepest": _RESIDUAL | {"depth": 16, "patience": 300},  # its validation score is noisy, and rises slowly
    "wide": _RESIDUAL
    | {"depth": 4, "width": 256, "dropout": 0.7, "weight_decay": 1e-3, "feature_scaling": "none"},
}
# These are tried only if the smaller network's validation score is within REACH of the best so far.
GROWS_FROM = {"deeper": "residual", "deepest": "deeper", "wide": "residual"}
REACH = 0.02
LEAST_TRIALS = len(KNOWN_NETWORKS) - len(GROWS_FROM)
