"""Finding a graph's two files among whatever else a folder or an archive holds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from pathlib import Path, PurePosixPath

from gat.data.own.archives import RawFile, read_file, read_members
from gat.errors import InputError

_NODE_FILE = re.compile(r"nodes\.[ct]sv|.+\.content", re.IGNORECASE)
_EDGE_FILE = re.compile(r"edges\.[ct]sv|.+\.cites", re.IGNORECASE)
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar|tar\.gz)$", re.IGNORECASE)
_EXPECTED = "nodes.csv with edges.csv, or NAME.content with NAME.cites"


def find_graph_files(path: Path) -> tuple[str, RawFile, RawFile]:
    """The graph's name, its file of nodes and its file of edges."""
    try:
        if path.is_dir():
            folder, name = path, path.resolve().name
            names = _list_folder(folder, "*") or _list_folder(folder, "*/*")
        elif not path.is_file():
            raise InputError(f"{path}: there is no such file or folder.")
        elif _is_graph_file(path.name):
            folder, name = path.parent, _linqs_stem(path.name) or path.parent.resolve().name
            names = [other for other in _list_folder(folder, "*") if _group(other) == _group(path.name)]
        elif _ARCHIVE_SUFFIX.search(path.name):
            members = read_members(path, _is_graph_file)
            nodes, edges = _choose_pair(path, members)
            return _ARCHIVE_SUFFIX.sub("", path.name), members[nodes], members[edges]
        else:
            raise InputError(f"{path} is not a graph. Give a folder, zip or tgz that holds {_EXPECTED}.")
        nodes, edges = _choose_pair(folder, names)
        return name, read_file(folder / nodes), read_file(folder / edges)
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror or error}.") from None


def _list_folder(folder: Path, pattern: str) -> list[str]:
    next(folder.iterdir(), None)  # raises if the folder may not be read, where glob would find nothing
    names = (path.relative_to(folder).as_posix() for path in folder.glob(pattern))
    return [name for name in names if _is_graph_file(name) and (folder / name).is_file()]


def _is_graph_file(name: str) -> bool:
    path = PurePosixPath(name)
    clutter = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return not clutter and bool(_NODE_FILE.fullmatch(path.name) or _EDGE_FILE.fullmatch(path.name))


def _linqs_stem(name: str) -> str:
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in (".content", ".cites") else ""


def _group(name: str) -> tuple[PurePosixPath, str]:
    """Equal for the two files of one graph."""
    return PurePosixPath(name).parent, _linqs_stem(name).lower()


def _choose_pair(place: Path, names: Iterable[str]) -> tuple[str, str]:
    names = sorted(names)
    nodes: dict[object, list[str]] = defaultdict(list)
    edges: dict[object, list[str]] = defaultdict(list)
    for name in names:
        (nodes if _NODE_FILE.fullmatch(PurePosixPath(name).name) else edges)[_group(name)].append(name)
    pairs = [pair for group in nodes for pair in product(nodes[group][:2], edges[group][:2])]
    if not pairs:
        found = f"only {', '.join(names[:5])}" if names else "no graph"
        raise InputError(f"{place} holds {found}. Expected {_EXPECTED}.")
    if len(pairs) > 1:
        found = "; ".join(" with ".join(pair) for pair in pairs[:5])
        raise InputError(f"{place} holds more than one graph ({found}). Give the path of just one.")
    return pairs[0]
