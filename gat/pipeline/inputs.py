"""One file for each stage, with all that it depends on: settings, users' graphs and classes, and code.

DVC can watch only fixed paths and keys that exist. It cannot follow an import, a list of data sets, or an
optional key such as `max_seeds`. So these files are always written, and a stage reruns if its file changes.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gat.config.entries import Entry
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.data.public import DATASET_NAMES
from gat.errors import InputError
from gat.families import family_of
from gat.files import write_text
from gat.store.code import code_hash

CROSSCHECKED = ("cora", "citeseer", "pubmed")
_PACKAGE = Path(__file__).parents[1]
# The files of gat/ that can change a stage's output, besides the code that trains.
_DATA_CODE = ("data/**/*.py", "readers/*.py", "config/*.py", "pipeline/*.py", "files.py")
_ROWS_CODE = (*_DATA_CODE, "runs/*.py", "store/*.*", "analysis/*.py", "training/classes.py", "families.py")


def write_inputs(params: Params, folder: Path) -> None:
    """Write STAGE.json, or STAGE-NAME.json where a stage runs once for each entry of a section."""
    code = dict.fromkeys(("download", "preprocess"), _hash(*_DATA_CODE))
    code |= dict.fromkeys(("train", "sweep", "crosscheck", "own"), code_hash() + _hash(*_ROWS_CODE))
    code |= dict.fromkeys(("report", "compare", "explain"), _hash("**/*.py", "*/web_page.*", "store/*.txt"))
    for stage, name, describe in _stages(params):
        content = json.dumps({"code": code[stage], "inputs": _or_error(describe)})
        write_text(folder / (f"{stage}-{name}.json" if name else f"{stage}.json"), content + "\n")


def entry_names(params: Params, section: str) -> list[str]:
    """The names in a section of params.yaml, with those of the entries that could not be read."""
    faulty = (place.split(".", 1)[1] for place in params.faults if place.startswith(f"{section}."))
    return [*getattr(params, section), *faulty]


def _hash(*patterns: str) -> str:
    files = sorted(file for pattern in patterns for file in _PACKAGE.glob(pattern))
    wanted = (file for file in files if "/." not in f"/{file.relative_to(_PACKAGE)}")  # editors' files
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, wanted))).hexdigest()[:12]


def _stages(params: Params) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    load = graph_loader(params)

    def run(dataset: str, model: str, recipe: Any) -> list[Any]:
        # A public graph follows from its checksums and the code, so it need not be downloaded for this.
        graph = "" if dataset in DATASET_NAMES else load(dataset).fingerprint
        source = family_of(model).source_hash(model)
        return [params.presets(dataset, model, recipe), graph, source, params.backend]

    def runs(entry: Entry) -> list[Any]:
        cells = replace(entry, splits=0).cells()
        asked = dict.fromkeys((cell.dataset, cell.model, cell.changes.get("recipe")) for cell in cells)
        starts = [_or_error(functools.partial(run, *each)) for each in asked]
        return [asdict(replace(entry, title="")), *starts]

    def search(name: str) -> list[Any]:
        asked = params.comparison(name)
        recipe = asked.changes.get("recipe")
        starts = [run(dataset, model, recipe) for dataset in asked.datasets for model in asked.models]
        return [params.comparisons[name], params.max_seeds, params.tie_margin, *starts]

    def read_options(name: str) -> Any:
        params.check(f"datasets.{name}")
        return [asdict(params.readings[name]), load(name).fingerprint if name in params.paths else ""]

    yield "download", "", lambda: None
    yield "report", "", lambda: [params.paper, params.margin, params.tie_margin]
    yield "explain", "", lambda: run("cora", "gat", None)
    yield "own", "", lambda: list(map(runs, params.experiments.values()))
    for_each: list[tuple[str, Any, Callable[[str], Any]]] = [
        ("preprocess", entry_names(params, "datasets"), read_options),
        ("train", entry_names(params, "experiments"), lambda name: runs(params.request(name))),
        ("sweep", entry_names(params, "studies"), lambda name: runs(params.study(name))),
        ("compare", entry_names(params, "comparisons"), search),
        ("crosscheck", CROSSCHECKED, lambda name: runs(params.crosscheck(name))),
    ]
    for stage, entries, describe in for_each:
        yield from ((stage, name, functools.partial(describe, name)) for name in entries)


def _or_error(describe: Callable[[], Any]) -> Any:
    """The description, or its error, which then stops only the stage that uses the entry."""
    try:
        return describe()
    except InputError as error:
        return {"fault": str(error)}
