"""What surrounds every layer, built-in or a user's: activation(norm(layer(h) + c + h R + r))."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING

from gat.models.model import Layer, Weight, Weights, bias

if TYPE_CHECKING:
    from torch import Tensor

    from gat.backends.operations import Features, Operations


class Wrapper:
    def __init__(self, layer: Layer) -> None:
        self.layer, self.step = layer, layer.step

    def weights(self) -> dict[str, Weight | None]:
        """The layer's, then the bias c, the skip connection's R and r, and the normalisation's."""
        step, heads, width = self.step, self.step.heads, self.step.width
        weights = self.layer.weights() | dict.fromkeys(("c", "R", "r"))
        # Batch normalisation cancels a bias. Its gradient would be rounding noise, which Adam follows.
        if step.bias != "none" and step.norm != "batch":
            copies = 1 if step.is_output and step.bias == "merged" else heads
            weights["c"] = bias(copies, width, draw=5, linear=self.layer.made_of_linear_layers)
        if step.skip == "identity":  # the input itself is added to each head
            weights["R"] = Weight("identity", (step.inputs, heads, width), role="constant")
        if step.skip == "learned":
            weights["R"] = self.layer.matrix(draw=4)._replace(linear=True)
            weights["r"] = None if step.norm == "batch" else bias(heads, width, draw=6, linear=True)
        if step.norm != "none":
            weights.update(norm_gain=Weight("ones", (step.outputs,)), norm_bias=bias(step.outputs))
        if step.norm == "batch":
            weights["norm_mean"] = Weight("zeros", (step.outputs,), role="statistic")
            weights["norm_variance"] = Weight("ones", (step.outputs,), role="statistic")
        return weights

    def forward(self, ops: Operations, w: Weights, h: Features) -> Tensor:
        """From the sources' (nodes, inputs) features to the targets' (nodes, outputs)."""
        if self.step.is_output and self.layer.linear_in_weights and not any(ops.dropouts):
            # Without masks the heads differ only in their weights. So their average is one head with the
            # average weights, and on PPI one product serves for six.
            own = {name: getattr(w, name) for name in self.weights()}
            w = SimpleNamespace(
                **{name: each if each is None else ops.average_heads(each) for name, each in own.items()}
            )
        return self.finish(ops, w, h, self.layer.forward(ops, w, h))

    def finish(self, ops: Operations, w: Weights, h: Features, out: Tensor) -> Tensor:
        """All that follows the layer, whose `out` is (targets, heads, width)."""
        if w.c is not None:
            out = out + w.c
        if w.R is not None:
            out = out + ops.project(ops.at_targets(h), w.R)  # after the same dropout as in the layer
        if w.r is not None:
            out = out + w.r

        if self.step.is_output:
            out = ops.average_heads(out)  # the GAT paper's (6): (targets, 1, classes)
        out = ops.concatenate_heads(out)  # its (5): (targets, heads * width)

        if self.step.norm == "layer":
            out = ops.layer_norm(out, w.norm_gain, w.norm_bias)
        if self.step.norm == "batch":
            out = ops.batch_norm(out, w.norm_gain, w.norm_bias, w.norm_mean, w.norm_variance)
        return ops.activate(out, self.step.activation)
