"""From a data set's name or path to a `Graph`."""

import logging
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gat.data.graph import Graph
from gat.data.public import DATASET_NAMES, dataset_named, is_reserved, public_dataset
from gat.data.reading import Reading
from gat.errors import unknown_name
from gat.files import DamagedFileError, WriteError
from gat.home import home_folder

log = logging.getLogger(__name__)


def load_graph(dataset: str | Path, reading: Reading | None = None, *, for_training: bool = True) -> Graph:
    """Load a built-in data set, a prepared .npz file or a user's own files."""
    path, named = Path(dataset).expanduser(), isinstance(dataset, str) and dataset in DATASET_NAMES
    if named and (is_reserved(path.name) or not path.exists()):
        _warn_if_unused(reading, f"the built-in {dataset}")
        return load_public(path.name)
    if not path.exists():
        raise unknown_name("data set or path", str(dataset), DATASET_NAMES)
    if named:
        log.warning("Reading ./%s. For the built-in data set of that name, rename it or run elsewhere.", path)
    if path.suffix == ".npz" and not _is_in_another_layout(path):
        _warn_if_unused(reading, f"the prepared file {path}")
        return Graph.open(path, for_training=for_training)
    from gat.data.own import read_own_graph

    graph = read_own_graph(path, reading, for_training=for_training)
    if is_reserved(graph.name):  # the name selects the paper's settings and numbers
        graph = replace(graph, name=f"own-{graph.name}")
    for note in graph.notes:
        log.info(note)
    return graph


def load_public(name: str) -> Graph:
    """A built-in data set, whatever the working directory holds."""
    path = home_folder() / "data" / "prepared" / f"{name}.npz"
    if path.exists():
        try:
            graph = Graph.open(path)
        except DamagedFileError as error:
            log.warning("%s Preparing it again.", error)
        else:
            if graph.name == name and public_dataset(name, graph.fingerprint):
                return graph
            if not is_reserved(name):  # DVC prepares a user's graph of this name here, so leave it be
                return _prepare(name)
            log.warning("%s holds %s. Preparing it again.", path, graph.name)
    graph = _prepare(name)
    with suppress(WriteError):  # the file only saves time
        graph.save(path)
    return graph


def _prepare(name: str) -> Graph:
    from gat.data.download import download

    return dataset_named(name).read(download(name))


def _is_in_another_layout(path: Path) -> bool:
    """Whether an .npz holds nothing but arrays. A prepared file also has a header."""
    with (
        suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile),
        zipfile.ZipFile(path) as archive,
    ):
        return all(name.endswith(".npy") for name in archive.namelist())
    return False


def _warn_if_unused(reading: Reading | None, what: str) -> None:
    if reading and (reading.columns or reading.ignore or reading.directed):
        log.warning("--column, --ignore and --directed are for your own files, and do not change %s.", what)
