"""One table of edges, with any number of tables of nodes that are joined on the id."""

from dataclasses import replace

from gat.data.own import names
from gat.data.own.cells import plain_integer
from gat.data.own.draft import Column, Draft, Sheet, pack
from gat.data.own.links import number_ids, share_known
from gat.data.own.roles import EDGE_ROLES, id_candidates, named
from gat.data.own.table_files import TableFile, knows
from gat.data.reading import Reading
from gat.errors import InputError
from gat.tables import plain_name, quote


def ids_in(edges: TableFile, reading: Reading) -> list[set[str]]:
    """The cells of each column that may hold an end of the edges."""
    columns, is_end = edges.sheet.columns, knows(reading, *EDGE_ROLES)
    ends = [column for column, name in zip(columns, edges.first_row, strict=True) if is_end(name)]
    header = {name for name in edges.first_row if is_end(name)}
    return [set(column.cells()) - header for column in (ends if ends[1:] else columns[:3])]


def id_columns(tables: list[TableFile], ids: set[str], reading: Reading) -> dict[TableFile, Column]:
    """The tables that are keyed by node id: most of a column is among the `ids`, or the other way round."""
    sheets = {table: table.headed(table.heads_nodes(ids, reading)) for table in tables}
    found: dict[TableFile, Column] = {}
    for _ in range(2):  # the tables that are found also name the nodes without an edge
        for table, sheet in sheets.items():
            choices = _id_choices(sheet, reading) if sheet.size and table not in found else []
            cells = {column: set(column.cells()) for column in choices}
            shares = {each: (share_known(ids, own), share_known(own, ids)) for each, own in cells.items()}
            # Under the same header as one that is keyed, a table holds more rows of that one.
            least = 0 if any(table.first_row == other.first_row for other in found) else 0.5
            if fit := [column for column in choices if max(shares[column]) > least]:
                found[table] = max(fit, key=shares.__getitem__)
        ids = ids.union(*(column.cells() for column in found.values()))
    return found


def _id_choices(sheet: Sheet, reading: Reading) -> list[Column]:
    return ("id" in reading.columns and named([sheet], reading.columns["id"])) or id_candidates(sheet)


def draft_of_tables(tables: list[TableFile], edges: TableFile, reading: Reading) -> Draft:
    notes, ids = list[str](), set[str]().union(*ids_in(edges, reading))
    sheets = {table: _nodes(table, ids, reading, notes, is_alone=not tables[1:]) for table in tables}
    if tables[1:]:
        nodes = _join(sheets, edges, ids, reading, notes)
        reading = replace(
            reading, columns={role: name for role, name in reading.columns.items() if role != "id"}
        )
    else:
        nodes = sheets[tables[0]]
    is_linqs = any(table.file.name.suffix == ".content" for table in tables)
    return Draft(
        nodes, _edges(edges, nodes, reading, notes), reading, names_features=not is_linqs, notes=notes
    )


def _nodes(table: TableFile, ids: set[str], reading: Reading, notes: list[str], *, is_alone: bool) -> Sheet:
    has_header = table.heads_nodes(ids, reading)
    advice = " If a node has several classes, write them in one cell, as in 1|4." * (not has_header)
    advice += f" To leave the table out, use {table.sheet.flag('ignore', table.file.path.name)}." * (
        not is_alone
    )
    table.check(has_header, ids, notes, advice)
    if has_header:
        table.refuse_repeated_names()
    sheet = table.headed(has_header)
    keys = [column.key for column in sheet.columns]
    for column in sheet.columns:
        column.lists_features |= "featureamount" in column.key  # in Geom-GCN's graph of films
    if table.file.name.suffix == ".content":  # LINQS: an id, the features and the class
        if len(sheet.columns) < 2:
            raise sheet.error(0, "expected rows of two or more cells, separated by tabs.")
        sheet.columns[0].role, sheet.columns[-1].role = "id", "label"
    elif (
        table.words & names.LABEL_WORDS and len(keys) in (1, 2) and not {*keys} & {*names.ROLE_KEYS["label"]}
    ):
        sheet.columns[-1].key = "class"  # the file's name stands for the column's
    return sheet


def _join(
    sheets: dict[TableFile, Sheet], edges: TableFile, ids: set[str], reading: Reading, notes: list[str]
) -> Sheet:
    """The nodes of all the tables, in the order of the longest. A table that lacks a node has empty cells."""
    keys, rows = id_columns(list(sheets), ids, reading), {}
    numbered = [table for table in sheets if not table.heads_nodes(ids, reading)]
    for table, sheet in sheets.items():
        cells = keys[table].cells() if table in keys else _row_numbers(sheet, ids, notes)
        sheet.columns = [each for each in sheet.columns if table not in keys or each.name != keys[table].name]
        rows[table] = {plain_integer(node): (row, node) for node, row in number_ids(sheet, cells).items()}
        for column in sheet.columns if table in numbered and numbered[1:] else []:
            column.name = f"{sheet.short_name}:{column.name}"
        parts = [word for word in table.words - edges.words if names.SPLIT_SPELLINGS.get(word)]
        if len(parts) == 1 and not any(column.key == "split" for column in sheet.columns):  # as in train.csv
            sheet.columns.append(Column("split", pack(parts * sheet.size)))
    main, *others = sorted(sheets, key=lambda table: (table.file.name.suffix == ".json", -sheets[table].size))
    nodes = {plain: node for table in (main, *others) for plain, (_, node) in rows[table].items()}
    nodes |= {plain: node for plain, (_, node) in rows[main].items()}
    origins, columns, node_ids = {}, dict[str, Column](), list(nodes.values())
    for table, sheet in sheets.items():
        places = [rows[table].get(node, (-1,))[0] for node in nodes]  # -1 picks what is appended below
        lines = [*(sheet.lines or ()), 0]
        origins[table] = replace(sheet, size=len(nodes), lines=[lines[row] for row in places], ids=node_ids)
        for column in [each for each in sheet.columns if not names.ROW_NUMBER.fullmatch(each.key)]:
            if places != list(range(sheet.size)):
                cells = [*column.cells(), ""]
                column.data = pack(cells[row] for row in places)
            column.origin = origins[table]
            if (first := columns.setdefault(plain_name(column.name), column)) is not column:
                _merge(first, column)
        if lacks := len(nodes) - sheet.size:
            notes.append(f"{sheet.short_name} lacks {lacks:,} of the {len(nodes):,} nodes.")
    notes.append(f"Joined {' and '.join(sheet.short_name for sheet in sheets.values())} on the id.")
    key = Column(keys[main].name if main in keys else "id", pack(node_ids), "id")
    return replace(origins[main], columns=[key, *columns.values()])


def _row_numbers(sheet: Sheet, ids: set[str], notes: list[str]) -> list[str]:
    numbers = list(map(str, range(sheet.size)))
    if "0" not in ids or share_known(ids, numbers) <= 0.5:
        advice = f"Add them, spelt as the edges spell them, or use {sheet.flag('ignore', sheet.short_name)}."
        raise InputError(
            f"{sheet.source} has no column with the nodes' ids, so it cannot be joined. {advice}"
        )
    notes.append(f"{sheet.short_name} has no ids, so its rows are numbered from 0.")
    return numbers


def _merge(first: Column, later: Column) -> None:
    """Two tables may have a column of one name if they agree wherever both have a value."""
    assert first.origin and later.origin
    pairs, both = list(zip(first.cells(), later.cells(), strict=True)), (first.origin, later.origin)
    for row, (one, other) in enumerate(pairs):
        if one and other and plain_integer(one) != plain_integer(other):
            flags = " or ".join(sheet.flag("ignore", sheet.short_name) for sheet in both)
            cause = f"{quote(later.name)} is {quote(other)}, but {quote(one)} in {first.origin.short_name}."
            raise later.origin.error(row, f"{cause} Make them agree, or leave a table out with {flags}.")
    first.data = pack(one or other for one, other in pairs)


def _edges(table: TableFile, nodes: Sheet, reading: Reading, notes: list[str]) -> Sheet:
    ids = {cell for column in _id_choices(nodes, reading) for cell in column.cells()}
    has_header = table.heads_edges(ids, reading)
    if len(table.first_row) == 1:
        raise table.sheet.error(0, f"expected a source and a target, found {quote(table.first_row[0])}.")
    table.check(has_header, ids, notes)
    sheet, is_linqs = replace(table.headed(has_header), row_name="edge"), table.file.name.suffix == ".cites"
    if has_header:
        return sheet
    if table.first_row[2:-1] == ["{'weight':"]:  # as networkx writes an edge list
        sheet.columns[2:] = [Column("weight", sheet.columns[3].data.replace("}", ""))]
    if not set(EDGE_ROLES) & set(reading.columns):
        if len(sheet.columns) >= max(sheet.size, 4) and not is_linqs:
            advice = "Write one edge on each line. If it has that, give --column source=1 --column target=2."
            raise InputError(f"{sheet.source} looks like an adjacency matrix or an edge_index. {advice}")
        sheet.columns[0].role, sheet.columns[1].role = EDGE_ROLES
    if not is_linqs:
        start = " to ".join(map(quote, table.first_row[:2]))
        notes.append(f"{sheet.short_name} has no header, so {start} is its first edge.")
    return sheet
