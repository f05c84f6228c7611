"""A table of nodes with a table of edges: CSV, LINQS, Geom-GCN, DGL's layout, and MUSAE's with its JSON."""

import json
import re
from array import array
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gat.data.own import limits, names
from gat.data.own.archives import RawFile
from gat.data.own.cells import parse_vector
from gat.data.own.draft import Column, Draft, Sheet, pack
from gat.data.own.links import share_known
from gat.data.own.roles import EDGE_ROLES, id_candidates
from gat.data.reading import Reading
from gat.errors import InputError
from gat.tables import Table, decode, plain_name, quote

NODE_ROLES = ("id", "label", "split", "graph")
BLOCK_CELLS = 200_000
BLOCK_ROWS = 250  # more would keep the garbage collector busy
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_DGL_FIELDS = {"id": "node_id", "graph": "graph_id", "source": "src_id", "target": "dst_id"}


def knows(reading: Reading, *roles: str) -> Callable[[str], bool]:
    """Whether a column's name is a usual one for any of the roles, or the one that the user gave."""
    keys = {key for role in roles for key in names.ROLE_KEYS[role] if key[1:]}  # a "y" may be a "yes"
    keys |= {names.key_of(name) for role, name in reading.columns.items() if role in roles}
    return lambda name: names.key_of(name) in keys


def open_table(file: RawFile, is_known: Callable[[str], bool] = lambda name: False) -> Table:
    data = file.read()
    if max(data.count(b"\n"), data.count(b"\r")) > limits.LINES:
        raise InputError(f"{file.path} has more than the limit of {limits.LINES:,} lines.")
    return Table(str(file.path), data, is_known)


def draft_of_tables(
    nodes_file: RawFile, edges_file: RawFile, reading: Reading, features_file: RawFile | None = None
) -> Draft:
    notes: list[str] = []
    is_linqs = nodes_file.path.suffix.lower() == ".content"
    nodes = _linqs_nodes(nodes_file, notes) if is_linqs else _nodes(nodes_file, reading, notes)
    edges = _edges(edges_file, nodes, reading, notes)
    draft = Draft(nodes, edges, reading, names_features=not is_linqs, notes=notes)
    if features_file:
        _add_json_features(draft, features_file)
    return draft


def _sheet(table: Table, header: list[str], notes: list[str], *, has_header: bool = True) -> Sheet:
    """Rows become packed columns a block at a time, so that a wide file takes little memory."""
    rows, lines = table.rows(len(header), has_header=has_header), array("i")
    parts: list[list[str]] = [[] for _ in header]
    while block := list(islice(rows, min(BLOCK_CELLS // max(len(header), 1) + 1, BLOCK_ROWS))):
        lines.extend(line for line, _ in block)
        for part, cells in zip(parts, zip(*(cells for _, cells in block), strict=True), strict=True):
            part.append(pack(cells))
    columns = [Column(name, "".join(part)) for name, part in zip(header, parts, strict=True)]
    sheet = Sheet(table.name, columns, len(lines), lines, "," if table.delimiter == ";" else ".")
    if titles := table.titles:
        notes.append(
            f"Skipped {len(titles)} title line(s) in {sheet.short_name}, from {quote(titles[0])} on."
        )
    return sheet


def _numbered(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def _nodes(file: RawFile, reading: Reading, notes: list[str]) -> Sheet:
    table = open_table(file, knows(reading, *NODE_ROLES))
    limits.check_count(table.name, len(table.header), "columns", limits.FEATURES)
    if _NUMBER.fullmatch("".join(table.header[:1])) and not any(
        map(knows(reading, *NODE_ROLES), table.header)
    ):
        # Without a header, the user names a column by its number.
        return _sheet(table, _numbered(len(table.header)), notes, has_header=False)
    table.refuse_repeated_names()
    sheet = _sheet(table, table.header, notes)
    for column in sheet.columns:
        column.lists_features = "featureamount" in column.key  # in Geom-GCN's graph of films
    return sheet


def _linqs_nodes(file: RawFile, notes: list[str]) -> Sheet:
    """An id, the features and the class on each line, without a header."""
    table = open_table(file)
    first = list(table.first_row)
    limits.check_count(table.name, len(first), "columns", limits.FEATURES)
    # An empty last cell is a missing class if it follows a feature, and otherwise a stray delimiter.
    while len(first) > 2 and not first[-1] and (table.delimiter == " " or not _NUMBER.fullmatch(first[-2])):
        first.pop()
    if len(first) < 2:
        raise table.error(table.first_line, "expected rows of two or more cells, separated by tabs.")
    sheet = _sheet(table, _numbered(len(first)), notes, has_header=False)
    sheet.columns[0].role, sheet.columns[-1].role = "id", "label"
    return sheet


def _possible_ids(nodes: Sheet, reading: Reading) -> set[str]:
    asked = [each for each in nodes.columns if each.key == names.key_of(reading.columns.get("id", "id"))]
    found = {cell for column in asked or id_candidates(nodes) for cell in column.cells()}
    return found or set(map(str, range(nodes.size)))


def _edges(file: RawFile, nodes: Sheet, reading: Reading, notes: list[str]) -> Sheet:
    ids = _possible_ids(nodes, reading)
    plain_ids, is_usual = set(map(plain_name, ids)) - set(EDGE_ROLES), knows(reading, *EDGE_ROLES)

    def is_known(name: str) -> bool:  # "node1,node2" may be an edge, and "2" numbers a column
        return is_usual(name) and name not in plain_ids and not name.isdigit()

    table = open_table(file, is_known)
    start = table.header[:2]
    is_edge = all(start) and any(cell in ids or _NUMBER.fullmatch(cell) for cell in start)
    if len(start) < 2:
        raise table.error(table.first_line, f"expected a source and a target, found {quote(''.join(start))}.")
    if any(is_known(plain_name(name)) for name in table.header) or not is_edge:
        return _sheet(table, table.header, notes)
    sheet = _sheet(table, _numbered(len(table.header)), notes, has_header=False)
    is_linqs = file.path.suffix.lower() == ".cites"
    if not set(EDGE_ROLES) & set(reading.columns):
        if len(sheet.columns) >= max(sheet.size, 4) and not is_linqs:
            advice = "Write one edge on each line, or give --column source=1 --column target=2."
            raise InputError(f"{table.name} looks like an adjacency matrix or an edge_index. {advice}")
        sheet.columns[0].role, sheet.columns[1].role = EDGE_ROLES
    if not is_linqs:
        notes.append(
            f"{sheet.short_name} has no header, so {' to '.join(map(quote, start))} is its first edge."
        )
    return sheet


def _add_json_features(draft: Draft, file: RawFile) -> None:
    """A list for each id: the numbers of the features that the node has, as in MUSAE, or a vector."""
    column = Column(file.path.name)
    draft.nodes.columns.append(column)
    if column.key in map(names.key_of, draft.reading.ignore):
        return
    way_out = f"Correct it, or use {draft.nodes.flag('ignore', column.name)}."
    text = decode(str(file.path), file.read())
    try:
        lists = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.path} is not valid JSON ({error}). {way_out}") from None
    ids = _possible_ids(draft.nodes, draft.reading)
    if not isinstance(lists, dict) or not share_known(list(lists), ids) or not lists:
        column.ignore("it does not give a list for each id")
        return
    cells = {node: json.dumps(row).replace('"', "") for node, row in lists.items()}
    rows = []
    for node, cell in cells.items():
        if (row := parse_vector(cell)) is None:
            raise InputError(f"{file.path}: {quote(node)} has no list of finite numbers. {way_out}")
        rows.append(row)
    values = np.concatenate(rows)
    repeats = 2 * sum(len(set(row)) < len(row) for row in rows) > len(rows)
    is_vector = ((values < 0) | (values % 1 != 0)).any() or (repeats and len(set(map(len, rows))) == 1)
    column.lists_features, draft.by_id[column] = not is_vector, cells
    meaning = "a vector" if is_vector else "the numbers of the features that the node has"
    draft.notes.append(f"Read each list in {column.name} as {meaning}.")


def read_dgl_meta(file: RawFile) -> dict[str, Any] | None:
    """What DGL's meta.yaml says of the nodes and the edges. None if it is about something else."""
    from ruamel.yaml import YAML, YAMLError

    text = decode(str(file.path), file.read())
    if "node_data" not in text:
        return None
    limits.check_count(str(file.path), file.size, "bytes", limits.META_BYTES)
    try:
        meta = YAML(typ="safe", pure=True).load(text)
        (nodes,), (edges,) = meta["node_data"], meta["edge_data"]
        entries = {**nodes, **edges, "nodes": nodes["file_name"], "edges": edges["file_name"]}
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{file.path} is not valid YAML ({' '.join(str(error).split())[:200]}).") from None
    except (KeyError, TypeError, ValueError):
        cause = "must have one node_data and one edge_data, each with a file_name"
        raise InputError(f"{file.path} {cause}: a graph has one node type and one edge type.") from None
    return {key: value for key, value in entries.items() if isinstance(value, str)}


def draft_of_dgl_layout(meta: dict[str, Any], nodes: RawFile, edges: RawFile, reading: Reading) -> Draft:
    fields = {role: meta.get(f"{name}_field", name) for role, name in _DGL_FIELDS.items()}
    draft = draft_of_tables(nodes, edges, replace(reading, columns={**fields, **reading.columns}))
    present = {column.name for sheet in (draft.nodes, draft.edges) for column in sheet.columns}
    present -= {*reading.ignore, *reading.columns.values()}
    fields = {role: name for role, name in fields.items() if name in present}
    draft.reading = replace(reading, columns={**fields, **reading.columns})
    if draft.nodes.decimal_mark == ".":
        draft.nodes.decimal_mark = None
    return draft
