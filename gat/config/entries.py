"""An entry of params.yaml: a base experiment on some data sets, and its variants on the same seeds.

The section `experiments` spells an entry without variants, and `studies` one with them.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gat.config.experiment import check_model
from gat.errors import InputError, UnknownKeyError, at
from gat.models import model_named
from gat.rules import FLAG, Rule, or_null, whole
from gat.settings import RULES, Changes, check_settings

BASE = "base"
MAX_SEEDS = 100_000
MAX_EXPERIMENTS = 10_000  # in one entry: data sets × variants × splits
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
class Entry:
    name: str
    datasets: tuple[str, ...]
    title: str = ""
    model: str = "gat"
    seeds: int = 30
    splits: int = 0  # with n > 0, it runs on splits 1 to n
    listed_splits: tuple[int, ...] = ()  # in place of those
    changes: Changes = field(default_factory=dict)  # of the base, and so of every variant
    variants: Mapping[str, Changes] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    fewer_seeds: Mapping[str, int] = field(default_factory=dict)  # for variants that cost too much
    stepwise: bool = False  # whether each variant is set against the one before it, and not the base
    cpu_seeds: int | None = None  # how many of the seeds a stage trains where it has only a CPU

    def __post_init__(self) -> None:
        points = math.prod(map(len, self.grid.values())) if self.grid else 0
        experiments = len(self.datasets) * (1 + len(self.variants) + points) * max(self.splits, 1)
        if experiments > MAX_EXPERIMENTS or experiments * self.seeds > MAX_RUNS:
            raise InputError(
                f"this study has {experiments:,} experiments (data sets × variants × splits) and "
                f"{experiments * self.seeds:,} runs. The limit is {MAX_EXPERIMENTS:,} experiments and "
                f"{MAX_RUNS:,} runs. To search many settings, use gat-bench compare."
            )

    @property
    def dataset(self) -> str:
        """Of an experiment, which has only one."""
        return self.datasets[0]

    @property
    def has_variants(self) -> bool:
        return bool(self.variants or self.grid)

    @property
    def split_numbers(self) -> Sequence[int]:
        return self.listed_splits[: self.splits] or range(1, self.splits + 1)

    def seeds_of(self, variant: str) -> int:
        return min(self.seeds, self.fewer_seeds.get(variant, self.seeds))

    def first_seed(self, number: int) -> int:
        """Return where the nth split's seeds start. With shared ones, splits would not be independent."""
        return 1000 * number if number > 1 else 0

    def capped(self, max_seeds: int | None) -> "Entry":
        return replace(self, seeds=min(self.seeds, max_seeds or self.seeds))

    def named_changes(self) -> dict[str, Changes]:
        """The base comes first. Without variants it needs no name."""
        points = [
            dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())
        ]
        base = BASE if self.has_variants else ""
        return {base: {}, **self.variants, **{describe(point): point for point in points if point}}

    def cells(self) -> Iterator[Cell]:
        splits = [{"split": number} for number in self.split_numbers] or [{}]
        for dataset, (variant, varied), split in itertools.product(
            self.datasets, self.named_changes().items(), splits
        ):
            # Another model takes over only those of the base's settings that it has.
            lacks = model_named(varied["model"]).unused if "model" in varied else ()
            inherited = {name: value for name, value in self.changes.items() if name not in lacks}
            changes = {"model": self.model, **inherited, **varied, **split}
            strict = not varied or variant in self.variants
            yield Cell(dataset, variant, changes.pop("model"), changes, strict)


def _is_names(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and {type(v) for v in value} == {str})


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(each, dict) for each in value.values())


def _is_splits(value: Any) -> bool:
    return all(map(whole(0, 1000).accepts, value if isinstance(value, list) and value else [value]))


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"expected lines of `key: value`, not {value!r}.")
    return value


def _check_grid(grid: dict[str, Any] | None) -> dict[str, list[Any]]:
    for key, values in (grid or {}).items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{key} must be a list of values, not {values!r}.")
        for value in values:
            check_settings({key: value}, VARIANT_RULES)
    return grid or {}


def _check_by_model(by_model: dict[Any, Changes]) -> dict[str, Changes]:
    checked = {}
    for model, changes in by_model.items():
        with at(str(model)):
            checked[check_model_key(model)] = check_settings(changes)
    return checked


def check_model_key(model: Any) -> str:
    try:
        return check_model(str(model))
    except InputError as error:
        raise UnknownKeyError(str(error)) from None


TEXT = Rule("text", lambda value: isinstance(value, str))
NAMES = Rule(
    "a name or a list of names",
    _is_names,
    lambda value: (value,) if isinstance(value, str) else tuple(dict.fromkeys(value)),
)
SECTION = Rule(
    "lines of `key: value`", lambda value: isinstance(value, dict | None), lambda value: value or {}
)
SEEDS = whole(1, MAX_SEEDS)
# The keys of a recipe or a data set: settings for all models, and then under `models` those for one.
PRESET_RULES = {
    **RULES,
    "models": Rule(
        "settings for each model, such as {gcn: {dropout: 0.8}}",
        _is_nested,
        _check_by_model,
    ),
}
# A recipe may also have, under `datasets`, such keys for each data set. It then covers no others.
RECIPE_RULES = {
    **PRESET_RULES,
    "datasets": Rule(
        "settings for each data set, such as {cora: {lr: 0.01}}",
        _is_nested,
        lambda by_name: {str(name): check_settings(each, PRESET_RULES) for name, each in by_name.items()},
    ),
}
VARIANT_RULES = {**RULES, "model": replace(TEXT, clean=check_model), "recipe": or_null(TEXT)}
_VARIANT = {**VARIANT_RULES, "seeds": SEEDS}
_EXPERIMENT = {**_VARIANT, "dataset": replace(TEXT, clean=NAMES.clean), "cpu_seeds": or_null(SEEDS)}
_STUDY = {
    **_VARIANT,
    "dataset": NAMES,
    "title": TEXT,
    "splits": Rule("a whole number from 0 to 1,000, or a list of those", _is_splits),
    "stepwise": FLAG,
    "variants": SECTION,
    "grid": replace(SECTION, clean=_check_grid),
}


def make_experiment_entry(name: str, written: Any) -> Entry:
    return _make_entry(name, {"seeds": 100, **mapping(written)}, _EXPERIMENT)


def make_study(name: str, written: Any) -> Entry:
    study = _make_entry(name, mapping(written), _STUDY)
    if not study.has_variants:
        raise InputError("a study needs variants or a grid.")
    if study.splits and any(
        "split" in part for part in (study.changes, study.grid, *study.variants.values())
    ):
        raise InputError("split has no effect here: splits chooses them.")
    return study


def _make_entry(name: str, written: Mapping[str, Any], rules: Mapping[str, Rule]) -> Entry:
    keys = check_settings(written, rules)
    variants: dict[str, Changes] = {}
    for typed, changes in keys.pop("variants", {}).items():
        variant = " ".join(str(typed).split())  # as it will be read back from a row
        with at(f"variants.{variant}"):
            check_settings(mapping(changes), _VARIANT)
            if variant in (BASE, "", *variants):
                raise InputError(f"a variant needs a name of its own, and {BASE!r} is taken.")
            variants[variant] = dict(changes)
    fewer_seeds = {variant: each.pop("seeds") for variant, each in variants.items() if "seeds" in each}
    if not (datasets := keys.pop("dataset", None)):
        raise InputError("it needs a dataset.")
    fields: dict[str, Any] = {
        key: keys.pop(key)
        for key in ("title", "model", "seeds", "cpu_seeds", "splits", "stepwise", "grid")
        if key in keys
    }
    if isinstance(fields.get("splits"), list):
        fields["listed_splits"] = tuple(dict.fromkeys(fields["splits"]))
        fields["splits"] = len(fields["listed_splits"])
    return Entry(name, datasets, **fields, changes=keys, variants=variants, fewer_seeds=fewer_seeds)


def describe(changes: Changes) -> str:
    """As one would type them after --set."""
    return " ".join(f"{name}={as_typed(value)}" for name, value in changes.items())


def as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
