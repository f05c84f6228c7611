"""The attention layer's loops, each followed by its gradient.

Every array is a C-ordered matrix with one row per node or edge and the heads side by side. Each factory
takes the sizes to compile in. Narrow heads share one vector, and wide heads are taken one at a time.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gat.backends.fused.compiler import specialised
from gat.backends.fused.simd import count_up, load, reinterpret, store, sum_per_head, where, zeros
from gat.randomness import DECISION_BITS, MULTIPLIERS, SPREAD

Array = np.ndarray
MAX_LANES = 64  # eight AVX2 registers
inline = register_jitable(forceinline=True)


def _heads_per_vector(heads: int, width: int) -> tuple[int, int]:
    """How many heads to take at once, and the lanes that they fill."""
    group = max(n for n in range(1, heads + 1) if heads % n == 0 and (n == 1 or n * width <= MAX_LANES))
    return group, group * width


@inline
def _exp(x: Any) -> Any:
    """exp(x) for x <= 0, to float32 precision, as 2^n exp(r) with a Taylor series for the small r."""
    x = where(x < -87.0, -87.0, x)
    shifted = x * 1.4426950408889634 + 12582912.0  # adding 1.5 * 2^23 rounds x / ln 2 to an integer
    n = shifted - 12582912.0
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, of which the first multiplies exactly
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))))
    return series * reinterpret((reinterpret(shifted) + 127) << 23)


@inline
def _decision_bits(keys: Any, counters: Any) -> Any:
    """The top bits of `randomness.draw`."""
    x = keys ^ (counters * SPREAD)
    x = (x ^ (x >> 16)) * MULTIPLIERS[0]
    x = (x ^ (x >> 15)) * MULTIPLIERS[1]
    return x >> (32 - DECISION_BITS)


@specialised
def dropout(heads: int, width: int, shared: bool) -> Any:
    """One masked copy of the values for each head. `shared` values have one head's columns only."""
    group = 1 if shared and width > 1 else _heads_per_vector(heads, width)[0]
    chunk = min(width, MAX_LANES)
    read = chunk if shared else group * chunk

    def kernel(values: Array, ids: Array, keys: Array, threshold: int, scale: float) -> Array:
        out = np.empty((len(values), heads * width), np.float32)
        for head in range(0, heads, group):
            head_keys = load(keys, 0, head, group)
            for step in range(0, width, chunk):
                start = min(step, width - chunk)  # the last chunk may overlap the one before
                for row in range(len(values)):
                    bits = _decision_bits(head_keys, count_up(chunk, group) + (ids[row] * width + start))
                    kept = load(values, row, start if shared else head * width + start, read) * scale
                    store(out, row, head * width + start, where(bits < threshold, 0.0, kept))
        return out

    return kernel


@specialised
def node_scores(heads: int, width: int) -> Any:
    """z_i . a + b for each node and head."""
    group, lanes = _heads_per_vector(heads, width)

    def kernel(z: Array, a: Array, b: Array) -> Array:
        scores = np.empty((len(z), heads), np.float32)
        for head in range(0, heads, group):
            column = head * width
            a_part, b_part = load(a, 0, column, lanes), load(b, 0, head, group)
            for node in range(len(z)):
                store(scores, node, head, sum_per_head(load(z, node, column, lanes) * a_part, group) + b_part)
        return scores

    return kernel


@specialised
def node_scores_gradient(heads: int, width: int) -> Any:
    """Add to d_z in place, and return the gradients of a and b."""
    group, lanes = _heads_per_vector(heads, width)

    def kernel(d_scores: Array, z: Array, a: Array, d_z: Array) -> tuple[Array, Array]:
        d_a, d_b = np.empty((1, heads * width), np.float32), np.empty((1, heads), np.float32)
        for head in range(0, heads, group):
            column = head * width
            a_total, b_total = zeros(lanes), zeros(group)
            for node in range(len(d_scores)):
                d_score = load(d_scores, node, head, group)
                a_total += d_score * load(z, node, column, lanes)
                b_total += d_score
                store(d_z, node, column, load(d_z, node, column, lanes) + d_score * load(a, 0, column, lanes))
            store(d_a, 0, column, a_total)
            store(d_b, 0, head, b_total)
        return d_a, d_b

    return kernel


@specialised
def attention(heads: int) -> Any:
    """alpha_ij = softmax_j LeakyReLU(s_i + t_j)."""

    def kernel(offsets: Array, sources: Array, targets: Array, s: Array, t: Array, slope: float) -> Array:
        # Loops over all edges, not over each node's few: their ends cost no mispredicted branches.
        alpha = np.empty((len(sources), heads), np.float32)
        peaks = np.full((len(s), heads), -np.inf, np.float32)
        totals = np.zeros((len(s), heads), np.float32)
        for edge in range(len(sources)):
            score = load(s, targets[edge], 0, heads) + load(t, sources[edge], 0, heads)
            score = where(score < 0.0, score * slope, score)
            peak = load(peaks, targets[edge], 0, heads)
            store(peaks, targets[edge], 0, where(peak < score, score, peak))
            store(alpha, edge, 0, score)
        for edge in range(len(sources)):
            power = _exp(load(alpha, edge, 0, heads) - load(peaks, targets[edge], 0, heads))
            store(totals, targets[edge], 0, load(totals, targets[edge], 0, heads) + power)
            store(alpha, edge, 0, power)
        for edge in range(len(sources)):
            store(alpha, edge, 0, load(alpha, edge, 0, heads) / load(totals, targets[edge], 0, heads))
        return alpha

    return kernel


@specialised
def attention_gradient(heads: int) -> Any:
    def kernel(
        d_alpha: Array, alpha: Array, offsets: Array, sources: Array, s: Array, t: Array, slope: float
    ) -> tuple[Array, Array]:
        d_s, d_t = np.empty_like(s), np.zeros_like(t)
        for node in range(len(s)):
            mean, total = zeros(heads), zeros(heads)
            for edge in range(offsets[node], offsets[node + 1]):
                mean += load(alpha, edge, 0, heads) * load(d_alpha, edge, 0, heads)
            for edge in range(offsets[node], offsets[node + 1]):
                source = sources[edge]
                d_score = load(alpha, edge, 0, heads) * (load(d_alpha, edge, 0, heads) - mean)
                score = load(s, node, 0, heads) + load(t, source, 0, heads)
                d_score = where(0.0 < score, d_score, d_score * slope)  # noqa: SIM300  (vectors have no ">")
                total += d_score
                store(d_t, source, 0, load(d_t, source, 0, heads) + d_score)
            store(d_s, node, 0, total)
        return d_s, d_t

    return kernel


@specialised
def aggregate(heads: int, width: int) -> Any:
    """out_i = sum_j weight_ij values_j, for each head. The sparse projection is this sum too."""
    group, lanes = _heads_per_vector(heads, width)

    def kernel(offsets: Array, sources: Array, weights: Array, values: Array) -> Array:
        out = np.empty((len(offsets) - 1, heads * width), np.float32)
        for head in range(0, heads, group):
            column = head * width
            for node in range(len(out)):
                total = zeros(lanes)
                for edge in range(offsets[node], offsets[node + 1]):
                    total += load(weights, edge, head, group) * load(values, sources[edge], column, lanes)
                store(out, node, column, total)
        return out

    return kernel


@specialised
def aggregate_gradient(heads: int, width: int, learned_weights: bool) -> Any:
    group, lanes = _heads_per_vector(heads, width)

    def kernel(d_out: Array, offsets: Array, sources: Array, weights: Array, values: Array) -> tuple[Array, Array]:
        d_weights = np.empty((len(weights) if learned_weights else 0, heads), np.float32)
        d_values = np.zeros_like(values)
        for head in range(0, heads, group):
            column = head * width
            for node in range(len(d_out)):
                d_total = load(d_out, node, column, lanes)
                for edge in range(offsets[node], offsets[node + 1]):
                    source = sources[edge]
                    share = load(weights, edge, head, group) * d_total
                    store(d_values, source, column, load(d_values, source, column, lanes) + share)
                    if learned_weights:
                        products = d_total * load(values, source, column, lanes)
                        store(d_weights, edge, head, sum_per_head(products, group))
        return d_weights, d_values

    return kernel


@specialised
def elu() -> Any:
    def kernel(values: Array) -> Array:
        out = np.empty_like(values)
        size = values.shape[1]
        for step in range(0, size, 16):
            start = min(step, size - 16)
            x = load(values, 0, start, 16)
            store(out, 0, start, where(x < 0.0, _exp(x) - 1.0, x))
        return out

    return kernel


@specialised
def adam() -> Any:
    """torch.optim.Adam's update, in one pass over flat arrays. LLVM vectorises this loop by itself."""

    def kernel(parameter: Array, gradient: Array, moments: Array, constants: Array) -> None:
        step_size, correction, weight_decay, rate1, rate2, epsilon = constants
        means, squares = moments[0], moments[1]
        for k in range(len(parameter)):
            total = gradient[k] + weight_decay * parameter[k]
            mean = means[k] + rate1 * (total - means[k])
            square = squares[k] + rate2 * (total * total - squares[k])
            parameter[k] -= step_size * mean / (np.sqrt(square) * correction + epsilon)
            means[k], squares[k] = mean, square

    return kernel
