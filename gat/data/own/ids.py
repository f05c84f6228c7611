"""From the ids in the tables of nodes and edges to node numbers."""

from array import array

import numpy as np

from gat.data.own.table import Table
from gat.data.own.text import quote


def add_node(numbers: dict[str, int], lines: list[int], node_id: str, table: Table, line: int) -> None:
    """Give `node_id` the next number, and remember its line for later messages."""
    if not node_id:
        raise table.error(line, "the id is empty.")
    if node_id in numbers:
        raise table.error(line, f"the id {quote(node_id)} is already on line {lines[numbers[node_id]]}.")
    numbers[node_id] = len(lines)
    lines.append(line)


def read_edges(
    table: Table,
    columns: tuple[int, int],
    numbers: dict[str, int],
    graph_ids: np.ndarray | None,
    notes: list[str],
) -> np.ndarray:
    """Node numbers of shape (2, edges), without the edges that name an unknown id."""
    ends, dropped, example = array("i"), 0, (0, "")
    graph_of = None if graph_ids is None else graph_ids.tolist()
    for line, cells in table.rows():
        source, target = cells[columns[0]].strip(), cells[columns[1]].strip()
        if not source or not target:
            raise table.error(line, "an edge needs both a source and a target.")
        one, other = numbers.get(source), numbers.get(target)
        if one is None or other is None:
            example = example if dropped else (line, quote(source if one is None else target))
            dropped += 1
        elif graph_of and graph_of[one] != graph_of[other]:
            raise table.error(line, f"{quote(source)} and {quote(target)} are in different graphs.")
        else:
            ends.extend((one, other))
    kept, (line, unknown) = len(ends) // 2, example
    if dropped > kept:
        cause = f"no node has the id {unknown}, and {dropped:,} of {dropped + kept:,} edges name such an id."
        raise table.error(line, f"{cause} Do both files spell the ids alike?")
    if dropped:
        notes.append(
            f"Dropped {dropped:,} of {dropped + kept:,} edges in {table.file.short_name} that name an "
            f"unknown id, such as {unknown} on line {line}."
        )
    return np.array(ends).reshape(-1, 2).T
