"""The files of code that a script can run, read off its import statements."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_REGISTRY = _PACKAGE / "data" / "public" / "__init__.py"  # imports its neighbours by name


def code_run_by(script: Path) -> list[Path]:
    """The script, its package, and the modules of gat that they import, lazily too."""
    found, pending = set[Path](), [script, script.with_name("__init__.py")]
    while pending:
        if (file := pending.pop()) not in found and file.exists():
            found.add(file)
            pending += _imported_files(file)
    return sorted(found, key=lambda file: (file.is_relative_to(_PACKAGE), file))


@functools.cache
def _imported_files(file: Path) -> list[Path]:
    files = list(file.parent.glob("*.py")) if file == _REGISTRY else []
    for package, *parts in (name.split(".") for name in _imported_names(ast.parse(file.read_bytes()))):
        for path in (
            _PACKAGE.joinpath(*parts[:depth]) for depth in range(len(parts) + 1) if package == "gat"
        ):
            files += [path / "__init__.py", path.with_suffix(".py")]
    return files


def _imported_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from (prefix + alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported_names(child)
