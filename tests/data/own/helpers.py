import tempfile
from pathlib import Path

from gat.data.own import read_own_graph
from gat.data.reading import Reading

CASES = Path(__file__).parents[2] / "samples" / "cases"
NO_EDGES = "source,target\n"


def read_files(files, path=".", for_training=True, **reading):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_own_graph(Path(folder, path), Reading(**reading), for_training=for_training)


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def told(graph):
    return " ".join(graph.notes)


def roles(graph):
    return {name: role.partition(":")[0] for _, name, role in graph.columns}


def links(graph):
    return {(graph.ids[source], graph.ids[target]) for source, target in graph.edges.T}
