"""Which code trained a seed.

A short replay can show that code has changed, but never that it has not. So a seed is reused only by the code
that trained it, or if both versions are in checked.txt.
"""

import ast
import fnmatch
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gat.models import MODEL_NAMES, Model, model_named
from gat.source import parse_source

CHECKED_PATH = Path(__file__).with_name("checked.txt")
_ROOT = Path(__file__).parents[2]
# Training imports these modules, but they compute nothing of a result. gat.models only lists the models.
_BYSTANDERS = (
    *("gat", "gat.errors", "gat.files", "gat.rules", "gat.models", "gat.families", "gat.store.*"),
    *("gat.data.invariants", "gat.data.prepared", "gat.launch.provenance", "gat.launch.task", "gat.config.*"),
)
# The modules that run on one backend only. "triton" is the torch backend on a GPU.
_BACKEND_MODULES = {
    "numba": ("gat.backends.fused*", "gat.training.fused"),
    "dgl": ("gat.backends.message_passing",),
    "triton": ("gat.backends.gpu*", "gat.training.self_check"),
}

REPLAY_EPOCHS = 20
REPLAY_SECONDS = 10
# Curves are stored to six decimals. Backends and machines round differently, which stays far below the
# second figure in the first epochs: tests/runs/test_code_changes.py measures it.
SAME_BITS, ROUNDING = 1.5e-6, 2e-4

Curves = Mapping[str, Sequence[float]]


class TrainingCode(NamedTuple):
    """The part of gat-bench that one model runs on one backend."""

    modules: tuple[str, ...]  # the model's, the one with its defaults, and the one that fits it
    backend: str

    @classmethod
    def of(cls, model: Model, backend: str, device: str) -> "TrainingCode":
        fitter = "gat.launch.networks" if model.is_network else "gat.launch.baselines"
        modules = model.module, type(model).__module__, fitter
        return cls(modules, "triton" if (backend, device) == ("torch", "cuda") else backend)

    @property
    def label(self) -> str:
        return f"{self.modules[0].removeprefix('gat.')}/{self.backend}"

    def files(self) -> list[Path]:
        others = (each for name, only in _BACKEND_MODULES.items() if name != self.backend for each in only)
        return _imported_files(_ROOT, self.modules, (*_BYSTANDERS, *others))

    def hash(self) -> str:
        return code_hash(self.files())

    def checked(self) -> list[str]:
        return checked_by_label().get(self.label, [])


def all_training_code() -> list[TrainingCode]:
    models = [
        *map(model_named, MODEL_NAMES),
        *(model_named("a:user", kind) for kind in ("model", "classifier")),
    ]
    ways = (
        (model, backend, device)
        for model in models
        for backend in model.backends
        for device in ("cpu", "cuda")
    )
    return list(dict.fromkeys(TrainingCode.of(*each) for each in ways))


def code_hash(files: Sequence[Path] = ()) -> str:
    """A hash of these Python files' code. By default, of all the code that trains any model."""
    files = files or sorted({file for code in all_training_code() for file in code.files()})
    return hashlib.sha256(b"".join(parse_source(file.read_bytes()).digest for file in files)).hexdigest()[:12]


@functools.cache
def _imported_files(root: Path, modules: tuple[str, ...], skipped: tuple[str, ...]) -> list[Path]:
    """The files of these modules and of all that they import from gat, lazily too."""
    pending, seen, files = list(modules), set[str](), []
    is_skipped = re.compile("|".join(map(fnmatch.translate, skipped))).match
    while pending:
        if (name := pending.pop()) in seen or not name.startswith("gat.") or is_skipped(name):
            continue
        seen.add(name)
        path = root.joinpath(*name.split("."))
        for file in filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")):
            files.append(file)
            for node in parse_source(file.read_bytes()).imports:
                package = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                pending += [*package, *(".".join([*package, alias.name]) for alias in node.names)]
    return sorted(files)


@functools.cache
def checked_by_label() -> dict[str, list[str]]:
    lines = (line.split("#")[0].split() for line in CHECKED_PATH.read_text().splitlines())
    return {words[0]: words[1:] for words in lines if words}


@functools.cache
def checked_versions() -> frozenset[str]:
    return frozenset(word for label, hashes in checked_by_label().items() for word in hashes or [label])


def epochs_to_replay(epochs: int, seconds: float) -> int:
    """Of a seed that took `seconds` for `epochs`."""
    return max(1, min(epochs, REPLAY_EPOCHS, int(REPLAY_SECONDS * epochs / max(seconds, 1e-9))))


def begins_with(stored: Curves, replayed: Curves, tolerance: float) -> bool:
    """Whether the losses of `stored` start as those of `replayed` do."""
    if not replayed or len(replayed["val_loss"]) > len(stored["val_loss"]):
        return False
    return all(
        np.allclose(stored[name][: len(replayed[name])], replayed[name], rtol=tolerance, atol=tolerance)
        for name in ("train_loss", "val_loss")
    )
