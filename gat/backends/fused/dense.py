"""Products with dense features, through NumPy: its BLAS measured a quarter faster than torch's on AMD."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gat.backends.block import Dropout
from gat.backends.fused import rows
from gat.backends.fused.compiler import CPU_FEATURES, specialised
from gat.backends.fused.lanes import Array, empty, keep_threshold, premix, scramble, zeros_like
from gat.backends.fused.replay import recomputed, step
from gat.backends.fused.simd import add_to, count_up, load, repeat, store, sum_per_head, where, zeros
from gat.randomness import SPREAD

Gradient = Callable[[Array], Array]  # from the product's gradient to that of one factor

# The masked product keeps a patch of the weight in registers: this many of its rows by so many columns.
DEPTH, COLUMNS = 16 if "+avx512f" in CPU_FEATURES else 8, 8
PATCH = DEPTH * COLUMNS
ROWS_AT_ONCE = 64


def product(x: Array, weight: Array, dropout: Dropout | None, ids: Array) -> tuple[Array, Gradient, Gradient]:
    """dropout(x) @ weight, and the functions that give the gradients of x and of the weight."""
    masks, inputs = dropout.keys.shape[1] if dropout else 1, x.shape[1]

    def d_x(d_out: Array) -> Array:
        copies = head_products(d_out, by_head(weight, masks).mT)
        dropped = rows.drop(copies, dropout, ids, inputs) if dropout else copies
        return rows.sum_heads(dropped, masks) if masks > 1 else dropped

    if dropout and masks > 1 and inputs >= 2 * DEPTH:
        masked = _MaskedProduct(x, dropout, ids, weight.shape[1] // masks)
        return recomputed(masked.times, weight), d_x, partial(recomputed, masked.transposed_times)
    kept = rows.drop(x, dropout, ids, inputs) if dropout else x
    return head_products(kept, by_head(weight, masks)), d_x, lambda d_out: weight_gradient(kept, d_out, masks)


def by_head(matrix: Array, heads: int) -> Array:
    """A (heads, rows, width) view."""
    return matrix.reshape(len(matrix), heads, matrix.shape[1] // heads).swapaxes(0, 1)


def head_products(left: Array, right: Array) -> Array:
    """Each head's columns of `left` times its own matrix in the stack `right`, side by side."""
    heads, _, width = right.shape
    out = empty(len(left), heads * width)
    step(np.matmul, by_head(left, heads), right, by_head(out, heads))
    return out


def weight_gradient(left: Array, d_out: Array, heads: int) -> Array:
    out = empty(left.shape[1] // heads, d_out.shape[1])
    step(np.matmul, by_head(left, heads).mT, by_head(d_out, heads), by_head(out, heads))
    return out


class _MaskedProduct:
    """A mask for each head, drawn inside the product, so that x is not copied for each of them.

    Heads are padded to whole patches. The last patch of rows overlaps the one before, with zeros there.
    """

    def __init__(self, x: Array, dropout: Dropout, ids: Array, width: int) -> None:
        self.heads, self.width, self.padded_width = dropout.keys.shape[1], width, width + -width % COLUMNS
        self.inputs = (x, ids, dropout.keys, keep_threshold(dropout), dropout.scale)
        self.patch_rows = -(-x.shape[1] // DEPTH)
        self.kept_rows = np.arange(x.shape[1])
        self.kept_rows[(self.patch_rows - 1) * DEPTH :] += -x.shape[1] % DEPTH

    def times(self, weight: Array) -> Array:
        padded = np.zeros((self.patch_rows * DEPTH, self.heads * self.padded_width), np.float32)
        padded[self.kept_rows] = self._with_width(weight, self.padded_width)
        patches, out = empty(padded.size // PATCH, PATCH), empty(len(self.inputs[0]), padded.shape[1])
        self._as_matrix(patches)[:] = padded.reshape(self.patch_rows, DEPTH, -1, COLUMNS)
        masked_product()(*self.inputs, patches, out)
        return self._with_width(out, self.width)

    def transposed_times(self, d_out: Array) -> Array:
        d_out = self._with_width(d_out, self.padded_width)
        patches = zeros_like(empty(self.patch_rows * d_out.shape[1] // COLUMNS, PATCH))
        masked_product_gradient()(*self.inputs, d_out, patches)
        return self._with_width(
            self._as_matrix(patches).reshape(-1, d_out.shape[1])[self.kept_rows], self.width
        )

    def _as_matrix(self, patches: Array) -> Array:
        return patches.reshape(-1, self.patch_rows, COLUMNS, DEPTH).transpose(1, 3, 0, 2)

    def _with_width(self, matrix: Array, width: int) -> Array:
        if self.width == self.padded_width:
            return matrix
        out = np.zeros((len(matrix), self.heads * width), np.float32)
        by_head(out, self.heads)[..., : self.width] = by_head(matrix, self.heads)[..., : self.width]
        return out


@specialised
def masked_product() -> Any:
    def kernel(
        x: Array, ids: Array, keys: Array, threshold: int, scale: float, patches: Array, out: Array
    ) -> None:
        (nodes, inputs), columns = x.shape, out.shape[1]
        patch_rows, lanes = len(patches) * COLUMNS // columns, count_up(DEPTH, 1) * SPREAD
        for first in range(0, nodes, ROWS_AT_ONCE):
            for column in range(0, columns, COLUMNS):
                key = load(keys, 0, column * keys.shape[1] // columns, 1)
                for row in range(first, min(first + ROWS_AT_ONCE, nodes)):
                    total, counters = zeros(PATCH), lanes + ids[row] * (inputs * SPREAD)
                    for patch in range(patch_rows):
                        start = min(patch * DEPTH, inputs - DEPTH)
                        bits = scramble(premix(key ^ (counters + start * SPREAD)))
                        kept = where(bits < threshold, 0.0, load(x, row, start, DEPTH))
                        factors = load(patches, column // COLUMNS * patch_rows + patch, 0, PATCH)
                        total += repeat(kept, COLUMNS) * factors
                    store(out, row, column, sum_per_head(total, COLUMNS) * scale)

    return kernel


@specialised
def masked_product_gradient() -> Any:
    def kernel(
        x: Array, ids: Array, keys: Array, threshold: int, scale: float, d_out: Array, patches: Array
    ) -> None:
        (nodes, inputs), columns = x.shape, d_out.shape[1]
        patch_rows, lanes = len(patches) * COLUMNS // columns, count_up(DEPTH, 1) * SPREAD
        for first in range(0, nodes, ROWS_AT_ONCE):
            for column in range(0, columns, COLUMNS):
                key = load(keys, 0, column * keys.shape[1] // columns, 1)
                for patch in range(patch_rows):
                    start = min(patch * DEPTH, inputs - DEPTH)
                    total, counters = zeros(PATCH), lanes + start * SPREAD
                    for row in range(first, min(first + ROWS_AT_ONCE, nodes)):
                        bits = scramble(premix(key ^ (counters + ids[row] * (inputs * SPREAD))))
                        kept = where(bits < threshold, 0.0, load(x, row, start, DEPTH))
                        total += repeat(kept, COLUMNS) * load(d_out, row, column, COLUMNS)
                    add_to(patches, column // COLUMNS * patch_rows + patch, 0, total * scale)

    return kernel
