"""A base experiment and its variants, all on the same seeds."""

import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gat.settings import Changes

BASE = "base"


class Cell(NamedTuple):
    dataset: str
    variant: str
    model: str
    changes: Changes
    # Whether to refuse a change that has no effect. In a grid, one key may switch another off.
    strict: bool


@dataclass(frozen=True)
class Study:
    name: str
    datasets: tuple[str, ...]
    title: str = ""
    model: str = "gat"
    seeds: int = 30
    splits: int = 0  # with n > 0, every seed runs on random splits 1 to n
    changes: Changes = field(default_factory=dict)  # of the base, and so of every variant
    variants: Mapping[str, Changes] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)

    def named_changes(self) -> dict[str, Changes]:
        points = [
            dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())
        ]
        return {BASE: {}, **self.variants, **{describe(point): point for point in points if point}}

    def cells(self) -> Iterator[Cell]:
        splits = [{"split": number} for number in range(1, self.splits + 1)] or [{}]
        for dataset, (variant, own), split in itertools.product(
            self.datasets, self.named_changes().items(), splits
        ):
            changes = {"model": self.model, **self.changes, **own, **split}
            yield Cell(
                dataset, variant, changes.pop("model"), changes, variant == BASE or variant in self.variants
            )


def describe(changes: Changes) -> str:
    """As one would type them after --set."""
    return " ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for name, value in changes.items()
    )
