"""Dense products with their additions fused in. In a narrow network, moving the rows costs as much."""

from typing import Any

import numpy as np

from gat.backends.fused.compiler import CPU_FEATURES, specialised
from gat.backends.fused.lanes import MAX_LANES, Array, empty
from gat.backends.fused.replay import step
from gat.backends.fused.simd import load, prefetch, store, zeros
from gat.backends.fused.tape import Lazy, Value

# Up to the width NARROW, the kernel beats BLAS. Four rows of LANES columns fit in the registers.
NARROW, LANES = (128, MAX_LANES) if "+avx512f" in CPU_FEATURES else (64, 16)
PANEL = 64  # rows of the right factor that stay in the first-level cache


class LazyLinear(Lazy):
    """addend + features @ weight, in one pass."""

    def __init__(self, features: Value, weight: Value, addend: Value | None = None) -> None:
        self.features, self.weight, self.addend = features, weight, addend
        self.tape, self.heads = weight.tape, weight.heads

    def __add__(self, other: Value) -> Value:
        if isinstance(other, LazyLinear) and other.features is self.features and not other.addend:
            return LazyLinear(self.features, self.weight + other.weight, self.addend)  # h W + h R = h (W + R)
        return super().__add__(other)

    def __radd__(self, other: Value) -> Value:
        """Python tries this before a plain Value's `__add__`."""
        if self.addend or other.array.shape != (len(self.features.array), self.weight.array.shape[1]):
            return NotImplemented
        return LazyLinear(self.features, self.weight, other)

    def compute(self) -> Value:
        features, weight, addend = self.features, self.weight, self.addend
        x, matrix = features.array, weight.array

        def backward(d_out: Array) -> None:
            weight.add_gradient(product(x.T, d_out))
            if features.gradient is None:
                features.add_gradient(product(d_out, matrix.T))
            else:
                product(d_out, matrix.T, addend=features.gradient_buffer(), out=features.gradient)
            if addend:
                addend.add_gradient(d_out, owned=False)

        return self.tape.record(product(x, matrix, addend.array if addend else None), self.heads, backward)


def product(left: Array, right: Array, addend: Array | None = None, out: Array | None = None) -> Array:
    columns = right.shape[1]
    out = empty(len(left), columns) if out is None else out
    if columns % MAX_LANES == 0 and max(columns, min(left.shape)) <= NARROW and left.size:
        if not right.flags.c_contiguous:
            step(np.copyto, copy := empty(*right.shape), right)
            right = copy
        narrow_product(not left.flags.c_contiguous)(left, right, out[:0] if addend is None else addend, out)
    elif addend is None:
        step(np.matmul, left, right, out)
    else:
        step(np.add, addend, product(left, right), out)
    return out


@specialised
def narrow_product(transposed: bool) -> Any:
    """addend + left @ right, four rows at a time. `addend` may have no rows, or be `out`."""

    def kernel(left: Array, right: Array, addend: Array, out: Array) -> None:
        count, depth = left.shape
        for start in range(0, depth, PANEL):
            before = out if start else addend
            for first in range(0, count, 4):
                # At the end, the last row is repeated.
                i, j = np.uint64(first), np.uint64(min(first + 1, count - 1))
                k, m = np.uint64(min(first + 2, count - 1)), np.uint64(min(first + 3, count - 1))
                for column in range(0, out.shape[1], LANES):
                    if transposed:  # the long factors are `left.T` and `right`
                        for row in range(start + PANEL + first, min(start + PANEL + first + 4, depth)):
                            prefetch(left.T, row, column, LANES)
                            prefetch(right, row, column, LANES)
                    else:
                        for row in range(first + 8, min(first + 12, count)):
                            prefetch(left, row, start + column % PANEL, LANES)
                            prefetch(before if len(before) else out, row, column, LANES)
                    a = b = c = d = zeros(LANES)
                    if len(before):
                        a, b = load(before, i, column, LANES), load(before, j, column, LANES)
                        c, d = load(before, k, column, LANES), load(before, m, column, LANES)
                    for n in range(np.uint64(start), np.uint64(min(start + PANEL, depth))):
                        factors = load(right, n, column, LANES)
                        a, b = a + left[i, n] * factors, b + left[j, n] * factors
                        c, d = c + left[k, n] * factors, d + left[m, n] * factors
                    for index, total in ((i, a), (j, b), (k, c), (m, d)):
                        store(out, index, column, total)

    return kernel
