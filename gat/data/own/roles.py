"""Which column is which: what the user says comes first, then the usual names."""

import numpy as np

from gat.data.graph import UNLABELLED
from gat.data.own import names
from gat.data.own.cells import parse_vector, plain_integer
from gat.data.own.draft import Column, Draft, Sheet
from gat.data.reading import ROLES
from gat.errors import InputError, unknown_name
from gat.tables import plain_name, quote

EDGE_ROLES = ("source", "target")
VOCABULARY = 100  # columns, from which on their names may be the words of a bag of words


def apply_reading(draft: Draft, *, for_training: bool) -> None:
    """Mark the columns that the user named. A graph to predict on may lack those that only training needs."""
    reading, sheets = draft.reading, [draft.nodes, draft.edges]
    for name in reading.ignore:
        for column in _named(sheets, name, required=for_training):
            column.ignore("as asked")
    for role, name in reading.columns.items():
        if role not in ROLES:
            raise unknown_name("role", role, ROLES)
        sheet = draft.edges if role in EDGE_ROLES else draft.nodes
        if role == "target" and not _named([sheet], name) and _named([draft.nodes], name):
            raise InputError(
                f"target is the end of an edge. For the classes, use {sheet.flag('label', name)}."
            )
        for column in _named([sheet], name, required=for_training or role not in ("label", "split"))[:1]:
            if column.role and column.role != role:
                raise InputError(f"{sheet.source}: {quote(name)} cannot be both {role} and {column.role}.")
            if displaced := sheet.with_role(role):
                displaced.role = ""
            column.role = role
    wanted = set((reading.training and reading.training.features) or ())
    for column in draft.nodes.free():
        if plain_name(column.name) in wanted:
            column.role = "feature"


def _named(sheets: list[Sheet], name: str, *, required: bool = False) -> list[Column]:
    columns = [column for sheet in sheets for column in sheet.columns]
    found = [column for column in columns if plain_name(column.name) == plain_name(name)]
    found = found or [column for column in columns if column.key == names.key_of(name)]
    if required and not found:
        raise InputError(f"{sheets[0].source} has no column {quote(name)}. There are {listed(columns)}.")
    return found


def listed(columns: list[Column], most: int = 12) -> str:
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(quote(column.name) for column in columns[:most]) + more or "none"


def candidates(sheet: Sheet, role: str) -> list[Column]:
    """The column that has the role already, or else the free ones with a usual name for it, best first."""
    if column := sheet.with_role(role):
        return [column]
    keys = names.ROLE_KEYS[role]
    found = [column for column in sheet.free() if column.key in keys]
    return sorted(found, key=lambda column: (plain_name(column.name) != role, keys.index(column.key)))


def ignore_bookkeeping(draft: Draft, labels: np.ndarray) -> None:
    """Keep what describes the task, and not the node, out of the features."""
    nodes, label = draft.nodes, draft.nodes.with_role("label")
    # Gephi saves where and how it drew each node.
    drawing = {"x", "y", "z", "size", "r", "g", "b"}
    is_drawn = nodes.lines is None and drawing - {"z"} <= {column.key for column in nodes.columns}
    for column in nodes.free():
        key = column.key
        if not column.name and column is not nodes.columns[0]:
            cause = f"column {nodes.columns.index(column) + 1} holds a value but has no name in the header."
            nodes.refuse(np.array(column.cells()) != "", cause)
            column.ignore("empty")
        elif not column.name or key.startswith("unnamed"):
            column.ignore("no name")
        elif (role := plain_name(column.name)) in ("id", "label", "graph"):
            other = nodes.with_role(role)
            column.ignore(f"the {role} is in {quote(other.name)}" if other else f"not needed as the {role}")
        elif column.name.lower().endswith(":ignore"):
            column.ignore("marked so for Neo4j")
        elif key == "viz" or (is_drawn and key in drawing):
            column.ignore("part of the drawing")
        elif _is_about_the_task(column) and not _counts_a_word(column, nodes):
            column.ignore("about the task, not about the node")
        elif _is_named_like_an_id(column) and _holds_whole_numbers(column) and _is_unique(column):
            column.ignore("another id")
        elif label and _is_named_like(column, label) and follows_from(column, labels):
            column.ignore("follows from the label")


def _is_about_the_task(column: Column) -> bool:
    if names.OTHER_MASK.fullmatch(column.key):
        return not np.isnan(truth_values(column)).any()
    is_fold = column.key == "fold" and _holds_whole_numbers(column)
    return is_fold or bool(names.ABOUT_THE_TASK.fullmatch(column.key))


def _counts_a_word(column: Column, nodes: Sheet) -> bool:
    """Whether it is one of many columns and mostly zero, as "mask" or "fold" is in a bag of words."""
    is_word = column.name.isalpha() and len(nodes.columns) >= VOCABULARY
    return is_word and 2 * list(map(plain_integer, column.cells())).count("0") > nodes.size


def truth_values(column: Column) -> np.ndarray:
    """0 and 1 of shape (nodes, values in a cell), with NaN for anything else."""
    values = column.data
    if column.is_text:
        cells = column.cells()
        vectors = {cell: parse_vector(names.TRUTH.get(cell.lower(), cell)) for cell in set(cells)}
        width = max(1, 0 if (first := vectors[cells[0]]) is None else len(first))
        sound = {cell: row for cell, row in vectors.items() if row is not None and len(row) == width}
        values = np.array([sound.get(cell, np.full(width, np.nan)) for cell in cells])
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return np.where(np.isin(values, (0, 1)), values, np.nan).reshape(len(values), -1)


def follows_from(column: Column, labels: np.ndarray) -> bool:
    """Whether the column varies, but never within a class."""
    if labels.ndim > 1 or column.is_matrix:
        return False
    of_class: dict[int, str] = {}
    for label, cell in zip(labels.tolist(), column.cells(), strict=True):
        if label != UNLABELLED and of_class.setdefault(label, cell) != cell:
            return False
    return len(set(of_class.values())) > 1 and 2 * len(of_class) <= np.sum(labels != UNLABELLED)


def _is_named_like(column: Column, label: Column) -> bool:
    return bool(names.ABOUT_THE_LABEL.search(column.key)) or (len(label.key) > 3 and label.key in column.key)


def _is_named_like_an_id(column: Column) -> bool:
    usual = column.key in names.ROLE_KEYS["id"]
    return bool(usual or names.ROW_NUMBER.fullmatch(column.key) or names.SOME_ID.fullmatch(column.name))


def _holds_whole_numbers(column: Column) -> bool:
    return all(plain_integer(cell).removeprefix("-").isdigit() for cell in column.cells() if cell)


def _is_unique(column: Column) -> bool:
    return len(set(cells := column.cells())) == len(cells)


def id_candidates(nodes: Sheet) -> list[Column]:
    """The columns that the edges may refer to, best first."""
    usual = candidates(nodes, "id")
    if usual and (usual[0].role or plain_name(usual[0].name) == "id"):
        return usual[:1]
    others = [
        column
        for column in nodes.free()
        if column is nodes.columns[0] or column.key in ("name", "key") or _is_named_like_an_id(column)
    ]
    return usual + [column for column in others if column not in usual and _is_unique(column)]
