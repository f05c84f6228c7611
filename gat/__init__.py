"""Reproduce "Graph Attention Networks" (Veličković et al., ICLR 2018).

The names below are the public interface; docs/python.md shows them at work. Submodules may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gat.api import Results, compare, explain, load, predict, run, train
    from gat.data.graph import Graph
    from gat.errors import GatBenchError, InputError
    from gat.models.standalone import GATLayer

__all__ = [
    "GATLayer",
    "GatBenchError",
    "Graph",
    "InputError",
    "Results",
    "compare",
    "explain",
    "load",
    "predict",
    "run",
    "train",
]

_HOMES = {
    "GATLayer": "models.standalone",
    "GatBenchError": "errors",
    "Graph": "data.graph",
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `gat-bench --help` loads neither torch nor NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'gat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gat.{_HOMES.get(name, 'api')}"), name)
