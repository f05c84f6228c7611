"""The layer's steps on NumPy matrices. Each returns its result and its backward function."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gat.backends.block import Block, Dropout, Dropouts
from gat.backends.fused import kernels
from gat.backends.fused.kernels import MAX_LANES, Array

Step = tuple[Array, Callable[[Array], Any]]


def drop(values: Array, dropout: Dropout | None, ids: Array, width: int) -> Array:
    """Dropout is linear, so this also takes a gradient back through it."""
    if dropout is None:
        return values
    kernel = kernels.dropout(dropout.keys.shape[1], width, values.shape[1] == width)
    return kernel(values, ids, dropout.keys, dropout.threshold, dropout.scale)


def project(features: Array | Block, weight: Array, dropout: Dropout | None, ids: Array, first: bool) -> Step:
    """dropout(features) @ weight. The `first` layer's features need no gradient."""
    if isinstance(features, Block):
        entries = drop(features.weights.reshape(-1, 1), dropout, features.edge_ids, 1)
        z, back = aggregate(features, entries, weight)
        return z, lambda d_z: (None, back(d_z)[1])

    # One product for each mask, through NumPy: its BLAS measured a quarter faster than torch's on AMD.
    (nodes, inputs), masks = features.shape, dropout.keys.shape[1] if dropout else 1
    x = drop(features, dropout, ids, inputs).reshape(nodes, masks, inputs).swapaxes(0, 1)
    w = weight.reshape(inputs, masks, -1).swapaxes(0, 1)

    def backward(d_z: Array) -> tuple[Array | None, Array]:
        d_z = d_z.reshape(nodes, masks, -1).swapaxes(0, 1)
        d_weight = _products(x.mT, d_z)
        if first:
            return None, d_weight
        d_x = drop(_products(d_z, w.mT), dropout, ids, inputs)
        return d_x if masks == 1 else d_x.reshape(nodes, masks, inputs).sum(axis=1), d_weight

    return _products(x, w), backward


def _products(left: Array, right: Array) -> Array:
    """A stack of matrix products, side by side in one matrix."""
    out = np.empty((left.shape[1], len(left), right.shape[2]), np.float32)
    np.matmul(left, right, out=out.swapaxes(0, 1))
    return out.reshape(len(out), -1)


def attend(block: Block, z: Array, scorer: Sequence[Array], slope: float, dropouts: Dropouts) -> Step:
    """Steps 3 to 7, without the bias. `scorer` is a_dst, b_dst, a_src and b_src."""
    a_dst, b_dst, a_src, _ = scorer
    heads, width = b_dst.size, z.shape[1] // b_dst.size
    s, t = kernels.node_scores(heads, width)(z, block.num_targets, *scorer)
    alpha = kernels.attention(heads)(block.offsets, block.sources, s, t, slope)
    kept_alpha = drop(alpha, dropouts.attention, block.edge_ids, 1)
    kept_z = drop(z, dropouts.value, block.source_ids, width)
    out, aggregate_back = aggregate(block, kept_alpha, kept_z, learned_weights=True)

    def backward(d_out: Array) -> tuple[Array, tuple[Array, ...]]:
        d_alpha, d_z = aggregate_back(d_out)
        d_alpha = drop(d_alpha, dropouts.attention, block.edge_ids, 1)
        d_z = drop(d_z, dropouts.value, block.source_ids, width)
        d_s, d_t = kernels.attention_gradient(heads)(
            d_alpha, alpha, block.offsets, block.sources, s, t, slope
        )
        d_scorer = kernels.node_scores_gradient(heads, width)(d_s, d_t, z, a_dst, a_src, d_z)
        return d_z, d_scorer

    return out, backward


def aggregate(block: Block, weights: Array, values: Array, learned_weights: bool = False) -> Step:
    """Weighted sums at the targets, from (edges, heads) weights and (sources, heads * width) values."""
    edges, sizes = (block.offsets, block.sources), (weights.shape[1], values.shape[1])
    if values.shape[1] > MAX_LANES:
        return _aggregate_in_tiles(block, weights, values, learned_weights)

    def backward(d_out: Array) -> tuple[Array | None, Array]:
        d_weights = (
            kernels.aggregate_weights_gradient(*sizes)(*edges, values, d_out) if learned_weights else None
        )
        return d_weights, kernels.aggregate_values_gradient(*sizes)(*edges, weights, d_out, len(values))

    return kernels.aggregate(*sizes)(*edges, weights, values), backward


def _aggregate_in_tiles(block: Block, weights: Array, values: Array, learned_weights: bool) -> Step:
    """A few columns at a time, copied side by side: a tile stays in the cache while all edges read it."""
    out = np.empty((block.num_targets, values.shape[1]), np.float32)
    tiles = []
    for heads, column_ranges in _tiles(weights.shape[1], values.shape[1] // weights.shape[1]):
        tile_weights = weights[:, heads].copy()
        for columns in column_ranges:
            tile = _aligned(values[:, columns])
            out[:, columns], back = aggregate(block, tile_weights, tile, learned_weights)
            tiles.append((heads, columns, back))

    def backward(d_out: Array) -> tuple[Array | None, Array]:
        d_weights, d_values = np.zeros(weights.shape[::-1], np.float32), np.empty_like(values)
        for heads, columns, back in tiles:
            d_tile_weights, d_values[:, columns] = back(_aligned(d_out[:, columns]))
            if learned_weights:
                d_weights[heads] += d_tile_weights.T
        return d_weights.T.copy() if learned_weights else None, d_values

    return out, backward


def _aligned(matrix: Array) -> Array:
    copy = kernels.empty(*matrix.shape)
    copy[:] = matrix
    return copy


def _tiles(heads: int, width: int) -> Iterator[tuple[slice, list[slice]]]:
    group, lanes = kernels.heads_per_vector(heads, width)
    for head in range(0, heads, group):
        first, last = head * width, head * width + lanes
        yield (
            slice(head, head + group),
            [slice(k, min(k + MAX_LANES, last)) for k in range(first, last, MAX_LANES)],
        )


def finish(out: Array, c: Array, heads: int, activation: str, average: bool) -> Step:
    """Add the bias, merge the heads, and apply the activation."""
    averaged, biases = average and heads > 1, c.size * heads // out.shape[1]
    if averaged:
        out = np.einsum("nhd->nd", out.reshape(len(out), heads, -1)) / heads
        c = c.reshape(biases, -1).sum(axis=0, keepdims=True) / biases
    result = kernels.add_bias(out.shape[1], activation == "elu")(out, c)
    if activation == "relu":
        np.maximum(result, 0, out=result)

    def backward(d_result: Array) -> tuple[Array, Array]:
        if activation == "relu":
            d_result = d_result * (result > 0)
        d_out, d_c = kernels.add_bias_gradient(activation == "elu")(d_result, result)
        return (np.tile(d_out / heads, heads), np.tile(d_c / biases, biases)) if averaged else (d_out, d_c)

    return result, backward
