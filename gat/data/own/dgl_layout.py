"""DGL's CSV layout: a meta.yaml that names a table of nodes and a table of edges."""

from dataclasses import replace

from gat.data.own import limits
from gat.data.own.archives import RawFile
from gat.data.own.draft import Draft
from gat.data.own.joins import draft_of_tables
from gat.data.own.table_files import read_table
from gat.data.reading import Reading
from gat.errors import InputError
from gat.tables import decode

_FIELDS = {"id": "node_id", "graph": "graph_id", "source": "src_id", "target": "dst_id"}


def read_dgl_meta(file: RawFile) -> dict[str, str] | None:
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
        entries["separator"] = meta.get("separator")
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{file.path} is not valid YAML ({' '.join(str(error).split())[:200]}).") from None
    except (KeyError, TypeError, ValueError):
        cause = "must have one node_data and one edge_data, each with a file_name"
        raise InputError(f"{file.path} {cause}: a graph has one node type and one edge type.") from None
    return {key: value for key, value in entries.items() if isinstance(value, str)}


def draft_of_dgl_layout(meta: dict[str, str], nodes: RawFile, edges: RawFile, reading: Reading) -> Draft:
    separator = "" if reading.by_old_rules else meta.get("separator", "").replace("\\t", "\t")
    if len(separator) > 1 or separator in ('"', "\n", "\r"):
        raise InputError(f"{nodes.path.parent}: the separator in meta.yaml, {separator!r}, must be one sign.")
    fields = {role: meta.get(f"{name}_field", name) for role, name in _FIELDS.items()}
    named = replace(reading, columns={**fields, **reading.columns})
    draft = draft_of_tables([read_table(nodes, named, separator)], read_table(edges, named, separator), named)
    present = {column.name for sheet in (draft.nodes, draft.edges) for column in sheet.columns}
    present -= {*reading.ignore, *reading.features, *map(str, reading.columns.values())}
    fields = {role: name for role, name in fields.items() if name in present}
    draft.reading, draft.minus_one_is_unlabelled = (
        replace(reading, columns={**fields, **reading.columns}),
        True,
    )
    for sheet in (draft.nodes, draft.edges):
        if separator == ";" or sheet.decimal_mark == ".":  # else a spreadsheet has saved it again
            sheet.decimal_mark = None
    return draft
