"""The building blocks of a layer, on torch tensors. This file defines what each of them computes.

Every tensor has an axis for S seeds that train at once, after the one for nodes or edges. A weight has it
first. H is the number of heads, D a head's width and F the number of input features.
"""

from typing import TypeVar, cast

from torch import Tensor
from torch.nn import functional

from gat.backends.block import Block, Dropouts
from gat.backends.plain import Backend

Features = Tensor | Block  # (nodes, S or 1, F), or sparse
Rows = TypeVar("Rows", bound=Features)
NORM_EPSILON, NORM_MOMENTUM = 1e-5, 0.1  # torch's defaults


class Operations:
    """One layer's view of one pass: its edges and its dropout masks."""

    def __init__(self, backend: Backend, block: Block, dropouts: Dropouts, training: bool) -> None:
        self.backend, self.block, self.dropouts, self.training = backend, block, dropouts, training

    def project(self, features: Features, weight: Tensor) -> Tensor:
        """dropout(features) @ weight, with an (S, F, H, D) weight. Gives (nodes, S, H, D)."""
        return self.backend.project(features, weight, self.dropouts.input, self.block)

    def drop_input(self, features: Features) -> Tensor:
        """The dropout of `project` alone, for one head. Of sparse features, it gives the non-zeros."""
        drop, dropout = self.backend.drop, self.dropouts.input
        if isinstance(features, Block):
            return drop(features.tensor("weights").view(-1, 1, 1, 1), dropout, features, "edge_ids").flatten()
        return drop(features[:, :, None], dropout, self.block, "source_ids").squeeze(2)

    def at_targets(self, rows: Rows) -> Rows:
        """The targets' rows, from those of all sources."""
        if isinstance(rows, Block):
            return cast(Rows, rows.first_targets(self.block.num_targets))
        return cast(Rows, rows if len(rows) == self.block.num_targets else rows[: self.block.num_targets])

    def dot(self, rows: Tensor, vector: Tensor, bias: Tensor | None = None) -> Tensor:
        """Each head's dot product of (rows, S, H, D) with (S, H, D), plus an (S, H) bias."""
        products = self.backend.dot(rows, vector)
        return products if bias is None else products + bias

    def add_ends(self, at_targets: Tensor, at_sources: Tensor) -> Tensor:
        """For each edge, its target's row plus its source's."""
        return self.backend.add_ends(self.block, at_sources, at_targets)

    def leaky_relu(self, values: Tensor, slope: float) -> Tensor:
        return functional.leaky_relu(values, slope)

    def add_log_weights(self, scores: Tensor) -> Tensor:
        """Add to (edges, S, H) scores the logarithms of the edges' weights, where the graph has any."""
        if self.block.edge_weights is None:
            return scores
        return scores + self.block.tensor("log_edge_weights").view(-1, 1, 1)

    def softmax(self, scores: Tensor) -> Tensor:
        """Normalise (edges, S, H) scores over the edges into each target."""
        return self.backend.softmax(self.block, scores)

    def coefficients(self) -> Tensor:
        """The (edges, 1, 1) fixed factors that the layer's `coefficients` gave."""
        return self.block.tensor("weights").view(-1, 1, 1)

    def drop_attention(self, weights: Tensor) -> Tensor:
        """Dropout on the edges' weights, with a mask for each head."""
        dropped = self.backend.drop(weights[..., None], self.dropouts.attention, self.block, "edge_ids")
        return dropped.squeeze(-1)

    def drop_values(self, values: Tensor) -> Tensor:
        """Dropout on the sources' (sources, S, H, D) values."""
        return self.backend.drop(values, self.dropouts.value, self.block, "source_ids")

    def aggregate(self, weights: Tensor, values: Tensor) -> Tensor:
        """At each target, the sum of its edges' weights times their sources' values: (targets, S, H, D)."""
        return self.backend.aggregate(self.block, weights, values)

    def concatenate_heads(self, values: Tensor) -> Tensor:
        return values.flatten(2)

    def average_heads(self, values: Tensor) -> Tensor:
        """Leaves one head, of values or of a weight."""
        return values if values.shape[-2] == 1 else values.mean(-2, keepdim=True)

    def layer_norm(self, rows: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        """Give each of the (nodes, S, F) rows mean 0 and variance 1, and then an (S, F) gain and bias."""
        return functional.layer_norm(rows, rows.shape[-1:], eps=NORM_EPSILON) * gain + bias

    def batch_norm(self, rows: Tensor, gain: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        """The same for each seed's columns. Training updates the running statistics that evaluation uses."""
        x, mean, variance, gain, bias = rows.flatten(1), *(t.view(-1) for t in (mean, variance, gain, bias))
        out = functional.batch_norm(x, mean, variance, gain, bias, self.training, NORM_MOMENTUM, NORM_EPSILON)
        return out.view_as(rows)

    def activate(self, values: Tensor, activation: str) -> Tensor:
        """Apply "elu", "relu" or "none"."""
        return values if activation == "none" else getattr(functional, activation)(values)
