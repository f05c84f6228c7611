"""The paper's Const-GAT: GAT with a(x, y) = 1, so that each of a node's edges weighs 1 / degree."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING

from gat.models.gat import GatLayer
from gat.models.model import EDGES, HEADS, Model, Weight, Weights

if TYPE_CHECKING:
    from torch import Tensor

    from gat.backends.operations import Features, Operations


class ConstGatLayer(GatLayer):
    def weights(self) -> dict[str, Weight | None]:
        return {"W": self.matrix(draw=0), **self.output_weights()}

    def forward(self, ops: Operations, w: Weights, h: Features) -> Tensor:
        if self.shape.is_output and not any(ops.dropouts):
            # Without masks the heads differ only in their weights, and are linear in those. So their average
            # is one head with the average weights, and on PPI one product serves for six.
            own = {name: getattr(w, name) for name in self.weights()}
            w = SimpleNamespace(
                **{name: each if each is None else ops.average_heads(each) for name, each in own.items()}
            )
        return super().forward(ops, w, h)

    def attention(self, ops: Operations, w: Weights, h: Features, z: Tensor) -> Tensor:
        return ops.edge_weights()  # (edges, 1): one weight for all heads


CONST_GAT = Model("const-gat", "Const-GAT", ConstGatLayer, uses=(*EDGES, "bias", "init", *HEADS))
