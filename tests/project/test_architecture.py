"""Imports point one way: sources, graph, seed results, store, reports."""

import ast
import graphlib
import subprocess
import sys

import pytest

from tests.helpers import ROOT

# A module may import from its own entry and from the ones before it.
ORDER = [
    *("errors", "home", "files", "exits", "randomness", "source", "tables", "user_code"),
    *("references", "drawing", "rules", "settings"),
    *("data", "readers", "backends", "models", "training", "baselines", "config", "user_models", "families"),
    *("project", "store", "analysis", "launch", "tracking", "runs"),
    *("report", "comparison", "insight", "pipeline"),
    *("api", "cli", "__init__", "__main__"),
]


def imports():
    """(the importing file under gat/, the imported name), lazy imports included."""
    for path in (ROOT / "gat").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(ROOT / "gat"), prefix + alias.name) for alias in node.names)


def test_imports_point_one_way():
    inner = [(path, name) for path, name in imports() if name.startswith("gat.")]
    assert len(inner) > 100
    backwards = [
        f"{path} imports {name}"
        for path, name in inner
        if ORDER.index(name.split(".")[1]) > ORDER.index(path.parts[0].removesuffix(".py"))
    ]
    assert not backwards


def test_no_modules_import_each_other_in_a_circle():
    def module(path):
        return ".".join(("gat", *path.with_suffix("").parts)).removesuffix(".__init__")

    found = list(imports())
    needs = {module(path): set() for path, _ in found}
    for path, name in found:
        target = name if name in needs else name.rpartition(".")[0]
        if target in needs and target != module(path):
            needs[module(path)].add(target)
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > 100


@pytest.mark.parametrize(
    ("library", "place"),
    [
        ("mlflow", "tracking/"),
        ("submitit", "launch/slurm.py"),
        ("dgl", "backends/message_passing.py"),
        ("numba", "backends/fused/"),
    ],
)
def test_a_library_has_one_home(library, place):
    users = {path.as_posix() for path, name in imports() if name.split(".")[0] == library}
    assert users
    assert all(user.startswith(place) for user in users), users


def test_reports_need_no_torch():
    code = "import sys; sys.modules['torch'] = None; from gat.cli import main; main(['report'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "not run" in done.stdout, done.stderr


def test_rows_of_boosted_trees_are_reported_without_lightgbm():
    """It cannot load on a machine without OpenMP, and every stage builds the report."""
    code = (
        "import sys; sys.modules['lightgbm'] = sys.modules['torch'] = None; from pathlib import Path; "
        "from gat.report.comparisons import tuned_models; from gat.report.searches import read_searches; "
        "tuned = tuned_models(read_searches(Path(sys.argv[1])), 0.01); "
        "print(*(each.sample.model for each in tuned if each.sample.fitted_once))"
    )
    rows = ROOT / "reports/comparisons/minesweeper"
    done = subprocess.run([sys.executable, "-c", code, rows], capture_output=True, text=True)
    assert done.stdout.split() == ["nearest", "label-propagation"], done.stderr
