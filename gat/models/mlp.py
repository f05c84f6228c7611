"""A multi-layer perceptron: each node by its own features, which shows what the graph is worth."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gat.models.gcn import KIPF
from gat.models.model import Layer, Model, Weight, Weights

if TYPE_CHECKING:
    from torch import Tensor

    from gat.backends.operations import Features, Operations


class MlpLayer(Layer):
    made_of_linear_layers = True

    def weights(self) -> dict[str, Weight | None]:
        return {"W": self.matrix(draw=0)}

    def forward(self, ops: Operations, w: Weights, h: Features) -> Tensor:
        return ops.project(h, w.W)  # (nodes, 1, width), after dropout on h


MLP = Model("mlp", "MLP", MlpLayer, uses=("bias", "init"), settings=KIPF, assumed=True)
