"""Batch normalisation. Given each column's sums, it and its gradient only scale and shift the columns."""

from typing import Any

import numpy as np

from gat.backends.fused import rows
from gat.backends.fused.compiler import specialised
from gat.backends.fused.lanes import Array, empty
from gat.backends.fused.replay import step
from gat.backends.fused.tape import Lazy, Value
from gat.backends.operations import NORM_EPSILON, NORM_MOMENTUM


class LazyBatchNorm(Lazy):
    """An activation after it is fused into the kernel."""

    def __init__(self, values: Value, weights: tuple[Value, ...], training: bool) -> None:
        self.values, self.weights, self.training = values, weights, training
        self.tape, self.heads = values.tape, 1

    def compute(self, activation: str = "none") -> Value:
        x, (gain, bias, running_mean, running_variance) = self.values.array, self.weights
        count, columns = x.shape
        mean, variance = np.empty((2, 1, columns))
        scales, shift = empty(2, columns), empty(1, columns)

        def measure() -> None:
            if self.training:
                mean[:], mean_square = _column_means(x, x)
                variance[:] = np.maximum(mean_square - mean**2, 0)
                running_mean.array += NORM_MOMENTUM * (mean - running_mean.array)
                unbiased = variance * count / (count - 1)
                running_variance.array += NORM_MOMENTUM * (unbiased - running_variance.array)
            else:
                mean[:], variance[:] = running_mean.array, running_variance.array
            scales[0] = gain.array / np.sqrt(variance + NORM_EPSILON)
            shift[:] = bias.array - mean * scales[0]

        step(measure)
        out = rows.activated_sum(x, shift, x[:0], activation, scales)

        def backward(d_out: Array) -> None:
            d, d_bias = rows.activated_sum_gradient(out, d_out, activation)
            d_gain = empty(1, columns)

            def measure_gradient() -> None:
                # d_x = scale * (d - mean(d) - unit * mean(d * unit)), where unit = (x - mean) * inverse.
                (d_mean, dx_mean), inverse = _column_means(d, x), 1 / np.sqrt(variance + NORM_EPSILON)
                along = (dx_mean - d_mean * mean) * inverse
                d_gain[:], scales[1] = along * count, -scales[0] * along * inverse
                shift[:] = -scales[0] * d_mean - scales[1] * mean

            step(measure_gradient)
            gain.add_gradient(d_gain)
            bias.add_gradient(d_bias)
            self.values.add_gradient(rows.activated_sum(d, shift, x, "none", scales))

        return self.tape.record(out, 1, backward)


def _column_means(left: Array, right: Array) -> Array:
    """Of `left`, and of `left * right`. In float64, since a variance is the difference of two of them."""
    sums = np.zeros((2, left.shape[1]))
    column_sums()(left, right, sums)
    return sums / len(left)


@specialised
def column_sums() -> Any:
    def kernel(left: Array, right: Array, sums: Array) -> None:
        for row in range(len(left)):
            for k in range(left.shape[1]):
                value = np.float64(left[row, k])
                sums[0, k] += value
                sums[1, k] += value * right[row, k]

    return kernel
