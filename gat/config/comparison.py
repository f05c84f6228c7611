"""What to compare: data sets, models, the budget and the search space."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gat.config.experiment import check_model
from gat.errors import InputError, unknown_name
from gat.rules import FLAG, Rule, or_null, whole
from gat.settings import RULES, Changes, check_settings

if TYPE_CHECKING:
    from gat.config.params import Params


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False

    def at(self, share: float) -> float:
        """The value `share` of the way up, in three digits: it can be typed, and is the same everywhere."""
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(max(float(f"{value:.3g}"), low), high)

    @property
    def written(self) -> dict[str, list[float]]:
        return {"log" if self.log else "uniform": [self.low, self.high]}


@dataclass(frozen=True)
class Choices:
    values: tuple[Any, ...]

    def at(self, share: float) -> Any:
        return self.values[math.floor(share * len(self.values))]

    @property
    def written(self) -> list[Any]:
        return list(self.values)


Space = dict[str, Range | Choices]

DEFAULT_SPLITS = 5

# The first dimensions of a Sobol sequence are the most even, so the keys that matter most come first.
DEFAULT_SPACE: Space = {
    "lr": Range(0.003, 0.05, log=True),
    "weight_decay": Range(1e-5, 5e-3, log=True),
    "dropout": Range(0.0, 0.8),
    "skip": Choices((False, True)),
    "norm": Choices(("none", "layer")),
    "depth": Choices((2, 3)),
    "width": Choices((16, 32, 64)),
    "heads": Choices((1, 4, 8)),
}
# In a space these describe a network of any depth. `gat.comparison.trials` turns them into settings.
SHAPE_RULES = {"width": whole(1, 4096), "depth": whole(1, 64), "heads": whole(1, 256), "skip": FLAG}
# What else a setting decides, once it has a value.
_DECIDES = {"hidden": ("width", "depth")}


@dataclass(frozen=True)
class Comparison:
    name: str
    datasets: tuple[str, ...]
    models: tuple[str, ...]
    title: str = ""
    trials: int = 24
    splits: int | None = None  # None leaves it to each graph
    seeds: int = 3
    changes: Changes = field(default_factory=dict)  # of every trial
    own_space: Mapping[str, Range | Choices | None] = field(default_factory=dict)  # None drops a key

    @property
    def space(self) -> Space:
        given = [*self.changes, *(key for key, values in self.own_space.items() if values)]
        decided = {*self.changes, *(key for name in given for key in _DECIDES.get(name, ()))}
        if "heads" in self.changes:  # a list with an entry for each layer
            decided.add("depth")
        if clash := [key for key, values in self.own_space.items() if values and key in decided]:
            raise InputError(f"space: {clash[0]} cannot be searched, because another setting here fixes it.")
        merged = {**DEFAULT_SPACE, **self.own_space}
        return {key: values for key, values in merged.items() if values and key not in decided}


def check_spelling(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse an unknown key, and nothing else: values are checked when the comparison is about to run."""
    entry = check_settings(entry, dict.fromkeys(_ENTRY, _ANYTHING))
    if isinstance(entry.get("space"), dict):
        entry["space"] = _space_entries(entry["space"])
    return entry


def make_comparison(name: str, entry: Mapping[str, Any]) -> Comparison:
    entry = check_settings(check_spelling(entry), _ENTRY)
    datasets, models = (
        tuple(dict.fromkeys([*entry.pop(key, ()), *entry.pop(f"{key}s", ())])) for key in ("dataset", "model")
    )
    if not datasets or not models:
        raise InputError("A comparison needs at least one dataset and one model.")
    if "split" in entry:
        raise InputError("split has no effect here: splits chooses them.")
    space = {key: _dimension(key, values) for key, values in (entry.pop("space", None) or {}).items()}
    own = {key: entry.pop(key) for key in ("title", "trials", "splits", "seeds") if key in entry}
    return Comparison(name, datasets, tuple(map(check_model, models)), **own, changes=entry, own_space=space)


def named_comparison(params: "Params", name: str, overrides: Mapping[str, Any] | None = None) -> Comparison:
    """An entry of `comparisons`, with the keys of `overrides` in place of its own."""
    if name not in params.comparisons:
        raise unknown_name("comparison", name, params.comparisons)
    overrides = dict(overrides or {})
    try:
        entry = check_spelling(params.comparisons[name])
        for key in {"dataset", "model"} & overrides.keys():
            entry.pop(f"{key}s", None)
        # A key may move from the settings into the space, or out of it.
        searched, own_space = overrides.get("space", {}), entry.get("space") or {}
        entry = {key: value for key, value in entry.items() if key not in searched}
        if isinstance(own_space, dict):
            kept = {key: values for key, values in own_space.items() if key not in overrides}
            overrides["space"] = {**kept, **searched}
        comparison = make_comparison(name, {**entry, **overrides})
    except InputError as error:
        raise InputError(f"comparisons.{name}: {error}") from None
    return comparison if "seeds" in overrides else replace(comparison, seeds=params.capped(comparison.seeds))


def _space_entries(space: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return check_settings(space, dict.fromkeys(_SEARCHABLE, _ANYTHING))
    except InputError as error:
        raise InputError(f"space: {error}") from None


def _dimension(key: str, values: Any) -> Range | Choices | None:
    def checked(values: list[Any]) -> list[Any]:
        try:
            for value in values:
                check_settings({key: value}, _SEARCHABLE)
        except InputError as error:
            raise InputError(f"space: {error}") from None
        return values

    if values is None:
        return None
    if values != [] and not isinstance(values, dict):
        return Choices(tuple(checked(list(values) if isinstance(values, list | tuple) else [values])))
    match list(dict(values).items()):
        case [("log" | "uniform" as scale, [int() | float() as low, int() | float() as high])] if (
            low < high and (low > 0 or scale == "uniform")
        ):
            ends = checked([low, high])
            if not key.startswith("args.") and not _SEARCHABLE[key].accepts((low + high) / 2):
                raise InputError(f"space: {key} takes a list of choices, such as {ends}, and no range.")
            return Range(float(low), float(high), log=scale == "log")
    raise InputError(
        f"space: {key} must be a list of choices, {{uniform: [LOW, HIGH]}} with LOW < HIGH, "
        f"{{log: [LOW, HIGH]}} with 0 < LOW < HIGH, or null, not {values!r}."
    )


_ANYTHING = Rule("anything", lambda value: True)
_TEXT = Rule("text", lambda value: isinstance(value, str))
_NAMES = Rule(
    "a name or a list of names",
    lambda v: isinstance(v, str) or (isinstance(v, list | tuple) and all(map(_TEXT.accepts, v))),
    lambda v: (v,) if isinstance(v, str) else tuple(v),
)
# Trials on different splits or metrics could not be ranked.
_SEARCHABLE = {**{key: rule for key, rule in RULES.items() if key not in ("split", "metric")}, **SHAPE_RULES}
_ENTRY = {
    **RULES,
    **dict.fromkeys(("dataset", "datasets", "model", "models"), _NAMES),
    "title": _TEXT,
    "recipe": or_null(_TEXT),
    "trials": whole(1, 4096),
    "splits": or_null(whole(0, 1000)),
    "seeds": whole(1, 1000),
    "space": or_null(Rule("lines of `key: values`", lambda value: isinstance(value, dict))),
}
