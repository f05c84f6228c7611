"""Feature scaling, fitted on the training nodes so that it can be applied to an unseen graph."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gat.data.graph import TRAIN, Features, Graph
from gat.errors import InputError

MAX_DENSE_VALUES = 1_000_000_000


@dataclass(frozen=True)
class Scaler:
    method: str  # one of SCALINGS
    mean: np.ndarray | None = None
    deviation: np.ndarray | None = None

    @classmethod
    def fit(cls, graph: Graph, method: str) -> "Scaler":
        method = graph.scaling if method == "auto" else method
        if method != "standard":
            return cls(method)
        rows = dense(graph.features[graph.nodes_in(TRAIN)]).astype(np.float64)
        constant = np.ptp(rows, axis=0) == 0
        return cls(method, rows.mean(axis=0), np.where(constant, 1, rows.std(axis=0)))

    def apply(self, features: Features) -> Features:
        if self.method == "standard":
            return ((dense(features) - self.mean) / self.deviation).astype(np.float32)
        if self.method == "binary":
            return (features != 0).astype(np.float32)
        if self.method == "row_sum":
            if features.min() < 0:
                raise InputError(
                    "feature_scaling=row_sum is wrong for negative features: use standard or none."
                )
            sums = features.sum(axis=1, dtype=np.float64)
            factors = sparse.diags_array(1 / np.where(sums == 0, 1, sums), format="csr")
            scaled = (factors @ features).astype(np.float32)
            return scaled.sorted_indices() if sparse.issparse(scaled) else scaled
        return features


def dense(features: Features) -> np.ndarray:
    if sparse.issparse(features) and math.prod(features.shape) > MAX_DENSE_VALUES:
        raise InputError(
            f"{features.shape[0]:,} x {features.shape[1]:,} sparse features are too many to hold densely, "
            "which feature_scaling=standard and your own layers need."
        )
    return features.toarray() if sparse.issparse(features) else features
