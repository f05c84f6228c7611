"""From lines of text to rows of cells: the delimiter, the header and ragged rows."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gat.data.delimited import DELIMITERS, column_names, split_cells
from gat.data.own.text import TextFile, line_error, quote
from gat.errors import InputError

TABLE_STARTS_WITHIN = 30  # lines that are not blank


@dataclass
class Table:
    file: TextFile
    delimiter: str
    columns: list[str]  # an unnamed column is ""
    first_line: int  # the header's, or without one the first row's
    has_header: bool

    def error(self, line: int, cause: str) -> InputError:
        return line_error(self.file.name, line, cause)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and the cells, not yet stripped, of each row that is not blank."""
        skipped, width = self.first_line - 1 + self.has_header, len(self.columns)
        lines = islice(self.file.lines(), skipped, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = skipped + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells if len(cells) == width else self._trim(line, cells)
                line = skipped + reader.line_num + 1  # a quoted cell may span lines
        except csv.Error as error:
            raise self.error(line, f"a quote is misplaced or a cell is too long ({error}).") from None

    def _trim(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.columns)
        if len(cells) < width or any(map(str.strip, cells[width:])):
            first = f"the {'header' if self.has_header else 'first row'}, on line {self.first_line},"
            raise self.error(line, f"the row has {len(cells)} cell(s), but {first} has {width}.")
        return cells[:width]


def open_with_header(file: TextFile, required: list[str], notes: list[str]) -> Table:
    """The header is the first line that names the `required` columns, whatever the delimiter."""
    start = _first_lines(file)
    readings = ((line, each, column_names(start[line], each)) for line in start for each in DELIMITERS)
    line, delimiter, columns = max(readings, key=lambda reading: len(set(required) & set(reading[2])))
    if missing := [name for name in required if name not in columns]:
        found = quote(start[line].strip())
        raise line_error(file.name, line, f"expected a header with {' and '.join(missing)}, found {found}.")
    for name, count in Counter(columns).items():
        if name and count > 1:
            raise line_error(file.name, line, f"the column {quote(name)} appears {count} times.")
    _note_titles(file, start, line, notes)
    return Table(file, delimiter, columns, line, has_header=True)


def open_without_header(file: TextFile, notes: list[str]) -> tuple[Table, list[str]]:
    """A table as wide as its first row, and that row. Comments and lone cells above it are titles."""
    start = _first_lines(file)
    rows = {line: text for line, text in start.items() if not text.lstrip('"').startswith("# ")}
    shared = (each for each in DELIMITERS if 2 * sum(each in text for text in rows.values()) >= len(rows))
    delimiter = next(shared, " ")
    for line, text in rows.items():
        cells = split_cells(text, delimiter)
        if any(cells[1:]):
            _note_titles(file, start, line, notes)
            return Table(file, delimiter, [""] * len(cells), line, has_header=False), cells
    raise line_error(file.name, min(start), "expected rows of two or more cells, separated by tabs.")


def _first_lines(file: TextFile) -> dict[int, str]:
    filled = ((line, text) for line, text in enumerate(file.lines(), 1) if text.strip(DELIMITERS + ' "\n'))
    if start := dict(islice(filled, TABLE_STARTS_WITHIN)):
        return start
    raise InputError(f"{file.name} is empty.")


def _note_titles(file: TextFile, start: dict[int, str], first_line: int, notes: list[str]) -> None:
    if titles := [text.strip() for line, text in start.items() if line < first_line]:
        notes.append(f"Skipped {len(titles)} title line(s) in {file.short_name}, from {quote(titles[0])} on.")
