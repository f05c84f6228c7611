"""Kernels that treat each row alone, each followed by its gradient."""

from typing import Any

import numpy as np

from gat.backends.block import Dropout
from gat.backends.fused.compiler import reordered, specialised
from gat.backends.fused.lanes import Array, empty, exp, lowest_kept, piece, premix, scramble, sweeps
from gat.backends.fused.simd import (
    add_to,
    count_up,
    first_lane,
    load,
    repeat,
    store,
    sum_per_head,
    where,
    zeros,
)
from gat.randomness import SPREAD


def drop(values: Array, dropout: Dropout, ids: Array, width: int) -> Array:
    """Mask each head's `width` columns. Values of one head are copied for each mask.

    Dropout is linear, so this also takes a gradient back through it.
    """
    heads = dropout.keys.shape[1]
    out, shared = empty(len(values), heads * width), heads > 1 and values.shape[1] == width
    how = (ids, width, dropout.keys, lowest_kept(dropout), dropout.scale)
    for group, lanes, pieces in sweeps(len(values), heads, width):
        masked_copy(group, lanes, shared)(pieces, values, *how, out)
    return out


@specialised
def masked_copy(group: int, lanes: int, shared: bool) -> Any:
    chunk = lanes // group
    read, copies = (chunk, group) if shared else (lanes, 1)

    def kernel(
        pieces: Array,
        values: Array,
        ids: Array,
        width: int,
        keys: Array,
        lowest: int,
        scale: float,
        out: Array,
    ) -> None:
        for index in range(len(pieces)):
            rows, head, column = piece(pieces, index)
            start, head_keys = column - head * width, load(keys, 0, head, group)
            spread = (count_up(chunk, group) + start) * SPREAD
            for row in rows:
                bits = scramble(premix(head_keys ^ (spread + ids[row] * (width * SPREAD))))
                kept = repeat(load(values, row, start if shared else column, read), copies) * scale
                store(out, row, column, where(bits < lowest, 0.0, kept))

    return kernel


@specialised
def dot(group: int, lanes: int) -> Any:
    """Add each head's dot product with `vector` to `out`."""

    def kernel(pieces: Array, values: Array, vector: Array, out: Array) -> None:
        for index in range(len(pieces)):
            rows, head, column = piece(pieces, index)
            factors = load(vector, 0, column, lanes)
            for row in rows:
                add_to(out, row, head, sum_per_head(load(values, row, column, lanes) * factors, group))

    return kernel


@specialised
def dot_gradient(group: int, lanes: int) -> Any:
    """Adds to d_values and d_vector."""

    def kernel(
        pieces: Array, values: Array, vector: Array, d_out: Array, d_values: Array, d_vector: Array
    ) -> None:
        for index in range(len(pieces)):
            rows, head, column = piece(pieces, index)
            factors, total = load(vector, 0, column, lanes), zeros(lanes)
            for row in rows:
                d_dot = load(d_out, row, head, group)
                add_to(d_values, row, column, d_dot * factors)
                total += d_dot * load(values, row, column, lanes)
            add_to(d_vector, 0, column, total)

    return kernel


@specialised
def add_and_activate(lanes: int, activation: str) -> Any:
    """activation(values + bias + more). `more` may have no rows."""
    elu, relu = activation == "elu", activation == "relu"

    def kernel(pieces: Array, values: Array, bias: Array, more: Array, out: Array) -> None:
        for index in range(len(pieces)):
            rows, _, column = piece(pieces, index)
            for row in rows:
                x = load(values, row, column, lanes) + load(bias, 0, column, lanes)
                if len(more):
                    x += load(more, row, column, lanes)
                if elu:
                    x = where(x < 0.0, exp(x) - 1.0, x)
                if relu:
                    x = where(x < 0.0, 0.0, x)
                store(out, row, column, x)

    return kernel


@specialised
def activation_gradient(activation: str) -> Any:
    """From the activation's output. LLVM vectorises loops like this one by itself."""
    elu, zero, one = activation == "elu", np.float32(0), np.float32(1)

    def kernel(out: Array, d_out: Array, d_values: Array) -> None:
        for k in range(len(out)):
            d_values[k] = d_out[k] * (one if out[k] > 0 else out[k] + one if elu else zero)

    return kernel


@specialised
def leaky_relu() -> Any:
    """`values`, times the slope where `signs` is not positive. That serves the gradient too."""

    def kernel(signs: Array, values: Array, slope: float, out: Array) -> None:
        for k in range(len(out)):
            out[k] = values[k] if signs[k] > 0 else values[k] * np.float32(slope)

    return kernel


def column_sums(values: Array) -> Array:
    out = np.zeros((1, values.shape[1]), np.float32)
    for _, lanes, pieces in sweeps(len(values), 1, values.shape[1]):
        add_up_rows(lanes)(pieces, values, out)
    return out


@specialised
def add_up_rows(lanes: int) -> Any:
    def kernel(pieces: Array, values: Array, out: Array) -> None:
        for index in range(len(pieces)):
            rows, _, column = piece(pieces, index)
            total = zeros(lanes)
            for row in rows:
                total += load(values, row, column, lanes)
            add_to(out, 0, column, total)

    return kernel


def sum_heads(values: Array, heads: int, scale: float = 1.0) -> Array:
    out = empty(len(values), values.shape[1] // heads)
    for _, lanes, pieces in sweeps(len(out), 1, out.shape[1]):
        add_up_heads(lanes)(pieces, values, scale, out)
    return out


@specialised
def add_up_heads(lanes: int) -> Any:
    def kernel(pieces: Array, values: Array, scale: float, out: Array) -> None:
        for index in range(len(pieces)):
            rows, _, first = piece(pieces, index)
            for row in rows:
                total = zeros(lanes)
                for column in range(first, values.shape[1], out.shape[1]):
                    total += load(values, row, column, lanes)
                store(out, row, first, total * scale)

    return kernel


@reordered
def normalise() -> Any:
    """Fills `out`, and each row's mean and 1 / deviation in `moments`."""

    def kernel(values: Array, gain: Array, bias: Array, epsilon: float, moments: Array, out: Array) -> None:
        columns = values.shape[1]
        for row in range(len(values)):
            mean = variance = np.float32(0)
            for k in range(columns):
                mean += values[row, k]
            mean /= np.float32(columns)
            for k in range(columns):
                variance += (values[row, k] - mean) * (values[row, k] - mean)
            inverse = np.float32(1 / np.sqrt(variance / columns + epsilon))
            moments[row, 0], moments[row, 1] = mean, inverse
            for k in range(columns):
                out[row, k] = (values[row, k] - mean) * inverse * gain[0, k] + bias[0, k]

    return kernel


@reordered
def normalise_gradient() -> Any:
    """Fills d_values, and adds to d_gain."""

    def kernel(
        values: Array, gain: Array, moments: Array, d_out: Array, d_values: Array, d_gain: Array
    ) -> None:
        columns = values.shape[1]
        for row in range(len(values)):
            mean, inverse = moments[row, 0], moments[row, 1]
            total = along = np.float32(0)
            for k in range(columns):
                total += d_out[row, k] * gain[0, k]
                along += d_out[row, k] * gain[0, k] * (values[row, k] - mean) * inverse
            total, along = total / np.float32(columns), along / np.float32(columns)
            for k in range(columns):
                unit = (values[row, k] - mean) * inverse
                d_values[row, k] = (d_out[row, k] * gain[0, k] - total - unit * along) * inverse
                d_gain[0, k] += d_out[row, k] * unit

    return kernel


@specialised
def exponentials() -> Any:
    """exp of a matrix of one row. Returns whether all were so near 0 that their sums are safe."""

    def kernel(values: Array, out: Array) -> bool:
        size, far = values.shape[1], zeros(32)
        for start in range(0, size - 31, 32):
            x = load(values, 0, start, 32)
            far += where(x * x < 900.0, 0.0, 1.0)
            store(out, 0, start, exp(x))
        for start in range(size - size % 32, size):
            y = load(values, 0, start, 1)
            far += where(y * y < 900.0, 0.0, 1.0)
            store(out, 0, start, exp(y))
        return first_lane(sum_per_head(far, 1)) == 0

    return kernel
