"""From cells of text to a matrix of features, a block at a time so that wide files take little memory."""

import re
from contextlib import suppress

import numpy as np
from scipy import sparse

from gat.data.graph import Features
from gat.data.own.table import Table
from gat.data.own.text import quote

BLOCK_CELLS = 200_000
LARGEST = float(np.finfo(np.float32).max)

_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_COULD_BE_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")


class FeatureReader:
    """Collects rows of numbers. A file has one decimal mark, point or comma, and no thousands separators."""

    def __init__(self, table: Table, columns: list[str]) -> None:
        self._table, self._columns = table, columns
        self._blocks: list[Features] = []
        self._cells: list[str] = []
        self._lines: list[int] = []
        self._first_with: dict[str, tuple[int, str]] = {}  # for each mark, the first line and cell with it
        self._mark_is_certain = False

    def add(self, line: int, cells: list[str]) -> None:
        self._cells += cells
        self._lines.append(line)
        if len(self._cells) >= BLOCK_CELLS:
            self._read_block()

    def matrix(self) -> Features:
        if self._cells:
            self._read_block()
        usual_mark = "," if self._table.delimiter == ";" else "."
        for mark, (line, cell) in self._first_with.items():
            if mark != usual_mark and not self._mark_is_certain:
                whole, decimal = cell.replace(mark, ""), cell.replace(mark, usual_mark)
                cause = f"{quote(cell)} is ambiguous. Write such numbers either as {whole} or as {decimal}."
                raise self._table.error(line, cause)
        return sparse.vstack(self._blocks, format="csr") if self._blocks else None

    def _read_block(self) -> None:
        text = "\0".join(self._cells)
        values = _parse_at_once(text)
        if values is None:  # the slow way accepts more, and can name the cell that it refuses
            values = self._parse_one_by_one()
        for mark in ".,":
            if mark in text:
                self._record_mark(mark)
        self._blocks.append(sparse.csr_array(values.reshape(len(self._lines), -1).astype(np.float32)))
        self._cells, self._lines = [], []

    def _parse_one_by_one(self) -> np.ndarray:
        values = [_parse_cell(cell.strip()) for cell in self._cells]
        if None in values:
            row, column = divmod(index := values.index(None), len(self._columns))
            cell = self._cells[index].strip()
            cause = f"column {self._columns[column]} {f'holds {quote(cell)}' if cell else 'is empty'}."
            advice = "A feature must be a finite 32-bit number, without units or thousands separators."
            raise self._table.error(self._lines[row], f"{cause} {advice}")
        return np.array(values)

    def _record_mark(self, mark: str) -> None:
        index, cell = next((index, cell) for index, cell in enumerate(self._cells) if mark in cell)
        self._first_with.setdefault(mark, (self._lines[index // len(self._columns)], cell.strip()))
        if len(self._first_with) == 2:
            (line, cell), (later_line, later_cell) = sorted(self._first_with.values())
            cause = f"{quote(later_cell)} and {quote(cell)} on line {line} mix points and commas."
            raise self._table.error(later_line, f"{cause} Use one decimal mark and no thousands separators.")
        self._mark_is_certain = self._mark_is_certain or any(
            mark in cell and not _COULD_BE_THOUSANDS.fullmatch(cell) for cell in self._cells
        )


def _parse_at_once(text: str) -> np.ndarray | None:
    with suppress(ValueError):
        values = np.array(text.replace(",", ".").split("\0"), np.float64)
        if "_" not in text and (np.abs(values) <= LARGEST).all():  # Python would read 2024_01 as 202401
            return values
    return None


def _parse_cell(cell: str) -> float | None:
    with suppress(ValueError):
        value = float(cell.replace(",", ".").replace("−", "-"))
        return value if "_" not in cell and abs(value) <= LARGEST else None
    return _TRUTH_VALUES.get(cell.lower())
