"""The kinds of value in params.yaml's entries, and how a fault in one is located."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gat.config.experiment import check_model
from gat.errors import InputError
from gat.rules import Rule, or_null, whole
from gat.settings import RULES, check_settings

MAX_SEEDS = 100_000


def _is_names(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and {type(v) for v in value} == {str})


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
VARIANT_RULES = {**RULES, "model": Rule(TEXT.wanted, TEXT.accepts, check_model), "recipe": or_null(TEXT)}


def check_spelling(entry: Any, rules: Mapping[str, Rule]) -> None:
    """Refuse an unknown key, and leave the values for later."""
    if isinstance(entry, dict):
        check_settings(entry, dict.fromkeys(rules, Rule("anything", lambda _: True)))


def check_name(name: Any) -> str:
    """Names become file names and arguments of DVC's commands."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,79}", name, re.ASCII):
        raise InputError(f"{name!r} cannot be a name: use letters, digits, - and _, and quote a number.")
    return name


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"expected lines of `key: value`, not {value!r}.")
    return value


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
