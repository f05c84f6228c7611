"""Weighted sums over edges. The product with sparse features is such a sum too."""

from typing import Any, NamedTuple

import numpy as np

from gat.backends.block import Block, Dropout
from gat.backends.fused import lanes as shared
from gat.backends.fused.compiler import specialised
from gat.backends.fused.lanes import MAX_LANES, Array, Tile, empty, lowest_kept, scramble, tiles, zeros_like
from gat.backends.fused.simd import add_to, load, store, sum_per_head, where, zeros
from gat.randomness import premix, spread


def aggregate(offsets: Array, sources: Array, weights: Array, values: Array) -> Array:
    """out_i = sum_j weight_ij values_j, from (edges, heads) weights and (sources, heads * width) values."""
    heads, out = weights.shape[1], empty(len(offsets) - 1, values.shape[1])
    for tile in tiles(heads, values.shape[1] // heads):
        kernel = weighted_sum(tile.group, tile.lanes)
        kernel(offsets, sources, weights, tile.head, *_read(values, tile, len(sources)), out, tile.column)
    return out


def aggregate_gradient(
    block: Block, weights: Array, values: Array, d_out: Array, learned_weights: bool
) -> tuple[Array, Array]:
    """The gradients of the weights, if they are learned, and of the values."""
    heads, d_values = weights.shape[1], empty(*values.shape)
    d_weights = zeros_like(weights) if learned_weights else weights
    for tile in tiles(heads, values.shape[1] // heads):
        kernel = weighted_sum_gradient(tile.group, tile.lanes, learned_weights)
        read = _read(d_out, tile, len(weights))
        kernel(*block.by_source, weights, d_weights, tile.head, *read, values, d_values, tile.column)
    return d_weights, d_values


def _read(matrix: Array, tile: Tile, edges: int) -> tuple[Array, int]:
    """Where to read a tile. A copy stays in the cache while all edges read it: far-apart rows do not."""
    if matrix.shape[1] < 4 * MAX_LANES or edges < 8 * len(matrix):
        return matrix, tile.column
    copy = empty(len(matrix), MAX_LANES)
    copy[:, : tile.lanes] = matrix[:, tile.column : tile.column + tile.lanes]
    return copy, 0


@specialised
def weighted_sum(group: int, lanes: int) -> Any:
    def kernel(
        offsets: Array,
        sources: Array,
        weights: Array,
        head: int,
        values: Array,
        read: int,
        out: Array,
        column: int,
    ) -> None:
        for node in range(len(out)):
            total = zeros(lanes)
            for edge in range(offsets[node], offsets[node + 1]):
                total += load(weights, edge, head, group) * load(values, sources[edge], read, lanes)
            store(out, node, column, total)

    return kernel


@specialised
def weighted_sum_gradient(group: int, lanes: int, learned_weights: bool) -> Any:
    """Goes source by source, so that each row of d_out that it fetches serves both gradients."""

    def kernel(
        offsets: Array,
        targets: Array,
        edges: Array,
        weights: Array,
        d_weights: Array,
        head: int,
        d_out: Array,
        read: int,
        values: Array,
        d_values: Array,
        column: int,
    ) -> None:
        for node in range(len(values)):
            own, total = load(values, node, column, lanes), zeros(lanes)
            for place in range(offsets[node], offsets[node + 1]):
                edge, d_sum = edges[place], load(d_out, targets[place], read, lanes)
                total += load(weights, edge, head, group) * d_sum
                if learned_weights:
                    add_to(d_weights, edge, head, sum_per_head(own * d_sum, group))
            store(d_values, node, column, total)

    return kernel


class Entries(NamedTuple):
    """The non-zeros of a matrix, row by row."""

    offsets: Array
    columns: Array
    values: Array  # (non-zeros, 1)
    counters: Array  # (non-zeros, 1), premixed for dropout


def entries(features: Block, transposed: bool = False) -> Entries:
    def build() -> Entries:
        values, counters = features.weights, premix(spread(features.edge_ids))
        if not transposed:
            return Entries(features.offsets, features.sources, values.reshape(-1, 1), counters.reshape(-1, 1))
        offsets, nodes, order = features.by_source
        return Entries(offsets, nodes, values[order].reshape(-1, 1), counters[order].reshape(-1, 1))

    return features.cached(("entries", transposed), build)


def product(left: Entries, right: Array, dropout: Dropout | None) -> Array:
    """dropout(left) @ right, with a mask for each head. With `left` transposed, it is its own gradient."""
    if dropout is None:
        return aggregate(left.offsets, left.columns, left.values, right)
    heads, out = dropout.keys.shape[1], empty(len(left.offsets) - 1, right.shape[1])
    masks = (dropout.keys, lowest_kept(dropout), dropout.scale)
    for tile in tiles(heads, right.shape[1] // heads):
        kernel = masked_sum(tile.group, tile.lanes)
        kernel(*left, *masks, tile.head, *_read(right, tile, len(left.columns)), out, tile.column)
    return out


@specialised
def masked_sum(group: int, lanes: int) -> Any:
    """The masks are drawn while the rows of `right` are on their way from the cache."""

    def kernel(
        offsets: Array,
        columns: Array,
        values: Array,
        counters: Array,
        keys: Array,
        lowest: int,
        scale: float,
        head: int,
        right: Array,
        read: int,
        out: Array,
        column: int,
    ) -> None:
        head_keys = shared.premix(load(keys, 0, head, group))
        for row in range(len(out)):
            total = zeros(lanes)
            for entry in range(offsets[row], offsets[row + 1]):
                bits = scramble(head_keys ^ load(counters, entry, 0, 1))
                kept = where(bits < lowest, 0.0, load(values, entry, 0, 1))
                total += kept * load(right, columns[entry], read, lanes)
            store(out, row, column, total * np.float32(scale))

    return kernel
