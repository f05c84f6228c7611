"""From a data set's name or path to a `Graph`."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gat.data.graph import Graph
from gat.data.sources import SOURCES
from gat.errors import unknown_name
from gat.files import DamagedFileError, WriteError
from gat.home import home_folder

log = logging.getLogger(__name__)


def load_graph(dataset: str | Path, *, for_training: bool = True) -> Graph:
    """Load a built-in data set, a prepared .npz file or a user's own files."""
    if isinstance(dataset, str) and dataset in SOURCES:
        return _load_built_in(dataset)
    path = Path(dataset).expanduser()
    if not path.exists():
        raise unknown_name("data set or path", str(dataset), SOURCES)
    if path.suffix == ".npz":
        return Graph.open(path)
    from gat.data.own import read_own_graph

    graph = read_own_graph(path, for_training=for_training)
    if graph.name in SOURCES:  # the name selects the paper's settings and numbers
        graph = replace(graph, name=f"own-{graph.name}")
    for note in graph.notes:
        log.info(note)
    return graph


def read_built_in(name: str, folder: Path) -> Graph:
    """Preprocess the raw files in `folder`."""
    from gat.data import karate, planetoid, ppi

    if name == "karate":
        return karate.read_karate()
    return ppi.read_ppi(folder) if name == "ppi" else planetoid.read_planetoid(name, folder)


def _load_built_in(name: str) -> Graph:
    path = home_folder() / "data" / "prepared" / f"{name}.npz"
    if path.exists():
        try:
            return Graph.open(path)
        except DamagedFileError as error:
            log.warning("%s Preparing it again.", error)
    from gat.data.download import download

    graph = read_built_in(name, download(name))
    with suppress(WriteError):  # the file only saves time
        graph.save(path)
    return graph
