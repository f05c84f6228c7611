"""Reads the tables of numbers that stand beside the rows: mean curves, and comparisons' results."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from gat.errors import InputError
from gat.tables import Table, quote


def read_published(path: Path, needed: Collection[str], texts: Collection[str] = ()) -> list[dict[str, Any]]:
    """The `needed` columns, each with its NAME_std if it has one. No rows if there is no such file.

    All but `texts` are numbers, or None where the cell is empty.
    """
    try:
        table = Table(str(path), path.read_bytes(), lambda name: name in needed)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    rows = []
    for line, cells in table.records():
        if missing := [name for name in needed if name not in cells]:
            raise table.error(table.first_line, f"there is no column {quote(missing[0])}.")
        kept = {name: cell for name, cell in cells.items() if name.removesuffix("_std") in needed}
        rows.append({n: cell if n in texts else _number(table, line, n, cell) for n, cell in kept.items()})
    return rows


def _number(table: Table, line: int, name: str, cell: str) -> float | None:
    try:
        value = float(cell) if cell else None
    except ValueError:
        raise table.error(line, f"{name} is {quote(cell)}, which is not a number.") from None
    return value if value is None or math.isfinite(value) else None
