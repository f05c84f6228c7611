"""Files that hold a whole graph: GraphML, GEXF, and the .npz layouts of Shchur and of Platonov."""

import io
import math
import warnings
from collections import UserDict
from dataclasses import replace

import numpy as np

from gat.data.graph import SPLITS
from gat.data.npz_layouts import read_layout
from gat.data.own.archives import RawFile, members_of
from gat.data.own.draft import Draft
from gat.data.own.objects import draft_of_arrays, draft_of_networkx
from gat.data.reading import Reading
from gat.errors import InputError


def draft_of_xml(file: RawFile, reading: Reading) -> Draft:
    import networkx as nx
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    data = file.read()
    try:
        # Entities are declared before the first element, and networkx would expand them.
        _, root = next(iterparse(io.BytesIO(data), events=["start"]))
        with warnings.catch_warnings(action="ignore"):
            graph = (nx.read_gexf if root.tag.endswith("gexf") else nx.read_graphml)(io.BytesIO(data))
    except DefusedXmlException:
        raise InputError(
            f"{file.path} declares XML entities, which are never expanded. Remove them."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # networkx lets through whatever a wrong value happens to cause
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{file.path} is not readable GraphML or GEXF ({cause}).") from None
    if root.tag.endswith("gexf"):
        for _, _, attributes in graph.edges(data=True):
            attributes.pop("id", None)  # GEXF numbers every edge
    return draft_of_networkx(graph, str(file.path), reading)


class _Arrays(UserDict):
    """The members of an .npz. Asking for a pickled or damaged one raises a `ValueError`."""

    def __getitem__(self, name: str) -> np.ndarray:
        member, layout = self.data[name], np.lib.format
        data = io.BytesIO(member.read())
        try:
            is_first = layout.read_magic(data) == (1, 0)
            shape, _, _ = (layout.read_array_header_1_0 if is_first else layout.read_array_header_2_0)(data)
        except Exception as error:  # the header is parsed as Python, which fails in many ways
            raise ValueError("not an array") from error
        if math.prod(max(length, 1) for length in shape) > member.size:
            raise ValueError("the array is larger than its file")
        data.seek(0)
        return layout.read_array(data, allow_pickle=False)


def draft_of_npz(file: RawFile, reading: Reading) -> Draft:
    members = members_of(file, lambda name: name.suffix == ".npy")
    try:
        parts = read_layout(_Arrays({member.path.stem: member for member in members}))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None
    values = {"features": parts.features, "labels": parts.labels}
    if parts.split is not None:
        values |= {f"{name}_masks": (parts.split == code).T for name, code in SPLITS.items()}
    values = {name: value for name, value in values.items() if value is not None}
    weights = ["weights"] * parts.weighted
    draft = draft_of_arrays(str(file.path), parts.num_nodes, values, parts.edges, weights, reading)
    return replace(draft, ids=parts.node_ids, class_names=parts.class_names)
