"""YAML as DVC reads it: version 1.2, in which 5e-4 is a number."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gat.errors import InputError


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from error


def parse_yaml(text: str | bytes) -> Any:
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{f'line {mark.line + 1} is ' if mark else ''}not valid YAML: {problem}.") from None


def parse_assignments(assignments: Iterable[str], as_lists: bool = False) -> dict[str, Any]:
    """KEY=VALUE pairs from the command line, with values as in params.yaml."""
    changes = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals and value):
            raise InputError(f"Expected KEY=VALUE, such as lr=0.01, not {assignment!r}.")
        try:
            changes[key] = parse_yaml(f"[{value}]" if as_lists else value)
        except InputError:
            raise InputError(f"Cannot read the value in {assignment!r}. Write a list as [8,1].") from None
    return changes
