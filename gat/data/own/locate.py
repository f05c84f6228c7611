"""Finding a graph's files among whatever else a folder or an archive holds."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gat.data.own import names
from gat.data.own.archives import RawFile, members_of
from gat.data.own.array_files import OGB, TU, draft_of_array_files
from gat.data.own.dgl_layout import draft_of_dgl_layout, read_dgl_meta
from gat.data.own.draft import Draft
from gat.data.own.joins import draft_of_tables, id_columns, ids_in
from gat.data.own.links import share_known
from gat.data.own.table_files import TableFile, knows, read_table
from gat.data.own.whole_files import draft_of_npz, draft_of_xml
from gat.data.reading import Reading
from gat.errors import InputError

MOST_TABLES = 20  # that are looked into, when their names do not tell
_WHOLE = {".graphml": draft_of_xml, ".gexf": draft_of_xml, ".npz": draft_of_npz}
_ARCHIVE = re.compile(r"\.(zip|tgz|tar|tar\.gz)$", re.IGNORECASE)
# A file with any other suffix may be a table.
_OTHER_FILE = re.compile(
    r"\.(bak|bin|bz2|cfg|db|docx?|dvc|gif|gpickle|h5|html|ini|ipynb|jpe?g|lock|log|mat|md|npy|ods|pdf|pickle"
    r"|pkl|png|pth?|pyc?|r|rst|sh|so|svg|tar|tex|tgz|toml|xlsx?|xml|xz|ya?ml|zip|.*~)"
)
_EXPECTED = "tables of nodes with a table of edges (text or Parquet), GraphML, GEXF or an .npz"
_ADVICE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), " Save each sheet as CSV."),
    **dict.fromkeys((".pt", ".pkl", ".pickle", ".gpickle"), " A pickle is never loaded."),
}


class Choice(NamedTuple):
    """One way to read some of the files as a graph."""

    files: list[RawFile]  # of tables, that of the edges is the last
    read: Callable[[], Draft]
    is_tables: bool = False


def open_graph_files(path: Path, reading: Reading) -> tuple[str, Draft]:
    """The graph's name, and its draft."""
    name, root, files = _list_files(path)
    left_out = {file.path.name for file in files} & set(reading.ignore)
    reading = replace(reading, ignore=tuple(each for each in reading.ignore if each not in left_out))
    files = sorted((file for file in files if file.path.name not in left_out), key=lambda file: file.path)
    choice = _choose(path, root, files, reading)
    draft = choice.read()
    beside = [file for file in files if file.path.parent == choice.files[0].path.parent]
    unread = [file.path.name for file in beside if file not in choice.files and file.name.suffix != ".yaml"]
    if unread and not reading.nodes:
        draft.notes.append(f"Did not read {', '.join(unread[:5])}{' and more' * (len(unread) > 5)}.")
    return name, draft


def _list_files(path: Path) -> tuple[str, Path, list[RawFile]]:
    """The graph's name, the folder or archive that holds it, and the files in there."""
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path}: there is no such file or folder.")
    folder, file = path if path.is_dir() else path.parent, RawFile.on_disk(path)
    if path.is_file() and _ARCHIVE.search(path.name):
        return _ARCHIVE.sub("", path.name), path, members_of(file, _is_wanted)
    stem = Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
    if path.is_file() and file.name.suffix in _WHOLE:
        return stem, folder, [file]
    if path.is_file() and not _is_wanted(Path(path.name)):
        advice = f"Give a folder, zip or tgz that holds {_EXPECTED}.{_ADVICE.get(file.name.suffix, '')}"
        raise InputError(f"{path} is not a graph. {advice}")
    patterns = ["*", "*/*", "split/*/*"] if path.is_dir() else ["*"]
    if folder.resolve().name == "raw" and any(
        folder.glob("num-node-list.csv*")
    ):  # OGB's splits are beside it
        folder, patterns = folder.resolve().parent, ["raw/*", "split/*/*"]
    next(folder.iterdir(), None)  # raises if the folder may not be read, where glob would find nothing
    paths = [
        each for pattern in patterns for each in folder.glob(pattern) if _is_wanted(each.relative_to(folder))
    ]
    name = stem if path.is_file() and file.name.suffix in (".content", ".cites") else folder.resolve().name
    return name, folder, [RawFile.on_disk(each) for each in paths if each.is_file()]


def _is_wanted(name: Path) -> bool:
    plain = Path(name.name.lower().removesuffix(".gz"))
    clutter = any(part.startswith((".", "__", "~$")) for part in name.parts)
    clutter = clutter or plain.stem.startswith(("readme", "license", "licence", "release"))
    return not clutter and (not _OTHER_FILE.fullmatch(plain.suffix) or plain.name == "meta.yaml")


def _choose(path: Path, root: Path, files: list[RawFile], reading: Reading) -> Choice:
    """The first kind of search that finds anything decides, and a folder's own graph comes before others."""
    read = cache(partial(read_table, reading=reading))
    folders = [
        [file for file in files if file.path.parent == each]
        for each in sorted({f.path.parent for f in files})
    ]
    nodes = [_find(name, root, files) for name in reading.nodes]
    edges = [_find(reading.edges, root, files)] if reading.edges else []
    searches: list[Callable[[list[RawFile]], Iterator[Choice]]] = [
        lambda folder: _layouts(folder, files, reading),
        *(partial(_pair_tables, sign, read, nodes, edges, reading) for sign in _SIGNS_OF_EDGES[:-1]),
        lambda folder: (
            Choice([f], partial(_WHOLE[f.name.suffix], f, reading)) for f in folder if f.name.suffix in _WHOLE
        ),
        partial(_pair_tables, _SIGNS_OF_EDGES[-1], read, nodes, edges, reading),
    ]
    given = path.name if path.is_file() and path != root and path.suffix not in (".json", ".yaml") else None
    levels = [
        [each for each in folders if (each[0].path.parent == root) == is_top] for is_top in (True, False)
    ]
    if nodes or edges:
        beside = [file for file in files if file.path.parent == (nodes + edges)[0].path.parent] or files
        searches, levels, given = [each for each in searches if isinstance(each, partial)], [[beside]], None
    for search in searches:
        for level in levels:
            choices = [choice for folder in level for choice in search(folder)]
            choices = [each for each in choices if given in (None, *(file.path.name for file in each.files))]
            if choices[1:]:
                ways = "; or ".join(_how_to_pick(choice, root) for choice in choices[:5])
                raise InputError(
                    f"{path} holds more than one graph, or can be read in two ways. Give {ways}."
                )
            if choices:
                return choices[0]
    tables = [file for file in files if _is_table(file)]
    if len(tables) == 2 and (fault := read(tables[0]).fault or read(tables[1]).fault):
        raise InputError(fault)
    found = f"only {', '.join(_shown(file, root) for file in files[:5])}" if files else "no graph"
    advice = " If these are its tables, name them with --nodes FILE --edges FILE." * (len(tables) > 1)
    advice += _ADVICE[".xlsx"] * any(root.glob("*.xls*"))
    raise InputError(f"{root} holds {found}. Expected {_EXPECTED}.{advice}")


def _shown(file: RawFile, root: Path) -> str:
    return os.path.relpath(file.path, root)


def _how_to_pick(choice: Choice, root: Path) -> str:
    if not choice.is_tables:
        return f"the path of {_shown(choice.files[0], root)}"
    *nodes, edges = (shlex.quote(_shown(file, root)) for file in choice.files)
    return " ".join([*(f"--nodes {name}" for name in nodes), f"--edges {edges}"])


def _find(name: str, root: Path, files: list[RawFile]) -> RawFile:
    """A file that the user named: within the folder or the archive, or else from the working directory."""
    for path in (root / name, Path(name).expanduser()):
        if found := [file for file in files if file.path.resolve() == path.resolve()]:
            return found[0]
        if path.is_file():
            return RawFile.on_disk(path)
    if len(found := [file for file in files if file.path.name == name]) == 1:
        return found[0]
    there = ", ".join(_shown(file, root) for file in files[:12]) or "no table"
    raise InputError(f"{root} has no file {name!r}. It holds {there}.")


def _layouts(folder: list[RawFile], files: list[RawFile], reading: Reading) -> Iterator[Choice]:
    """Those of DGL, OGB and TUDataset, which fix the names of their files."""
    by_name, by_stem = {str(file.name): file for file in folder}, {file.name.stem: file for file in folder}
    if (meta_file := by_name.get("meta.yaml")) and (meta := read_dgl_meta(meta_file)):
        by_path = {str(file.path).lower(): file for file in files}
        tables = []
        for name in (meta.get(kind, "") for kind in ("nodes", "edges")):
            if not (table := by_path.get(str(meta_file.path.parent / name).lower())):
                raise InputError(f"{meta_file.path} names {name!r}, but there is no such table beside it.")
            tables.append(table)
        yield Choice(tables, partial(draft_of_dgl_layout, meta, tables[0], tables[1], reading))
    for stem, file in by_stem.items():
        layout, prefix = (OGB, "") if stem == "edge" else (TU, stem[:-1])
        arrays = {role: by_stem[prefix + name] for name, role in layout.items() if prefix + name in by_stem}
        if arrays.get("edges") is file and arrays.keys() & {"sizes", "graph"}:
            parts = [each for each in files if each.name.stem in ("train", "valid", "test")]
            parts = [each for each in parts if each.path.parent.parent == file.path.parent.parent / "split"]
            yield Choice(list(arrays.values()), partial(draft_of_array_files, arrays, parts, reading))


def _is_table(file: RawFile) -> bool:
    return file.name.suffix not in (*_WHOLE, ".yaml", ".json")


def _says(file: RawFile, words: set[str], others: set[str]) -> bool:
    found = set(names.words_of(str(file.name)))
    return bool(found & words) and not found & others


def _looks_like_nodes(table: TableFile, reading: Reading) -> bool:
    first = table.first_row
    is_headed = any(map(knows(reading, "id", "label"), first)) and first[:1] != first[1:2]
    return is_headed or _says(table.file, names.NODE_WORDS, names.EDGE_WORDS)


def _is_called_edges(table: TableFile, others: list[TableFile], reading: Reading) -> bool:
    return table.file.name.stem == "edges" or table.file.name.suffix == ".cites"


def _is_named_like_edges(table: TableFile, others: list[TableFile], reading: Reading) -> bool:
    """By its file's name, or by a header that names both ends."""
    is_headed = all(any(map(knows(reading, role), table.first_row)) for role in ("source", "target"))
    is_headed = is_headed and not _says(table.file, names.NODE_WORDS, names.EDGE_WORDS)
    return is_headed or _says(table.file, names.EDGE_WORDS, names.NODE_WORDS)


def _holds_pairs_of_ids(table: TableFile, others: list[TableFile], reading: Reading) -> bool:
    if _looks_like_nodes(table, reading):
        return False
    ends = ids_in(table, reading)
    keys = id_columns(others, set[str]().union(*ends), reading).values()
    ids = {cell for column in keys for cell in column.cells()}
    return sum(share_known(end, ids) > 0.5 for end in ends) > 1


def _repeats_pairs_of_ids(table: TableFile, others: list[TableFile], reading: Reading) -> bool:
    """A table whose first column repeats an id cannot be one of nodes."""
    repeats = any(len(set(column.cells())) < table.sheet.size for column in table.sheet.columns[:1])
    return repeats and _holds_pairs_of_ids(table, others, reading)


def _is_the_other_table(table: TableFile, others: list[TableFile], reading: Reading) -> bool:
    is_pair = [_looks_like_nodes(each, reading) for each in (table, *others)] == [False, True]
    return is_pair and len(table.first_row) > 1


# How a table of edges is told, surest first.
_SIGNS_OF_EDGES = (
    _is_called_edges,
    _is_named_like_edges,
    _repeats_pairs_of_ids,
    _holds_pairs_of_ids,
    _is_the_other_table,
)


def _pair_tables(
    sign: Callable[[TableFile, list[TableFile], Reading], bool],
    read: Callable[[RawFile], TableFile],
    nodes: list[RawFile],
    edges: list[RawFile],
    reading: Reading,
    folder: list[RawFile],
) -> Iterator[Choice]:
    """Each table of edges with its tables of nodes. `nodes` and `edges` are what the user named."""
    files = [file for file in folder if _is_table(file) or _holds_features(file, folder)]
    if len(files) > MOST_TABLES:
        files = [file for file in files if _says(file, names.NODE_WORDS | names.EDGE_WORDS, set())]
    rest = [] if nodes and edges else [read(file) for file in files if file not in nodes + edges]
    rest = [
        table for table in rest if not any(name.startswith("p(") for name in table.first_row)
    ]  # predict's
    named = list(map(read, nodes))
    found = [
        each
        for each in rest
        if not edges and sign(each, named or [t for t in rest if t is not each], reading)
    ]
    rivals = [table for table in rest if _is_named_like_edges(table, [], reading)]
    for table in list(map(read, edges)) or found:
        others = [each for each in rest if each is not table and each not in rivals]
        if chosen := named or _tables_of_nodes(
            table, others, [each for each in rivals if each is not table], reading
        ):
            files = [each.file for each in (*chosen, table)]
            yield Choice(files, partial(draft_of_tables, chosen, table, reading), is_tables=True)


def _holds_features(file: RawFile, folder: list[RawFile]) -> bool:
    """MUSAE's JSON. Its files for Twitch are called musae_DE.json and musae_DE_target.csv."""
    is_twitch = any(each.name.stem == f"{file.name.stem}_target" for each in folder)
    return file.name.suffix == ".json" and ("feat" in file.name.stem or is_twitch)


def _tables_of_nodes(
    edges: TableFile, tables: list[TableFile], rivals: list[TableFile], reading: Reading
) -> list[TableFile]:
    """Those that are keyed by the ids of the edges, and those whose names say that they should be."""

    def shared(one: TableFile, other: TableFile) -> int:
        words = (names.words_of(each.file.name.stem) for each in (one, other))
        return len(list(takewhile(bool, map(str.__eq__, *words))))

    if rivals:  # a_nodes.csv belongs with a_edges.csv
        tables = [
            each for each in tables if shared(each, edges) >= max(shared(each, rival) for rival in rivals)
        ]
        tables = [each for each in tables if shared(each, edges) == max(shared(t, edges) for t in tables)]
    certain = [
        each for each in tables if each.file.name.stem == "nodes" or each.file.name.suffix == ".content"
    ]
    if len(tables) < 2 or (certain and reading.by_old_rules):
        return [each for each in tables if each in (certain or tables) or each.file.name.suffix == ".json"]
    keyed = id_columns(tables, set[str]().union(*ids_in(edges, reading)), reading)
    most = max((table.sheet.size for table in (*keyed, *certain)), default=0)
    likely = [each for each in tables if _says(each.file, names.NODE_WORDS, names.EDGE_WORDS)]
    likely = [each for each in likely if each.fault or 2 * each.sheet.size > most]  # not a list of classes
    chosen = [each for each in tables if each in keyed or each in certain + likely]
    chosen = chosen or [each for each in tables if _looks_like_nodes(each, reading)]
    return sorted(chosen, key=lambda table: table.file.name.suffix == ".json")
