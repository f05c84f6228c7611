"""nodes.csv (id, label, split, graph and features) with edges.csv (source and target)."""

import numpy as np

from gat.data.graph import SPLITS, TEST, TRAIN, UNUSED, VAL
from gat.data.own.archives import RawFile
from gat.data.own.features import FeatureReader
from gat.data.own.finish import Draft
from gat.data.own.ids import add_node, read_edges
from gat.data.own.labels import read_labels, sort_names
from gat.data.own.table import Table, open_with_header
from gat.data.own.text import TextFile, quote

_SPLIT_SPELLINGS = {**SPLITS, "training": TRAIN, "valid": VAL, "validation": VAL, "dev": VAL, "testing": TEST}
_NOT_FEATURES = ("id", "label", "split", "graph")
_ROW_NUMBERS = ("", "unnamed: 0")  # the first column that pandas and R write unless told not to


def read_csv_layout(nodes: RawFile, edges: RawFile, *, needs_labels: bool) -> Draft:
    notes: list[str] = []
    table = open_with_header(TextFile(nodes, notes), ["id", "label"] if needs_labels else ["id"], notes)
    has_row_numbers = table.columns[0] in _ROW_NUMBERS
    if has_row_numbers:
        notes.append(f"Ignored the first column of {table.file.short_name}, which has no name.")
    columns = list(enumerate(table.columns))[has_row_numbers:]
    position = {name: index for index, name in columns if name in _NOT_FEATURES}
    feature_columns = {name: index for index, name in columns if name and name not in _NOT_FEATURES}
    unnamed = [index for index, name in columns if not name]

    numbers: dict[str, int] = {}
    lines: list[int] = []
    text: dict[str, list[str]] = {name: [] for name in position if name != "id"}
    features = FeatureReader(table, [quote(name) for name in feature_columns])
    for line, cells in table.rows():
        add_node(numbers, lines, cells[position["id"]].strip(), table, line)
        features.add(line, [cells[index] for index in feature_columns.values()])
        for name, column in text.items():
            column.append(cells[position[name]].strip())
        for index in unnamed:
            if cells[index].strip():
                raise table.error(line, f"column {index + 1} holds a value but has no name in the header.")
    if not lines:
        raise table.error(table.first_line, "there are no nodes below the header.")

    labels, class_names = read_labels(text.get("label", [""] * len(lines)), nodes.name, notes)
    graph_ids = _read_graph_ids(table, lines, text["graph"]) if "graph" in text else None
    return Draft(
        source=nodes.name,
        features=features.matrix(),
        split=_read_split(table, lines, text["split"]) if any(text.get("split", [])) else None,
        edges=_read_edge_file(edges, numbers, graph_ids, notes),
        labels=labels,
        class_names=class_names,
        graph_ids=graph_ids,
        node_ids=tuple(numbers),
        feature_names=tuple(feature_columns),
        lines=lines,
        notes=notes,
    )


def _read_split(table: Table, lines: list[int], cells: list[str]) -> np.ndarray:
    for line, cell in zip(lines, cells, strict=True):
        if cell and cell.lower() not in _SPLIT_SPELLINGS:
            raise table.error(line, f"the split is {quote(cell)}. Use train, val, test or an empty cell.")
    return np.array([_SPLIT_SPELLINGS.get(cell.lower(), UNUSED) for cell in cells])


def _read_graph_ids(table: Table, lines: list[int], cells: list[str]) -> np.ndarray:
    if "" in cells:
        raise table.error(lines[cells.index("")], "the graph is empty. Name the graph of every node.")
    number = {name: index for index, name in enumerate(sort_names(cells))}
    return np.array([number[cell] for cell in cells])


def _read_edge_file(
    file: RawFile, numbers: dict[str, int], graph_ids: np.ndarray | None, notes: list[str]
) -> np.ndarray:
    table = open_with_header(TextFile(file, notes), ["source", "target"], notes)
    if extra := [quote(name) for name in table.columns if name not in ("source", "target", "")]:
        notes.append(f"Ignored {', '.join(extra)} in {table.file.short_name}: edges have no features.")
    columns = table.columns.index("source"), table.columns.index("target")
    return read_edges(table, columns, numbers, graph_ids, notes)
