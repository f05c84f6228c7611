"""From the cells of a label column to classes."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from gat.data.graph import UNLABELLED
from gat.data.own import limits
from gat.data.own.text import quote
from gat.errors import InputError

SEPARATOR = "|"
_INTEGER = re.compile(r"[-+]?[0-9]+(\.0+)?")  # pandas writes 3.0 in a column that has gaps
_LOOKS_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "-1"}


def sort_names(names: Iterable[str]) -> tuple[str, ...]:
    """The distinct names, in an order that does not depend on the rows'."""
    ordered = sorted(set(names))
    return tuple(sorted(ordered, key=Decimal) if all(map(_INTEGER.fullmatch, ordered)) else ordered)


def read_labels(cells: list[str], file: str, notes: list[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Labels and class names. An empty cell is unlabelled; a lone separator has none of the classes."""
    parts = {cell: [part.strip() for part in cell.split(SEPARATOR) if part.strip()] for cell in set(cells)}
    names = sort_names(name for names in parts.values() for name in names)
    check_class_count(len(names), file)
    notes += _doubts(names)
    number = {name: index for index, name in enumerate(names)}
    if not any(SEPARATOR in cell for cell in parts):
        return np.array([number.get(cell, UNLABELLED) for cell in cells]), names
    labels = np.zeros((len(cells), len(names)), np.int8)
    for row, cell in zip(labels, cells, strict=True):
        if cell:
            row[[number[name] for name in parts[cell]]] = 1
        else:
            row[:] = UNLABELLED
    notes.append(f"Some labels contain {SEPARATOR!r}, so a node can have several classes.")
    return labels, names


def check_class_count(count: int, source: str) -> None:
    if count > limits.CLASSES:
        raise InputError(f"{source} has {count:,} classes, more than the limit of {limits.CLASSES:,}.")


def _doubts(names: tuple[str, ...]) -> list[str]:
    """Labels are taken as written. Point out the first of each kind that may have been meant otherwise."""
    doubts: dict[str, str] = {}
    known, spellings = set(names), dict[str, str]()
    for name in names:
        if name.lower() in _LOOKS_MISSING:
            advice = "leave the cell empty for an unlabelled node"
            doubts.setdefault("missing", f"The label {quote(name)} is read as a class: {advice}.")
        if any(part.strip() in known for part in re.split("[;,]", name)[1:]):
            advice = f"separate several labels with {SEPARATOR!r}"
            doubts.setdefault("list", f"The label {quote(name)} is read as one class: {advice}.")
        spelling = str(Decimal(name).normalize()) if _INTEGER.fullmatch(name) else name.lower()
        if (other := spellings.setdefault(spelling, name)) != name:
            doubts.setdefault("twins", f"The labels {quote(other)} and {quote(name)} are two classes.")
    return list(doubts.values())
