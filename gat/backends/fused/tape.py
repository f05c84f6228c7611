"""Matrices that remember how they were made, so that gradients can go back the same way.

This is autograd in miniature. On a citation graph, torch's own would take a third of the time.
"""

from collections.abc import Callable

import numpy as np

from gat.backends.fused import rows
from gat.backends.fused.lanes import Array, zeros_like
from gat.backends.fused.replay import recomputed, step

Backward = Callable[[Array], None]  # takes a result's gradient, and hands the inputs theirs


class Tape:
    def __init__(self) -> None:
        self.recording = False
        self.steps: list[tuple[Value, Backward]] = []

    def record(self, array: Array, heads: int, backward: Backward) -> "Value":
        value = Value(self, array, heads)
        if self.recording:
            self.steps.append((value, backward))
        return value

    def backward(self) -> None:
        while self.steps:  # popping frees what a step has kept
            value, backward = self.steps.pop()
            if value.gradient is not None:
                backward(value.take_gradient())


class Value:
    """Stands in for a tensor of one seed. It can be added to another, or given to a building block."""

    gradient: Array | None = None
    _owns_gradient = True  # or else other values have the same array

    def __init__(self, tape: Tape, array: Array, heads: int, learned: bool = True) -> None:
        self.tape, self.array, self.heads = tape, array, heads
        self.learned = learned  # whether it needs a gradient

    def __add__(self, other: "Value") -> "Value":
        return Sum([self, other])

    @property
    def width(self) -> int:
        return self.array.shape[1] // self.heads

    def add_gradient(self, gradient: Array, owned: bool = True) -> None:
        if self.gradient is None:
            self.gradient, self._owns_gradient = gradient, owned
        else:
            _add(gradient, to=self.gradient_buffer())

    def gradient_buffer(self) -> Array:
        """The gradient so far, for a kernel to add to."""
        if self.gradient is None:
            self.gradient = zeros_like(self.array)
        elif not self._owns_gradient:
            self.gradient = recomputed(np.copy, self.gradient)
        self._owns_gradient = True
        return self.gradient

    def take_gradient(self) -> Array:
        gradient, self.gradient = self.gradient, None
        return zeros_like(self.array) if gradient is None else gradient


class InputFeatures(Value):
    """The input features, which need no gradient and are the same in each epoch."""

    def __init__(self, tape: Tape, array: Array) -> None:
        super().__init__(tape, array, heads=1, learned=False)


class FirstRows(Value):
    def __init__(self, whole: Value, count: int) -> None:
        super().__init__(whole.tape, whole.array[:count], whole.heads, whole.learned)
        self.whole = whole

    def add_gradient(self, gradient: Array, owned: bool = True) -> None:
        _add(gradient, to=self.gradient_buffer())

    def gradient_buffer(self) -> Array:
        return self.whole.gradient_buffer()[: len(self.array)]


class Lazy(Value):
    """Computed only when its numbers are needed, so that the next operation can fuse with it."""

    learned = True
    _value: Value | None = None

    def compute(self) -> Value:
        raise NotImplementedError

    @property
    def is_computed(self) -> bool:
        return self._value is not None

    @property
    def value(self) -> Value:
        if self._value is None:
            self._value = self.compute()
        return self._value

    @property
    def array(self) -> Array:  # type: ignore[override]
        return self.value.array

    def add_gradient(self, gradient: Array, owned: bool = True) -> None:
        self.value.add_gradient(gradient, owned)

    def gradient_buffer(self) -> Array:
        return self.value.gradient_buffer()


class Sum(Lazy):
    """Terms that one kernel adds up and activates. After the first, a term of one row is a bias."""

    def __init__(self, terms: list[Value], heads: int | None = None) -> None:
        self.terms, self.tape, self.heads = terms, terms[0].tape, heads or terms[0].heads

    def __add__(self, other: Value) -> Value:
        return Sum([*self.terms, *(other.terms if isinstance(other, Sum) else [other])], self.heads)

    def compute(self, activation: str = "none") -> Value:
        first, biases, matrices = self.terms[0], list[Value](), list[Value]()
        if len(self.terms) == 1 and activation == "none":
            return first
        count, columns = first.array.shape
        for term in self.terms[1:]:
            (biases if len(term.array) == 1 else matrices).append(term)
        bias = _bias_row(biases, columns)
        more = _total(matrices, (count, columns)) if matrices else bias[:0]
        out = rows.activated_sum(first.array, bias, more, activation, scales=bias[:0])

        def backward(d_out: Array) -> None:
            d_sum, d_bias = rows.activated_sum_gradient(out, d_out, activation)
            for term in biases:
                copies = columns // term.array.shape[1]
                term.add_gradient(rows.sum_heads(d_bias, copies) if copies > 1 else d_bias, owned=False)
            for term in (first, *matrices):
                term.add_gradient(d_sum, owned=False)

        return self.tape.record(out, self.heads, backward)


def _bias_row(biases: list[Value], columns: int) -> Array:
    if len(biases) == 1 and biases[0].array.shape[1] == columns:
        return biases[0].array
    row = np.zeros((1, columns), np.float32)
    step(row.fill, 0)
    for term in biases:  # one for all heads is repeated
        _add(term.array, to=row.reshape(-1, term.array.shape[1]))
    return row


def _add(array: Array, to: Array) -> None:
    step(np.add, to, array, to)


def _total(matrices: list[Value], shape: tuple[int, int]) -> Array:
    if any(term.array.shape != shape for term in matrices):
        raise TypeError("the terms of a sum differ in shape")
    total = matrices[0].array
    for term in matrices[1:]:
        total = recomputed(np.add, total, term.array)
    return total
