"""A hash of a user's layer, which tells its versions apart in the store."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")] + [
    Path(__file__).parents[1]
]


def layer_source_hash(model: str) -> str:
    """Covers the modules that name and define the class, and the user's own modules that they import."""
    from gat.models.own_import import import_class

    roots = {import_class(model).__module__, model.partition(":")[0]}
    sources: dict[str, bytes] = {}
    pending = list(roots)
    while pending:
        name = pending.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in sources or not file or not file.endswith(".py"):
            continue
        is_library = _is_library(Path(file))
        if name in roots or not is_library:
            sources[name] = Path(file).read_bytes()
        if not is_library:
            pending += _imported_names(sources[name], sys.modules[name].__package__)
    return hashlib.sha256(b"\0".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


def _is_library(file: Path) -> bool:
    # An environment may also see the system's packages, or those of `pip install --user`.
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or any(file.is_relative_to(folder) for folder in _LIBRARIES)


def _imported_names(source: bytes, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a module may try a relative import, and fall back to another
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
