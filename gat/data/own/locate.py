"""Finding a graph's files among whatever else a folder or an archive holds."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from gat.data.own.archives import RawFile, members_of
from gat.data.own.draft import Draft
from gat.data.own.links import SAMPLE, share_known
from gat.data.own.roles import EDGE_ROLES
from gat.data.own.text_formats import draft_of_dgl_layout, draft_of_tables, knows, open_table, read_dgl_meta
from gat.data.own.whole_files import draft_of_npz, draft_of_xml
from gat.data.reading import Reading
from gat.errors import InputError
from gat.tables import Table

Choice = tuple[RawFile, ...]  # a whole graph, or a table of nodes and a table of edges

MOST_TABLES = 20  # that are looked into, when their names do not tell
_WHOLE = {".graphml": draft_of_xml, ".gexf": draft_of_xml, ".npz": draft_of_npz}
_TABLES = (".csv", ".tsv", ".txt", ".tab", ".content", ".cites", ".nodes", ".edges", ".edgelist")
_ARCHIVE = re.compile(r"\.(zip|tgz|tar|tar\.gz)$", re.IGNORECASE)
_EXPECTED = "a table of nodes with a table of edges (.csv, .tsv or .txt), GraphML, GEXF or an .npz"
_ONE_TABLE = "All the columns of the nodes must be in one table."
_ADVICE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), " Save each sheet as CSV."),
    **dict.fromkeys((".pt", ".pkl", ".pickle", ".gpickle"), " A pickle is never loaded."),
}


def open_graph_files(path: Path, reading: Reading) -> tuple[str, Draft]:
    """The graph's name, and its draft."""
    if path.is_dir():
        name, given, files = path.resolve().name, None, _list_folder(path, "*") + _list_folder(path, "*/*")
    elif not path.is_file():
        raise InputError(f"{path}: there is no such file or folder.")
    elif _suffix(path) in _WHOLE:
        return path.stem, _WHOLE[_suffix(path)](RawFile.on_disk(path), reading)
    elif _ARCHIVE.search(path.name):
        name, given, files = _ARCHIVE.sub("", path.name), None, members_of(RawFile.on_disk(path), _is_wanted)
    elif _is_wanted(Path(path.name)):
        name = path.stem if _suffix(path) in (".content", ".cites") else path.parent.resolve().name
        given, files = path if _suffix(path) in _TABLES else None, _list_folder(path.parent, "*")
    else:
        advice = f"Give a folder, zip or tgz that holds {_EXPECTED}.{_ADVICE.get(_suffix(path), '')}"
        raise InputError(f"{path} is not a graph. {advice}")

    files.sort(key=lambda file: file.path)
    choice, meta = _choose(path, files, given, reading)
    if len(choice) == 1:
        return name, _WHOLE[_suffix(choice[0].path)](choice[0], reading)
    nodes, edges = choice
    if meta:
        lists, draft = None, draft_of_dgl_layout(meta, nodes, edges, reading)
    else:
        lists = _json_beside(nodes, files)
        draft = draft_of_tables(nodes, edges, reading, lists)
    beside = [
        file for file in files if file.path.parent == nodes.path.parent and file not in (*choice, lists)
    ]
    if unread := [file.path.name for file in beside if _suffix(file.path) != ".yaml"]:
        more = " and more" * (len(unread) > 5)
        draft.notes.append(f"Did not read {', '.join(unread[:5])}{more}. {_ONE_TABLE}")
    return name, draft


def _choose(
    path: Path, files: list[RawFile], given: Path | None, reading: Reading
) -> tuple[Choice, dict[str, Any] | None]:
    """The graph's files, which include the `given` one, and what DGL's meta.yaml says of them."""
    tables = [file for file in files if _suffix(file.path) in _TABLES]
    wholes: list[Choice] = [(file,) for file in files if _suffix(file.path) in _WHOLE]
    metas = {}
    for file in files:
        if file.path.name.lower() == "meta.yaml" and (meta := read_dgl_meta(file)):
            metas[tuple(_named_in(file, meta.get(kind, ""), files) for kind in ("nodes", "edges"))] = meta
    searches: list[Callable[[], list[Choice]]] = [
        lambda: [*metas, *(pair for pair in _pairs_by_name(tables) if pair not in metas)],
        lambda: _pairs_by_content(tables, given, reading, bool(wholes)),
        lambda: wholes,
    ]
    for search in searches:
        choices = [each for each in search() if not given or given in [file.path for file in each]]
        if choices and path.is_dir():  # a folder's own graph comes before those of its subfolders
            choices = _best(choices, lambda choice: -len(choice[0].path.parts))
        if len(choices) > 1:
            found = "; ".join(" with ".join(_shown(file, path) for file in each) for each in choices[:5])
            advice = "Give the path of just one." + f" {_ONE_TABLE}" * (choices[0][-1] == choices[1][-1])
            raise InputError(f"{path} holds more than one graph ({found}). {advice}")
        if choices:
            return choices[0], metas.get(choices[0])
    found = f"only {', '.join(_shown(file, path) for file in files[:5])}" if files else "no graph"
    advice = " If two of these are the tables, call them nodes.csv and edges.csv." * (len(tables) > 1)
    advice += _ADVICE[".xlsx"] * any(path.glob("*.xls*"))
    raise InputError(f"{path.parent if given else path} holds {found}. Expected {_EXPECTED}.{advice}")


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def _shown(file: RawFile, path: Path) -> str:
    return str(file.path.relative_to(path) if path in file.path.parents else file.path.name)


def _is_wanted(name: Path) -> bool:
    clutter = any(part.startswith((".", "__MACOSX", "~$")) for part in name.parts)
    clutter = clutter or name.stem.lower().startswith(("readme", "license", "licence"))
    return not clutter and (_suffix(name) in (*_TABLES, *_WHOLE, ".json") or name.name.lower() == "meta.yaml")


def _list_folder(folder: Path, pattern: str) -> list[RawFile]:
    next(folder.iterdir(), None)  # raises if the folder may not be read, where glob would find nothing
    paths = (path for path in folder.glob(pattern) if _is_wanted(path.relative_to(folder)))
    return [RawFile.on_disk(path) for path in paths if path.is_file()]


def _best(choices: list[Choice], score: Callable[[Choice], float]) -> list[Choice]:
    scores = [score(choice) for choice in choices]
    return [choice for choice, each in zip(choices, scores, strict=True) if each == max(scores)]


def _named_in(meta: RawFile, name: str, files: list[RawFile]) -> RawFile:
    for file in files:
        if str(file.path).lower() == str(meta.path.parent / name).lower():
            return file
    raise InputError(f"{meta.path} names {name!r}, but there is no such table beside it.")


def _pairs_by_name(tables: list[RawFile]) -> list[Choice]:
    """nodes.csv with edges.csv, and NAME.content with NAME.cites."""
    by_name = {(file.path.parent, file.path.name.lower()): file for file in tables}
    pairs: list[Choice] = []
    for (folder, name), file in by_name.items():
        partners = ["edges.csv", "edges.tsv"] if name in ("nodes.csv", "nodes.tsv") else []
        partners += [name.removesuffix(".content") + ".cites"] if name.endswith(".content") else []
        pairs += [(file, by_name[folder, other]) for other in partners if (folder, other) in by_name]
    return pairs


def _pairs_by_content(
    files: list[RawFile], given: Path | None, reading: Reading, others: bool
) -> list[Choice]:
    """Each test is applied only while there is still a choice, so that a fault is reported by the reader."""
    counts = Counter(file.path.parent for file in files)
    files = [file for file in files if counts[file.path.parent] > 1]
    if len(files) > MOST_TABLES:
        advice = "Put the graph's files into a folder of their own."
        raise InputError(f"{files[0].path.parent} has more than {MOST_TABLES} tables. {advice}")
    names_end, names_node = knows(reading, *EDGE_ROLES), knows(reading, "id", "label")
    headers, starts, faults = {}, {}, []
    for file in files:
        headers[file], starts[file] = list[str](), list[list[str]]()
        try:
            table = open_table(file, lambda name: names_end(name) or names_node(name))
            headers[file] = table.header
            starts[file] = _first_columns(table)
        except InputError as fault:
            faults.append(fault)

    def looks_like_edges(file: RawFile) -> int:
        """Its header names two ends or repeats a name, or its first two columns draw on the same ids."""
        header, columns = headers[file], starts[file]
        is_named = sum(map(names_end, header)) > 1 or (len(header) > 1 and header[0] == header[1] != "")
        is_unique = [len(set(column)) == len(column) for column in columns[:2]]
        return 4 * is_named - 2 * any(map(names_node, header)) + (not any(is_unique)) - (len(header) > 3)

    def ids_fit(pair: Choice) -> float:
        with suppress(InputError):
            ids = {cell.strip() for _, row in open_table(pair[0], names_node).rows() for cell in row[:2]}
            return sum(share_known(column, ids) > 0.5 for column in starts[pair[1]]) >= 2
        return False

    pairs: list[Choice] = [
        (nodes, edges)
        for nodes in files
        for edges in files
        if nodes.path.parent == edges.path.parent and given in (None, nodes.path, edges.path)
        if looks_like_edges(edges) > looks_like_edges(nodes) and looks_like_edges(nodes) < 2
        if looks_like_edges(edges) >= 0 and len(headers[edges]) > 1
    ]
    if faults and not pairs and len(files) == 2 and not others:
        raise faults[0]
    if any(looks_like_edges(edges) >= 2 for _, edges in pairs):
        pairs = [pair for pair in pairs if looks_like_edges(pair[1]) >= 2]
    if len(pairs) > 1:
        pairs = _best(pairs, ids_fit)
    if given:  # a_nodes.csv belongs with a_edges.csv
        pairs = _best(pairs, lambda pair: _shared_start(*pair))
    return pairs


def _first_columns(table: Table) -> list[list[str]]:
    rows = [cells[:8] for _, cells in islice(table.rows(), SAMPLE)]
    return [[cell.strip() for cell in column] for column in zip(*rows, strict=True)]


def _json_beside(nodes: RawFile, files: list[RawFile]) -> RawFile | None:
    """MUSAE's features. Its files for Twitch are called musae_DE.json and musae_DE_target.csv."""
    found = [
        file
        for file in files
        if _suffix(file.path) == ".json" and file.path.parent == nodes.path.parent
        if "feat" in file.path.stem.lower() or nodes.path.stem == f"{file.path.stem}_target"
    ]
    return max(found, key=lambda file: _shared_start(file, nodes), default=None)


def _shared_start(one: RawFile, other: RawFile) -> int:
    pairs = zip(one.path.name, other.path.name, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
