"""Records as the CSV rows in reports/seeds/. Each row carries its identity and provenance."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gat.data.delimited import DELIMITERS, column_names
from gat.errors import InputError
from gat.files import unguard_formula, write_csv
from gat.store.record import Identity, Provenance, Record
from gat.training.result import RUN_FIELDS, Epoch, SeedResult

_RESULT = (*RUN_FIELDS, "parameters")
_IDENTITY = tuple(each.name for each in fields(Identity))
_PROVENANCE = tuple(each.name for each in fields(Provenance))
COLUMNS = (*_RESULT, "key", *_IDENTITY, *_PROVENANCE)

_TYPES: dict[str, Any] = {
    **dict.fromkeys(("seed", "epochs", "best_epoch", "parameters", "numerics", "threads"), int),
    **dict.fromkeys(("test", "val", "val_loss"), lambda text: float(text) if text else None),
    "seconds": float,
    "error": lambda text: text or None,
    "settings": json.loads,
}
POINTS_PER_CURVE = 100


class Row(NamedTuple):
    record: Record
    variant: str = ""  # in a study


def as_dict(record: Record) -> dict[str, Any]:
    result, identity = record.result, record.identity
    return {
        **result.row(),
        "parameters": result.parameters,
        "key": identity.key,
        **asdict(identity),
        **asdict(record.provenance),
    }


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    columns = ("variant", *COLUMNS) if any(row.variant for row in rows) else COLUMNS

    def cells(row: Row) -> list[Any]:
        values = {"variant": row.variant, **as_dict(row.record)}
        values.update(settings=json.dumps(values["settings"]), seconds=round(values["seconds"], 3))
        return [values[column] for column in columns]

    write_csv(path, columns, map(cells, rows))


def read_rows(path: Path) -> list[Row]:
    """No rows if there is no such file."""
    if not path.exists():
        return []
    line = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = file.readline()  # a spreadsheet may have saved it with another delimiter
            delimiter = max(DELIMITERS, key=header.count)
            reader, rows = csv.DictReader(file, column_names(header, delimiter), delimiter=delimiter), []
            for cells in reader:
                line = reader.line_num + 1
                if any(str(cell or "").strip() for cell in cells.values()):
                    rows.append(_parse(cells))
            return rows
    except (OSError, csv.Error, KeyError, ValueError, TypeError, AttributeError) as error:
        cause = f"no column {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}, line {line or 1}: not a row as gat-bench writes them ({cause})."
        ) from error


def _parse(cells: dict[Any, Any]) -> Row:
    def values(names: Iterable[str]) -> dict[str, Any]:
        return {name: _TYPES.get(name, unguard_formula)(cells[name]) for name in names}

    beyond_the_header = cells.pop(None, [])
    if any(map(str.strip, beyond_the_header)) or None in cells.values():
        raise ValueError("it has too many or too few cells")
    identity, result = Identity(**values(_IDENTITY)), SeedResult(**values(_RESULT))
    if identity.key != cells["key"]:
        raise ValueError("its key does not match its settings")
    if not result.error and not (result.test is not None and 0 <= result.test <= 1):
        raise ValueError("its test score is not between 0 and 1")
    return Row(
        Record(identity, result, Provenance(**values(_PROVENANCE))), unguard_formula(cells.get("variant", ""))
    )


def write_curves(path: Path, records: Sequence[Record]) -> None:
    """The mean over the seeds still training, for as long as half of them are."""
    curves = [record.result.curves for record in records if record.result.curves]
    if not curves and path.exists():  # imported rows have no curves
        return
    last = int(np.median([len(curve["val_loss"]) for curve in curves])) if curves else 0
    rows = []
    for epoch in np.unique(np.linspace(1, last, min(last, POINTS_PER_CURVE)).round().astype(int)):
        running = [curve for curve in curves if len(curve["val_loss"]) >= epoch]
        means = (np.mean([curve[name][epoch - 1] for curve in running]) for name in Epoch._fields)
        rows.append([epoch, len(running), *(f"{mean:.5f}" for mean in means)])
    write_csv(path, ("epoch", "seeds", *Epoch._fields), rows)
