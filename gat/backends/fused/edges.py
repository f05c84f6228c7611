"""Kernels that give each edge a row, each followed by its gradient."""

from typing import Any

import numpy as np

from gat.backends.block import Block
from gat.backends.fused import rows
from gat.backends.fused.compiler import specialised
from gat.backends.fused.lanes import Array, empty, piece
from gat.backends.fused.replay import step
from gat.backends.fused.simd import add_to, load, store, where, zeros


@specialised
def add_ends(lanes: int) -> Any:
    """The LeakyReLU of each edge's two rows' sum. A slope of 1 leaves the sum."""

    def kernel(
        pieces: Array,
        targets: Array,
        sources: Array,
        at_targets: Array,
        at_sources: Array,
        slope: float,
        out: Array,
    ) -> None:
        for index in range(len(pieces)):
            edges, _, column = piece(pieces, index)
            for edge in edges:
                own = load(at_targets, targets[edge], column, lanes)
                total = own + load(at_sources, sources[edge], column, lanes)
                store(out, edge, column, where(total < 0.0, total * slope, total))

    return kernel


@specialised
def add_ends_gradient(lanes: int) -> Any:
    """Adds to d_targets and d_sources."""

    def kernel(
        pieces: Array,
        targets: Array,
        sources: Array,
        out: Array,
        slope: float,
        d_out: Array,
        d_targets: Array,
        d_sources: Array,
    ) -> None:
        for index in range(len(pieces)):
            edges, _, column = piece(pieces, index)
            for edge in edges:
                d_sum = load(d_out, edge, column, lanes)
                d_sum = where(zeros(lanes) < load(out, edge, column, lanes), d_sum, d_sum * slope)
                add_to(d_targets, targets[edge], column, d_sum)
                add_to(d_sources, sources[edge], column, d_sum)

    return kernel


def softmax(block: Block, scores: Array) -> Array:
    heads, out = scores.shape[1], empty(*scores.shape)
    flat_scores, flat = scores.reshape(1, -1), out.reshape(1, -1)  # to exp, short rows can share a vector
    exponentials = rows.exponentials()

    def powers() -> None:
        if not exponentials(flat_scores, flat):
            subtract_maxima(heads)(block.offsets, scores, out)
            exponentials(flat, flat)

    step(powers)
    divide_by_sums(heads)(block.offsets, out)
    return out


@specialised
def subtract_maxima(heads: int) -> Any:
    """Each target's own maximum keeps exp in range."""

    def kernel(offsets: Array, scores: Array, out: Array) -> None:
        for node in range(len(offsets) - 1):
            maximum = zeros(heads) - np.inf
            for edge in range(offsets[node], offsets[node + 1]):
                score = load(scores, edge, 0, heads)
                maximum = where(maximum < score, score, maximum)
            for edge in range(offsets[node], offsets[node + 1]):
                store(out, edge, 0, load(scores, edge, 0, heads) - maximum)

    return kernel


@specialised
def divide_by_sums(heads: int) -> Any:
    def kernel(offsets: Array, powers: Array) -> None:
        for node in range(len(offsets) - 1):
            total = zeros(heads)
            for edge in range(offsets[node], offsets[node + 1]):
                total += load(powers, edge, 0, heads)
            for edge in range(offsets[node], offsets[node + 1]):
                store(powers, edge, 0, load(powers, edge, 0, heads) * (1.0 / total))

    return kernel


@specialised
def softmax_gradient(heads: int) -> Any:
    def kernel(offsets: Array, alpha: Array, d_alpha: Array, d_scores: Array) -> None:
        for node in range(len(offsets) - 1):
            mean = zeros(heads)
            for edge in range(offsets[node], offsets[node + 1]):
                mean += load(alpha, edge, 0, heads) * load(d_alpha, edge, 0, heads)
            for edge in range(offsets[node], offsets[node + 1]):
                store(d_scores, edge, 0, load(alpha, edge, 0, heads) * (load(d_alpha, edge, 0, heads) - mean))

    return kernel
