"""Replay an epoch as a CUDA graph: its hundreds of short kernels are recorded once, and launched as one.

A replay runs no Python, so all that differs between epochs must be in tensors that change in place: the
weights, Adam's moments and step, and the epoch's number, from which the dropout masks follow.
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_EPOCHS = 2  # these compile kernels and copy the graph to the device, which a capture does not allow


class ReplayedEpoch:
    def __init__(self, device: torch.device) -> None:
        self.number = torch.zeros((), dtype=torch.int32, device=device)
        self.epochs_run = 0
        self.replay: Callable[[], Tensor] | None = None
        self.failure: RuntimeError | None = None

    def run(self, work: Callable[[Tensor], Tensor], epoch: int) -> Tensor:
        """`work(epoch)`. The next call may overwrite the result."""
        self.number.fill_(epoch)
        self.epochs_run += 1
        if self.epochs_run > WARM_UP_EPOCHS and not (self.replay or self.failure):
            try:
                self.replay = capture(lambda: work(self.number))
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:  # a capture runs no kernel, so the weights are as they were
                self.failure = error
        return self.replay() if self.replay else work(self.number)

    def release(self) -> None:
        """Give back the memory that the captured graph holds."""
        self.replay = None


def capture(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Record the kernels of `work` without running them, on the stream that `choose_stream` set."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def choose_stream(device: torch.device, *, for_capture: bool) -> None:
    """CUDA cannot capture its default stream, which DGL needs. All work moves, as a stream costs memory."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        torch.cuda.set_stream(_own_stream(device) if for_capture else torch.cuda.default_stream(device))


_own_stream = functools.cache(torch.cuda.Stream)


def in_one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]
