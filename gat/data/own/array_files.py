"""The layouts of OGB and TUDataset, which keep each array in a file of its own, without ids."""

import io
from collections.abc import Mapping

import numpy as np

from gat.data.graph import SPLITS
from gat.data.own import limits
from gat.data.own.archives import RawFile
from gat.data.own.draft import Draft
from gat.data.own.objects import draft_of_arrays
from gat.data.reading import Reading
from gat.errors import InputError
from gat.tables import decode

# What each file holds, by its name in OGB's raw/ and by what follows the data set's name in TUDataset.
OGB = {
    "edge": "edges",
    "num-node-list": "sizes",
    "node-feat": "x",
    "node-label": "y",
    "edge-feat": "edge_attr",
}
TU = {"a": "edges", "graph_indicator": "graph", "node_attributes": "x", "node_labels": "y"}
TU |= {"edge_attributes": "edge_attr"}


def draft_of_array_files(files: Mapping[str, RawFile], splits: list[RawFile], reading: Reading) -> Draft:
    """`files` go by the values of `OGB` or `TU`. Each of `splits` lists the nodes of one part."""
    arrays = {name: _read_array(file) for name, file in files.items()}
    source, ends, is_tu = str(files["edges"].path.parent), arrays.pop("edges").T, "graph" in arrays
    sizes = [len(arrays["graph"])] if is_tu else arrays.pop("sizes").ravel().tolist()
    if len(sizes) != 1 or sizes[0] % 1 != 0:
        raise InputError(
            f"{files['sizes'].path} must hold one count of nodes: only OGB's node tasks are read."
        )
    limits.check_count(source, size := int(sizes[0]), "nodes", limits.LINES)
    for file in splits:
        listed, part = _read_array(file).ravel(), next(each for each in SPLITS if each in file.name.stem)
        if not np.isin(listed, np.arange(size)).all():
            raise InputError(f"{file.path} names a node outside 0 to {size - 1:,}.")
        number = sorted({each.path.parent for each in splits}).index(file.path.parent)
        arrays[f"{part}_mask_{number}"] = np.isin(np.arange(size), listed)
    of_edges = {"edge_attr": arrays.pop("edge_attr")} if "edge_attr" in arrays else {}
    draft = draft_of_arrays(source, size, arrays, ends - is_tu, of_edges, reading)
    if is_tu:
        draft.ids = tuple(map(str, range(1, size + 1)))
        next(column for column in draft.nodes.columns if column.name == "graph").role = "graph"
        draft.notes.append("The classes are those of the nodes. Whole graphs are never classified.")
    return draft


def _read_array(file: RawFile) -> np.ndarray:
    import pandas as pd

    text = decode(str(file.path), file.read())
    limits.check_count(str(file.path), text.count("\n"), "lines", limits.LINES)
    try:  # an empty line is a missing value, and to skip it would shift the rows below
        table = pd.read_csv(io.StringIO(text.strip()), header=None, dtype=float, skip_blank_lines=False)
    except ValueError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{file.path} must hold only numbers, with commas between them ({cause}).") from None
    return table.to_numpy()
