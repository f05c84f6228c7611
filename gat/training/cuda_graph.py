"""Replay the work on a batch as a CUDA graph: its hundreds of kernels are recorded once, and launched as one.

A replay runs no Python, so all that differs between epochs must be in tensors that change in place: the
weights, Adam's moments and step, and the epoch's number, from which the dropout masks follow.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from gat.training.batches import Batch

# A batch's first use compiles kernels and copies it to the device, which a capture does not allow. The
# second shows that it comes back.
PLAIN_USES = 2


class Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    result: Tensor  # which each replay overwrites


class Replays:
    """One graph for each batch, for as long as that batch is kept."""

    def __init__(self, device: torch.device) -> None:
        self.epoch = torch.zeros((), dtype=torch.int32, device=device)
        self.uses = WeakKeyDictionary[Batch, int]()
        self.captured = WeakKeyDictionary[Batch, Captured]()
        self.failure: RuntimeError | None = None

    def run(self, work: Callable[[Batch, Tensor], Tensor], batch: Batch, epoch: int) -> Tensor:
        """`work(batch, epoch)`. A batch must always come with the same work."""
        self.epoch.fill_(epoch)
        self.uses[batch] = self.uses.get(batch, 0) + 1
        if self.uses[batch] > PLAIN_USES and batch not in self.captured and not self.failure:
            try:
                beside = next(self.captured.values(), None)
                self.captured[batch] = capture(lambda: work(batch, self.epoch), beside)
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:  # a capture runs no kernel, so the weights are as they were
                self.failure = error
        if batch not in self.captured:
            return work(batch, self.epoch)
        self.captured[batch].graph.replay()
        return self.captured[batch].result.clone()  # another batch's graph may use the same memory

    def release(self) -> None:
        """Give back the memory that the graphs hold."""
        self.captured.clear()


def capture(work: Callable[[], Tensor], beside: Captured | None) -> Captured:
    """Record the kernels of `work` without running them, on the stream that `choose_stream` set.

    Graphs run one at a time, so it shares its memory with the one `beside` it.
    """
    if beside is None:  # they cannot use the memory that the plain uses have freed
        torch.cuda.empty_cache()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(beside.graph.pool() if beside else None)
    try:
        return Captured(graph, work())
    finally:
        graph.capture_end()


def choose_stream(device: torch.device, *, for_capture: bool) -> None:
    """CUDA cannot capture its default stream, which DGL needs. All work moves, as a stream costs memory."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        torch.cuda.set_stream(_own_stream(device) if for_capture else torch.cuda.default_stream(device))


_own_stream = functools.cache(torch.cuda.Stream)


def in_one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]
