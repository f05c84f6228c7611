"""Every setting that can change a result, with its valid values."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from gat.errors import InputError, unknown_name


@dataclass(frozen=True)
class Rule:
    """The values that a key takes. `clean` gives equal values one spelling, so they share a store key."""

    wanted: str
    accepts: Callable[[Any], bool]
    clean: Callable[[Any], Any] = lambda value: value

    def check(self, name: str, value: Any) -> Any:
        if not self.accepts(value):
            raise InputError(f"{name} must be {self.wanted}, not {value!r}.")
        return self.clean(value)


def whole(least: int, most: int = 2**31 - 1) -> Rule:
    return Rule(f"a whole number from {least} to {most:,}", lambda v: type(v) is int and least <= v <= most)


def number(wanted: str, in_range: Callable[[float], bool]) -> Rule:
    def accepts(value: Any) -> bool:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return is_number and abs(value) < math.inf and in_range(value)

    return Rule(f"a number {wanted}", accepts, float)


def one_of(*choices: str) -> Rule:
    def known(value: Any) -> str:
        if value not in choices:
            raise unknown_name("value", value, choices)
        return value

    return Rule(f"one of {', '.join(choices)}", lambda value: isinstance(value, str), known)


def list_of(rule: Rule) -> Rule:
    def accepts(values: Any) -> bool:
        return isinstance(values, list | tuple) and all(map(rule.accepts, values))

    return Rule(f"a list such as [8, 1], each {rule.wanted}", accepts, tuple)


def or_null(rule: Rule) -> Rule:
    return Rule(
        f"{rule.wanted}, or null",
        lambda value: value is None or rule.accepts(value),
        lambda value: None if value is None else rule.clean(value),
    )


FLAG = Rule("true or false", lambda value: isinstance(value, bool))
RATE = number("from 0 to below 1", lambda value: 0 <= value < 1)
POSITIVE = number("above 0 and at most 1e30", lambda value: 0 < value <= 1e30)


def setting(default: Any, rule: Rule) -> Any:
    return field(default=default, metadata={"rule": rule})


@dataclass(frozen=True)
class Settings:
    """The defaults are the authors' for Cora. Never change one: the store records only differences."""

    # Width of one head in each hidden layer.
    hidden: tuple[int, ...] = setting((8,), list_of(whole(1, 4096)))
    # Heads in each layer. Hidden heads are concatenated; the last layer's are averaged.
    heads: tuple[int, ...] = setting((8, 1), list_of(whole(1, 256)))
    # After each hidden layer.
    activation: str = setting("elu", one_of("elu", "relu"))
    # On the logits.
    output_activation: str = setting("none", one_of("none", "elu"))
    # Of the LeakyReLU on attention scores.
    negative_slope: float = setting(0.2, number("from 0 to 1", lambda value: 0 <= value <= 1))
    # Learned scalars b added to both halves of an attention score.
    score_bias: bool = setting(True, FLAG)
    # The vector c added to the output: one for each head, one after merging them, or none.
    bias: str = setting("per_head", one_of("per_head", "merged", "none"))
    # Layers, counted from 1, that add their input to their output.
    skip: tuple[int, ...] = setting((), list_of(whole(1)))
    # Whose Glorot initialisation: they differ in fans, gain and distribution.
    init: str = setting("authors", one_of("authors", "dgl", "pyg", "pygat"))

    # The rate at each of the three sites below that has none of its own.
    dropout: float = setting(0.6, RATE)
    # On a layer's input.
    input_dropout: float | None = setting(None, or_null(RATE))
    # On the attention weights.
    attention_dropout: float | None = setting(None, or_null(RATE))
    # On the projected features, after the scores were taken. The paper omits this site.
    value_dropout: float | None = setting(None, or_null(RATE))
    # Whether each head draws its own input mask.
    per_head_masks: bool = setting(True, FLAG)

    # Whether a node attends to itself.
    self_loops: bool = setting(True, FLAG)
    # "auto" is what the data set's reader chose.
    feature_scaling: str = setting("auto", one_of("auto", "row_sum", "standard", "none"))
    # 0 is the data set's own split; 1, 2, ... are random ones of the same shape.
    split: int = setting(0, whole(0))
    # Graphs in one update, for inductive tasks.
    batch_graphs: int = setting(2, whole(1))

    # Adam's learning rate.
    lr: float = setting(0.005, POSITIVE)
    # L2, added to the gradient as in torch.optim.Adam (not AdamW).
    weight_decay: float = setting(5e-4, number("from 0 to 1e30", lambda value: 0 <= value <= 1e30))
    # The parameters that L2 covers.
    weight_decay_on: str = setting("all", one_of("all", "first_layer"))

    # Stop after this many epochs without progress; null never stops early.
    patience: int | None = setting(100, or_null(whole(1)))
    # Progress is a best-so-far validation score, loss, or either.
    patience_on: str = setting("either", one_of("either", "score", "loss"))
    # Test the weights of the last epoch at which this was at its best so far.
    keep_on: str = setting("both", one_of("both", "score", "loss", "last"))
    # Whether equalling the best so far counts as a best.
    ties_count: bool = setting(True, FLAG)
    # The cap on epochs.
    max_epochs: int = setting(100_000, whole(1))

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        return replace(self, **check_settings(changes))

    def differences(self, other: "Settings | None" = None) -> dict[str, Any]:
        """The settings that differ from `other`'s, or from the defaults, as JSON values."""
        theirs = (other or Settings()).as_dict()
        return {name: value for name, value in self.as_dict().items() if value != theirs[name]}

    def as_dict(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }

    def rate(self, site: str) -> float:
        own = getattr(self, site)
        return self.dropout if own is None else own


RULES: dict[str, Rule] = {each.name: each.metadata["rule"] for each in fields(Settings)}
DROPOUT_SITES = ("input_dropout", "attention_dropout", "value_dropout")


def check_settings(changes: Mapping[str, Any], rules: Mapping[str, Rule] = RULES) -> dict[str, Any]:
    checked = {}
    for name, value in changes.items():
        if name not in rules:
            raise unknown_name("key", name, rules)
        try:
            checked[name] = rules[name].check(name, value)
        except InputError as error:
            raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None
    return checked
