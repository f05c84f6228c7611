"""From a data set's name or path to a `Graph`."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gat.data.graph import Graph
from gat.data.public import DATASET_NAMES, dataset_named
from gat.data.reading import Reading
from gat.errors import unknown_name
from gat.files import DamagedFileError, WriteError
from gat.home import home_folder

log = logging.getLogger(__name__)


def load_graph(dataset: str | Path, reading: Reading | None = None, *, for_training: bool = True) -> Graph:
    """Load a built-in data set, a prepared .npz file or a user's own files."""
    if isinstance(dataset, str) and dataset in DATASET_NAMES:
        return _load_built_in(dataset)
    path = Path(dataset).expanduser()
    if not path.exists():
        raise unknown_name("data set or path", str(dataset), DATASET_NAMES)
    if path.suffix == ".npz":
        return Graph.open(path)
    from gat.data.own import read_own_graph

    graph = read_own_graph(path, reading, for_training=for_training)
    if graph.name in DATASET_NAMES:  # the name selects the paper's settings and numbers
        graph = replace(graph, name=f"own-{graph.name}")
    for note in graph.notes:
        log.info(note)
    return graph


def _load_built_in(name: str) -> Graph:
    path = home_folder() / "data" / "prepared" / f"{name}.npz"
    if path.exists():
        try:
            return Graph.open(path)
        except DamagedFileError as error:
            log.warning("%s Preparing it again.", error)
    from gat.data.download import download

    graph = dataset_named(name).read(download(name))
    with suppress(WriteError):  # the file only saves time
        graph.save(path)
    return graph
