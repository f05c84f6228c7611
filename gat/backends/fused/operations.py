"""The building blocks of `gat.backends.operations`, on a tape. Any model that uses them runs here."""

import numpy as np

from gat.backends.block import Block, Dropout, Dropouts
from gat.backends.fused import dense, edges, rows, sparse
from gat.backends.fused.lanes import Array, empty, sweeps
from gat.backends.fused.tape import Deferred, FirstRows, Sum, Tape, Value
from gat.backends.operations import NORM_EPSILON


class Identity(Value):
    """A weight that hands each head the input as it is."""


class Widening(Deferred):
    """A few given features times a wide weight. Linear steps are cheaper before this product than after."""

    def __init__(self, ops: "FusedOperations", features: Value, weight: Value) -> None:
        self.ops, self.features, self.weight = ops, features, weight
        self.tape, self.heads = ops.tape, weight.heads

    def compute(self) -> Value:
        return self.ops.dense_product(self.features, self.weight)


class FusedOperations:
    def __init__(self, tape: Tape, block: Block, dropouts: Dropouts) -> None:
        self.tape, self.block, self.dropouts = tape, block, dropouts

    def project(self, features: Value | Block, weight: Value) -> Value:
        dropout = self.dropouts.input
        if isinstance(features, Block):

            def backward(d_out: Array) -> None:
                weight.receive(sparse.product(sparse.entries(features, transposed=True), d_out, dropout))

            out = sparse.product(sparse.entries(features), weight.array, dropout)
            return self.tape.record(out, weight.heads, backward)
        if isinstance(weight, Identity) and weight.heads == 1:
            return self._drop(features, dropout, self.block.source_ids, features.width)
        if not dropout and not features.learned and 2 * features.width <= weight.width:
            return Widening(self, features, weight)
        return self.dense_product(features, weight)

    def dense_product(self, features: Value, weight: Value) -> Value:
        out, *gradients = dense.product(
            features.array, weight.array, self.dropouts.input, self.block.source_ids
        )

        def backward(d_out: Array) -> None:
            for factor, gradient in zip((features, weight), gradients, strict=True):
                if factor.learned:
                    factor.receive(gradient(d_out))

        return self.tape.record(out, weight.heads, backward)

    def at_targets(self, values: Value | Block) -> Value | Block:
        count = self.block.num_targets
        if count == self.block.num_sources:
            return values
        if isinstance(values, Block):
            return values.first_targets(count)
        if isinstance(values, Widening):
            return Widening(self, FirstRows(values.features, count), values.weight)
        return FirstRows(values, count)

    def dot(self, values: Value, vector: Value, bias: Value | None = None) -> Value:
        if isinstance(values, Widening):  # (h W) . a = h (W . a)
            product = self.dense_product(values.features, self.dot(values.weight, vector))
            return product if bias is None else product + bias
        array, out = values.array, empty(len(values.array), values.heads)
        out.fill(0)
        passes = sweeps(len(array), values.heads, values.width)
        for group, lanes, pieces in passes:
            rows.dot(group, lanes)(pieces, array, vector.array, out)
        if bias is not None:
            out += bias.array

        def backward(d_out: Array) -> None:
            gradients = values.running_gradient(), vector.running_gradient()
            for group, lanes, pieces in passes:
                rows.dot_gradient(group, lanes)(pieces, array, vector.array, d_out, *gradients)
            if bias is not None:
                bias.receive(rows.column_sums(d_out))

        return self.tape.record(out, values.heads, backward)

    def add_ends(self, at_targets: Value, at_sources: Value) -> Value:
        ends = self.block.targets, self.block.sources
        out = empty(len(ends[0]), at_sources.array.shape[1])
        passes = sweeps(len(out), 1, out.shape[1])
        for _, lanes, pieces in passes:
            edges.add_ends(lanes)(pieces, *ends, at_targets.array, at_sources.array, out)

        def backward(d_out: Array) -> None:
            gradients = at_targets.running_gradient(), at_sources.running_gradient()
            for _, lanes, pieces in passes:
                edges.add_ends_gradient(lanes)(pieces, *ends, d_out, *gradients)

        return self.tape.record(out, at_sources.heads, backward)

    def leaky_relu(self, values: Value, slope: float) -> Value:
        def scale_negatives(array: Array) -> Array:
            out = empty(*array.shape)
            rows.leaky_relu()(values.array.ravel(), array.ravel(), float(slope), out.ravel())
            return out

        out = scale_negatives(values.array)
        return self.tape.record(out, values.heads, lambda d_out: values.receive(scale_negatives(d_out)))

    def softmax(self, scores: Value) -> Value:
        out = edges.softmax(self.block, scores.array)

        def backward(d_out: Array) -> None:
            d_scores = empty(*out.shape)
            edges.softmax_gradient(out.shape[1])(self.block.offsets, out, d_out, d_scores)
            scores.receive(d_scores)

        return self.tape.record(out, scores.heads, backward)

    def edge_weights(self) -> Value:
        return Value(self.tape, self.block.weights.reshape(-1, 1), 1, learned=False)

    def drop_attention(self, weights: Value) -> Value:
        return self._drop(weights, self.dropouts.attention, self.block.edge_ids, 1)

    def drop_values(self, values: Value) -> Value:
        dropout = self.dropouts.value
        return self._drop(values, dropout, self.block.source_ids, values.width) if dropout else values

    def _drop(self, values: Value, dropout: Dropout | None, ids: Array, width: int) -> Value:
        if dropout is None:
            return values
        out, heads = rows.drop(values.array, dropout, ids, width), dropout.keys.shape[1]
        if not values.learned:
            return Value(self.tape, out, heads, learned=False)

        def backward(d_out: Array) -> None:
            d_values = rows.drop(d_out, dropout, ids, width)
            values.receive(d_values if values.heads == heads else rows.sum_heads(d_values, heads))

        return self.tape.record(out, heads, backward)

    def aggregate(self, weights: Value, values: Value) -> Value:
        if isinstance(values, Widening):
            return self._aggregate_first(weights, values.features.array, values.weight)
        block = self.block

        def backward(d_out: Array) -> None:
            d_weights, d_values = sparse.aggregate_gradient(
                block, weights.array, values.array, d_out, weights.learned
            )
            values.receive(d_values)
            if weights.learned:
                weights.receive(d_weights)

        out = sparse.aggregate(block.offsets, block.sources, weights.array, values.array)
        return self.tape.record(out, values.heads, backward)

    def _aggregate_first(self, weights: Value, features: Array, weight: Value) -> Value:
        """sum_j alpha_ij (h_j W) = (sum_j alpha_ij h_j) W, for each head."""
        heads = weights.heads
        sums = self.aggregate(weights, Value(self.tape, np.tile(features, heads), heads))
        matrices = dense.by_head(weight.array, heads)

        def backward(d_out: Array) -> None:
            weight.receive(dense.weight_gradient(sums.array, d_out, heads))
            if weights.learned:
                sums.receive(dense.head_products(d_out, matrices.mT))

        return self.tape.record(dense.head_products(sums.array, matrices), weight.heads, backward)

    def concatenate_heads(self, values: Value) -> Value:
        """The heads lie side by side already."""
        if values.heads == 1:
            return values
        return Sum(values.terms if isinstance(values, Sum) else [values], heads=1)

    def average_heads(self, values: Value) -> Value:
        if (heads := values.heads) == 1:
            return values
        out = rows.sum_heads(values.array, heads, 1 / heads)
        return self.tape.record(out, 1, lambda d_out: values.receive(np.tile(d_out / heads, heads)))

    def normalise(self, values: Value, gain: Value, bias: Value) -> Value:
        array = values.array
        out, moments = empty(*array.shape), empty(len(array), 2)
        rows.normalise()(array, gain.array, bias.array, NORM_EPSILON, moments, out)

        def backward(d_out: Array) -> None:
            d_values = empty(*array.shape)
            rows.normalise_gradient()(array, gain.array, moments, d_out, d_values, gain.running_gradient())
            values.receive(d_values)
            bias.receive(rows.column_sums(d_out))

        return self.tape.record(out, 1, backward)

    def activate(self, values: Value, activation: str) -> Value:
        if activation == "none":
            return values
        if activation not in ("elu", "relu"):
            raise TypeError(f"there is no kernel for the activation {activation}")
        return (values if isinstance(values, Sum) else Sum([values])).compute(activation)
