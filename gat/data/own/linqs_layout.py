"""The LINQS layout, without headers: NAME.content (id, features, class) with NAME.cites (two ids)."""

import re

from gat.data.own.archives import RawFile
from gat.data.own.features import FeatureReader
from gat.data.own.finish import Draft
from gat.data.own.ids import add_node, read_edges
from gat.data.own.labels import read_labels
from gat.data.own.table import Table, open_without_header
from gat.data.own.text import TextFile

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def read_linqs_layout(content: RawFile, cites: RawFile) -> Draft:
    notes: list[str] = []
    table = _open_content(TextFile(content, notes), notes)
    numbers: dict[str, int] = {}
    lines: list[int] = []
    label_cells = []
    features = FeatureReader(table, [str(column) for column in range(2, len(table.columns))])
    for line, cells in table.rows():
        add_node(numbers, lines, cells[0].strip(), table, line)
        features.add(line, cells[1:-1])
        label_cells.append(cells[-1].strip())
    if not lines:
        raise table.error(table.first_line, "there are no nodes.")
    labels, class_names = read_labels(label_cells, content.name, notes)

    return Draft(
        source=content.name,
        features=features.matrix(),
        edges=read_edges(_open_cites(TextFile(cites, notes), notes), (0, 1), numbers, None, notes),
        labels=labels,
        class_names=class_names,
        node_ids=tuple(numbers),
        lines=lines,
        notes=notes,
    )


def _open_content(file: TextFile, notes: list[str]) -> Table:
    table, first = open_without_header(file, notes)
    # An empty last cell is a missing class if it follows a feature, and otherwise a stray delimiter.
    while len(first) > 2 and not first[-1] and (table.delimiter == " " or not _NUMBER.fullmatch(first[-2])):
        first.pop()
    table.columns = [""] * len(first)
    return table


def _open_cites(file: TextFile, notes: list[str]) -> Table:
    table, first = open_without_header(file, notes)
    if any(first[2:]):
        notes.append(f"Ignored all but the first two columns of {file.short_name}: edges have no features.")
    else:
        table.columns = ["", ""]
    return table
