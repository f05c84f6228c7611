"""Matrices that remember how they were made, so that gradients can go back the same way.

This is autograd in miniature. On a citation graph, torch's own would take a third of the time.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gat.backends.fused import rows
from gat.backends.fused.lanes import Array, empty, sweeps, zeros_like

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

    def receive(self, gradient: Array, owned: bool = True) -> None:
        if self.gradient is None:
            self.gradient, self._owns_gradient = gradient, owned
        else:
            self.running_gradient()[...] += gradient

    def running_gradient(self) -> Array:
        """The gradient so far, for a kernel to add to."""
        if self.gradient is None:
            self.gradient = zeros_like(self.array)
        elif not self._owns_gradient:
            self.gradient = self.gradient.copy()
        self._owns_gradient = True
        return self.gradient

    def take_gradient(self) -> Array:
        gradient, self.gradient = self.gradient, None
        return zeros_like(self.array) if gradient is None else gradient


class FirstRows(Value):
    def __init__(self, whole: Value, count: int) -> None:
        super().__init__(whole.tape, whole.array[:count], whole.heads, whole.learned)
        self.whole = whole

    def receive(self, gradient: Array, owned: bool = True) -> None:
        self.running_gradient()[...] += gradient

    def running_gradient(self) -> Array:
        return self.whole.running_gradient()[: len(self.array)]


class Deferred(Value):
    """Computed only when its numbers are needed, since what follows may have a shorter way."""

    learned = True

    def compute(self) -> Value:
        raise NotImplementedError

    @cached_property
    def value(self) -> Value:
        return self.compute()

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        return self.value.array

    def receive(self, gradient: Array, owned: bool = True) -> None:
        self.value.receive(gradient, owned)

    def running_gradient(self) -> Array:
        return self.value.running_gradient()


class Sum(Deferred):
    """Terms that one kernel adds up and activates. After the first, a term of one row is a bias."""

    def __init__(self, terms: list[Value], heads: int | None = None) -> None:
        self.terms, self.tape, self.heads = terms, terms[0].tape, heads or terms[0].heads

    def __add__(self, other: Value) -> Value:
        return Sum([*self.terms, *(other.terms if isinstance(other, Sum) else [other])], self.heads)

    def compute(self, activation: str = "none") -> Value:
        first, *others = self.terms
        (count, columns), bias = first.array.shape, np.zeros((1, first.array.shape[1]), np.float32)
        biases = [term for term in others if len(term.array) == 1]
        matrices = [term for term in others if len(term.array) != 1]
        for term in biases:  # one for all heads is repeated
            bias.reshape(-1, term.array.shape[1])[...] += term.array
        if any(term.array.shape != (count, columns) for term in matrices):
            raise TypeError("the terms of a sum differ in shape")
        more = sum((term.array for term in matrices[1:]), matrices[0].array) if matrices else bias[:0]
        out = empty(count, columns)
        for _, lanes, pieces in sweeps(count, 1, columns):
            rows.add_and_activate(lanes, activation)(pieces, first.array, bias, more, out)

        def backward(d_out: Array) -> None:
            d_sum = d_out
            if activation != "none":
                d_sum = empty(count, columns)
                rows.activation_gradient(activation)(out.ravel(), d_out.ravel(), d_sum.ravel())
            for term in biases:
                d_bias = rows.column_sums(d_sum)
                term.receive(d_bias.reshape(-1, term.array.shape[1]).sum(0, keepdims=True))
            for term in (first, *matrices):
                term.receive(d_sum, owned=False)

        return self.tape.record(out, self.heads, backward)
