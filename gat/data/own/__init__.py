"""Users' own graphs: nodes.csv with edges.csv, LINQS files, or a DGLGraph."""

from pathlib import Path

from gat.data.graph import Graph
from gat.data.own.csv_layout import read_csv_layout
from gat.data.own.dgl_layout import from_dgl
from gat.data.own.finish import finish_graph
from gat.data.own.linqs_layout import read_linqs_layout
from gat.data.own.locate import find_graph_files
from gat.data.reading import Reading
from gat.errors import InputError

__all__ = ["from_dgl", "read_own_graph"]


def read_own_graph(path: Path, reading: Reading | None = None, *, for_training: bool = True) -> Graph:
    """Read a folder, an archive, or one of a graph's two files. `Graph.notes` tells what was chosen.

    A graph that is not `for_training` needs no labels and is given no split.
    """
    try:
        name, nodes, edges = find_graph_files(path)
        if nodes.name.lower().endswith(".content"):
            draft = read_linqs_layout(nodes, edges)
        else:
            draft = read_csv_layout(nodes, edges, needs_labels=for_training)
        return finish_graph(draft, name, for_training=for_training)
    except MemoryError:
        raise InputError(f"{path}: the graph does not fit in this machine's memory.") from None
