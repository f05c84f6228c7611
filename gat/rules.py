"""The values that a key may take, and the message for one that it may not."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gat.errors import InputError, UnknownKeyError, unknown_name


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


def check_keys(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> dict[str, Any]:
    """The spelling of all keys, and then their values. A rule named `args.*` covers every `args.NAME`."""

    def rule_for(name: str) -> Rule:
        family, _, member = str(name).partition(".")
        if (rule := rules.get(f"{family}.*" if member.isidentifier() else name)) is None:
            raise UnknownKeyError(str(unknown_name("key", name, (key.replace("*", "NAME") for key in rules))))
        return rule

    checked = {}
    for name, rule in {name: rule_for(name) for name in values}.items():
        try:
            checked[name] = rule.check(name, values[name])
        except InputError as error:
            raise type(error)(str(error) if str(error).startswith(name) else f"{name}: {error}") from None
    return checked
