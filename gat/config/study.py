"""A base experiment and its variants, all on the same seeds."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gat.config.entries import NAMES, SECTION, SEEDS, TEXT, VARIANT_RULES, at, check_spelling, mapping
from gat.errors import InputError
from gat.rules import whole
from gat.settings import Changes, check_settings

BASE = "base"
MAX_EXPERIMENTS = 10_000  # in one study: data sets × variants × splits
MAX_RUNS = 1_000_000


class Cell(NamedTuple):
    dataset: str
    variant: str
    model: str
    changes: Changes
    # Whether to refuse a change that has no effect. In a grid, one key may switch another off.
    strict: bool


class Skipped(NamedTuple):
    """A variant that cannot run on one data set, as the rest of params.yaml now stands."""

    dataset: str
    variant: str
    reason: str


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
    fewer_seeds: Mapping[str, int] = field(default_factory=dict)  # for variants that cost too much

    def __post_init__(self) -> None:
        points = math.prod(map(len, self.grid.values())) if self.grid else 0
        experiments = len(self.datasets) * (1 + len(self.variants) + points) * max(self.splits, 1)
        if experiments > MAX_EXPERIMENTS or experiments * self.seeds > MAX_RUNS:
            raise InputError(
                f"this study has {experiments:,} experiments (data sets × variants × splits) and "
                f"{experiments * self.seeds:,} runs. The limit is {MAX_EXPERIMENTS:,} experiments and "
                f"{MAX_RUNS:,} runs. To search many settings, use gat-bench compare."
            )

    def seeds_of(self, variant: str) -> int:
        return min(self.seeds, self.fewer_seeds.get(variant, self.seeds))

    def capped(self, max_seeds: int | None) -> "Study":
        return replace(self, seeds=min(self.seeds, max_seeds or self.seeds))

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


_VARIANT = {**VARIANT_RULES, "seeds": SEEDS}
_STUDY = {
    **_VARIANT,
    "dataset": NAMES,
    "title": TEXT,
    "splits": whole(0, 1000),
    "variants": SECTION,
    "grid": SECTION,
}


def check_study_spelling(entry: Any) -> None:
    check_spelling(entry, _STUDY)
    if isinstance(entry, dict):
        with at("grid"):
            check_spelling(entry.get("grid"), VARIANT_RULES)
        for variant, changes in entry["variants"].items() if isinstance(entry.get("variants"), dict) else ():
            with at(f"variants.{variant}"):
                check_spelling(changes, _VARIANT)


def make_study(name: str, entry: Any) -> Study:
    entry = check_settings(mapping(entry), _STUDY)
    if "dataset" not in entry or not (entry.get("variants") or entry.get("grid")):
        raise InputError("a study needs a dataset, and variants or a grid.")
    variants: dict[str, Changes] = {}
    fewer_seeds = {}
    for typed, changes in entry.pop("variants", {}).items():
        variant = " ".join(str(typed).split())  # as it will be read back from a row
        with at(f"variants.{variant}"):
            if variant in (BASE, "", *variants):
                raise InputError(f"a variant needs a name of its own, and {BASE!r} is taken.")
            check_settings(mapping(changes), _VARIANT)
            variants[variant] = {key: value for key, value in changes.items() if key != "seeds"}
            if "seeds" in changes:
                fewer_seeds[variant] = changes["seeds"]
    for key, values in entry.get("grid", {}).items():
        with at("grid"):
            if not isinstance(values, list) or not values:
                raise InputError(f"{key} must be a list of values, not {values!r}.")
            for value in values:
                check_settings({key: value}, VARIANT_RULES)
    datasets = entry.pop("dataset")
    own = {key: entry.pop(key) for key in ("title", "model", "seeds", "splits", "grid") if key in entry}
    parts = (entry, own.get("grid", {}), *variants.values())
    if own.get("splits") and any("split" in part for part in parts):
        raise InputError("split has no effect here: splits chooses them.")
    return Study(name, datasets, **own, variants=variants, changes=entry, fewer_seeds=fewer_seeds)


def describe(changes: Changes) -> str:
    """As one would type them after --set."""
    return " ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for name, value in changes.items()
    )
