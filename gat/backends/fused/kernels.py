"""The attention layer's loops, each followed by its gradient.

Every array is a C-ordered matrix with one row per node or edge and the heads side by side. Each factory
takes the sizes to compile in. Narrow heads share one vector, so `weights * values` serves them all.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gat.backends.fused.compiler import specialised
from gat.backends.fused.simd import add_to, count_up, load, reinterpret, store, sum_per_head, where, zeros
from gat.randomness import DECISION_BITS, MULTIPLIERS, SPREAD

Array = np.ndarray
Pair = tuple[Array, Array]
MAX_LANES = 64  # eight AVX2 registers
inline = register_jitable(forceinline=True)


def heads_per_vector(heads: int, width: int) -> tuple[int, int]:
    """How many heads to take at once, and the lanes that they fill."""
    group = max(n for n in range(1, heads + 1) if heads % n == 0 and (n == 1 or n * width <= MAX_LANES))
    return group, group * width


@register_jitable
def empty(rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line, so that a row of 64 floats takes four lines and not five."""
    spare = np.empty(rows * columns + 16, np.float32)
    start = (64 - np.int64(spare.ctypes.data) % 64) // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


@inline
def _exp(x: Any) -> Any:
    """exp(x) for x <= 0, to float32 precision, as 2^n exp(r) with a Taylor series for the small r."""
    x = where(x < -87.0, -87.0, x)
    shifted = x * 1.4426950408889634 + 12582912.0  # adding 1.5 * 2^23 rounds x / ln 2 to an integer
    n = shifted - 12582912.0
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, of which the first multiplies exactly
    series = 1 + r * (
        1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040))))))
    )
    return series * reinterpret((reinterpret(shifted) + 127) << 23)


@register_jitable
def _exp_in_place(matrix: Array) -> None:
    """Rows do not matter here, so short ones can share full vectors."""
    flat, whole = matrix.reshape(1, -1), matrix.size - matrix.size % 32
    for start in range(0, whole, 32):
        store(flat, 0, start, _exp(load(flat, 0, start, 32)))
    for start in range(whole, matrix.size):
        store(flat, 0, start, _exp(load(flat, 0, start, 1)))


@inline
def _decision_bits(keys: Any, counters: Any) -> Any:
    """The top bits of `randomness.scramble`."""
    x = keys ^ (counters * SPREAD)
    x = (x ^ (x >> 16)) * MULTIPLIERS[0]
    x = (x ^ (x >> 15)) * MULTIPLIERS[1]
    return x >> (32 - DECISION_BITS)


@specialised
def dropout(heads: int, width: int, shared: bool) -> Any:
    """One masked copy of the values for each head. `shared` values have one head's columns only."""
    group = 1 if shared and width > 1 else heads_per_vector(heads, width)[0]
    chunk = min(width, MAX_LANES)
    read = chunk if shared else group * chunk

    def kernel(values: Array, ids: Array, keys: Array, threshold: int, scale: float) -> Array:
        out = empty(len(values), heads * width)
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
    """s_i = z_i . a_dst + b_dst for the targets, and t_j = z_j . a_src + b_src for the sources."""
    group, lanes = heads_per_vector(heads, width)

    def kernel(z: Array, targets: int, a_dst: Array, b_dst: Array, a_src: Array, b_src: Array) -> Pair:
        s, t = np.empty((targets, heads), np.float32), np.empty((len(z), heads), np.float32)
        for node in range(len(z)):
            for head in range(0, heads, group):
                row = load(z, node, head * width, lanes)
                dots = sum_per_head(row * load(a_src, 0, head * width, lanes), group)
                store(t, node, head, dots + load(b_src, 0, head, group))
                if node < targets:
                    dots = sum_per_head(row * load(a_dst, 0, head * width, lanes), group)
                    store(s, node, head, dots + load(b_dst, 0, head, group))
        return s, t

    return kernel


@specialised
def node_scores_gradient(heads: int, width: int) -> Any:
    """Adds to d_z in place, and returns the gradients of a_dst, b_dst, a_src and b_src."""
    group, lanes = heads_per_vector(heads, width)

    def kernel(d_s: Array, d_t: Array, z: Array, a_dst: Array, a_src: Array, d_z: Array) -> tuple[Array, ...]:
        d_a_dst, d_a_src = np.zeros_like(a_dst), np.zeros_like(a_src)
        d_b_dst, d_b_src = np.zeros((1, heads), np.float32), np.zeros((1, heads), np.float32)
        for node in range(len(z)):
            for head in range(0, heads, group):
                column = head * width
                row, d_score = load(z, node, column, lanes), load(d_t, node, head, group)
                add_to(d_z, node, column, d_score * load(a_src, 0, column, lanes))
                add_to(d_a_src, 0, column, d_score * row)
                add_to(d_b_src, 0, head, d_score)
                if node < len(d_s):
                    d_score = load(d_s, node, head, group)
                    add_to(d_z, node, column, d_score * load(a_dst, 0, column, lanes))
                    add_to(d_a_dst, 0, column, d_score * row)
                    add_to(d_b_dst, 0, head, d_score)
        return d_a_dst, d_b_dst, d_a_src, d_b_src

    return kernel


@specialised
def attention(heads: int) -> Any:
    """alpha_ij = softmax_j LeakyReLU(s_i + t_j)."""

    def kernel(offsets: Array, sources: Array, s: Array, t: Array, slope: float) -> Array:
        alpha = np.empty((len(sources), heads), np.float32)
        for node in range(len(s)):
            own, peak = load(s, node, 0, heads), zeros(heads) - np.inf
            for edge in range(offsets[node], offsets[node + 1]):
                score = own + load(t, sources[edge], 0, heads)
                score = where(score < 0.0, score * slope, score)
                peak = where(peak < score, score, peak)
                store(alpha, edge, 0, score)
            for edge in range(offsets[node], offsets[node + 1]):
                store(alpha, edge, 0, load(alpha, edge, 0, heads) - peak)
        _exp_in_place(alpha)
        for node in range(len(s)):
            total = zeros(heads)
            for edge in range(offsets[node], offsets[node + 1]):
                total += load(alpha, edge, 0, heads)
            for edge in range(offsets[node], offsets[node + 1]):
                store(alpha, edge, 0, load(alpha, edge, 0, heads) * (1.0 / total))
        return alpha

    return kernel


@specialised
def attention_gradient(heads: int) -> Any:
    def kernel(
        d_alpha: Array, alpha: Array, offsets: Array, sources: Array, s: Array, t: Array, slope: float
    ) -> Pair:
        d_s, d_t = np.empty_like(s), np.zeros_like(t)
        for node in range(len(s)):
            mean, total = zeros(heads), zeros(heads)
            for edge in range(offsets[node], offsets[node + 1]):
                mean += load(alpha, edge, 0, heads) * load(d_alpha, edge, 0, heads)
            for edge in range(offsets[node], offsets[node + 1]):
                d_score = load(alpha, edge, 0, heads) * (load(d_alpha, edge, 0, heads) - mean)
                score = load(s, node, 0, heads) + load(t, sources[edge], 0, heads)
                d_score = where(zeros(heads) < score, d_score, d_score * slope)
                total += d_score
                add_to(d_t, sources[edge], 0, d_score)
            store(d_s, node, 0, total)
        return d_s, d_t

    return kernel


@specialised
def aggregate(heads: int, lanes: int) -> Any:
    """out_i = sum_j weight_ij values_j, for each head. The sparse projection is this sum too."""

    def kernel(offsets: Array, sources: Array, weights: Array, values: Array) -> Array:
        out = empty(len(offsets) - 1, lanes)
        for node in range(len(out)):
            total = zeros(lanes)
            for edge in range(offsets[node], offsets[node + 1]):
                total += load(weights, edge, 0, heads) * load(values, sources[edge], 0, lanes)
            store(out, node, 0, total)
        return out

    return kernel


@specialised
def aggregate_values_gradient(heads: int, lanes: int) -> Any:
    def kernel(offsets: Array, sources: Array, weights: Array, d_out: Array, num_sources: int) -> Array:
        d_values = empty(num_sources, lanes)
        d_values.fill(0)
        for node in range(len(d_out)):
            d_total = load(d_out, node, 0, lanes)
            for edge in range(offsets[node], offsets[node + 1]):
                add_to(d_values, sources[edge], 0, load(weights, edge, 0, heads) * d_total)
        return d_values

    return kernel


@specialised
def aggregate_weights_gradient(heads: int, lanes: int) -> Any:
    def kernel(offsets: Array, sources: Array, values: Array, d_out: Array) -> Array:
        d_weights = np.empty((len(sources), heads), np.float32)
        for node in range(len(d_out)):
            d_total = load(d_out, node, 0, lanes)
            for edge in range(offsets[node], offsets[node + 1]):
                store(
                    d_weights, edge, 0, sum_per_head(d_total * load(values, sources[edge], 0, lanes), heads)
                )
        return d_weights

    return kernel


@specialised
def add_bias(columns: int, elu: bool) -> Any:
    """values + c, and then ELU if asked for."""
    chunk = min(columns, 32)

    def kernel(values: Array, c: Array) -> Array:
        out = np.empty_like(values)
        for node in range(len(values)):
            for step in range(0, columns, chunk):
                start = min(step, columns - chunk)
                x = load(values, node, start, chunk) + load(c, 0, start, chunk)
                store(out, node, start, where(x < 0.0, _exp(x) - 1.0, x) if elu else x)
        return out

    return kernel


@specialised
def add_bias_gradient(elu: bool) -> Any:
    def kernel(d_out: Array, out: Array) -> Pair:
        d_values, d_c = np.empty_like(d_out), np.zeros(d_out.shape[1], np.float32)
        for node in range(len(d_out)):
            for column in range(len(d_c)):
                slope = min(out[node, column] + np.float32(1), np.float32(1)) if elu else np.float32(1)
                d_values[node, column] = d_out[node, column] * slope
                d_c[column] += d_values[node, column]
        return d_values, d_c

    return kernel


@specialised
def cross_entropy() -> Any:
    """The mean loss, the number of right answers, and the loss's gradient."""

    def kernel(logits: Array, targets: Array) -> tuple[float, float, Array]:
        nodes, classes = logits.shape
        gradient, right, loss = np.empty_like(logits), 0.0, 0.0
        for node in range(nodes):
            best = 0
            for k in range(classes):
                best = k if logits[node, k] > logits[node, best] else best
            right += targets[node, best]
            for k in range(classes):
                gradient[node, k] = logits[node, k] - logits[node, best]
                loss -= gradient[node, k] * targets[node, k]
        _exp_in_place(gradient)
        for node in range(nodes):
            total = np.float32(0)
            for k in range(classes):
                total += gradient[node, k]
            loss += np.log(total)
            for k in range(classes):
                gradient[node, k] = (gradient[node, k] / total - targets[node, k]) / np.float32(nodes)
        return loss / nodes, right, gradient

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
