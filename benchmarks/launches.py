"""Count an epoch's torch operations on a CPU. On a GPU, a lone seed's time goes into launching them."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.contender import epoch_of
from benchmarks.epochs import Table
from gat.data.load import load_graph


class _Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations: list[Any] = []

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operations.append(function)
        return function(*args, **(kwargs or {}))


def count_operations(run_epoch: Callable[[], None], epochs: int = 20) -> tuple[float, float]:
    """For an epoch after the first: the operations that compute, and the views, which launch nothing."""
    run_epoch()
    with _Counter() as counter:
        for _ in range(epochs):
            run_epoch()
    views = sum(function.is_view for function in counter.operations)
    return (len(counter.operations) - views) / epochs, views / epochs


def launches() -> Iterator[Table]:
    cora, rows = load_graph("cora"), []
    for name in ["torch", *(["stock PyG"] if find_spec("torch_geometric") else [])]:
        computing, views = count_operations(epoch_of(name, "gat", cora, torch.device("cpu"), {}))
        rows.append({"GAT on Cora": name, "Operations an epoch": f"{computing:.0f}", "Views": f"{views:.0f}"})
    yield "Operations", rows
