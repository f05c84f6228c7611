"""The local launcher: worker processes that take tasks from a pipe.

A pool from the standard library would give up all tasks when one worker dies, outlive a killed parent,
and import the user's script again in each worker.
"""

import gc
import os
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait

from gat.data.graph import Graph
from gat.errors import GatBenchError
from gat.launch.gpus import count_gpus
from gat.launch.resources import worker_environment
from gat.launch.task import Event, Finished, Task, fallback_note, unwritten_checkpoint

STOP_SECONDS = 20  # for a worker to write its last checkpoint


class _Process:
    def __init__(self, number: int, threads: int) -> None:
        self.number, self.threads, self.fingerprint = number, threads, ""
        self.unfinished: set[int] = set()
        self.connection, theirs = Pipe()
        # Ctrl-C is for the parent alone, which then stops the workers. A child inherits the blocked signal.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | worker_environment(threads),
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a user's layer prints must not end up in --json's output
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def can_take(self, task: Task, workers: int) -> bool:
        return self.number < workers and self.threads == task.threads and self.process.poll() is None

    def give(self, task: Task, graph: Graph) -> None:
        device = f"cuda:{self.number % max(count_gpus(), 1)}" if task.identity.device == "cuda" else "cpu"
        self.task, self.unfinished = task, set(task.seeds)
        with suppress(OSError):  # a dead worker is noticed when its pipe is read
            self.connection.send((task, device, None if graph.fingerprint == self.fingerprint else graph))
        self.fingerprint = graph.fingerprint

    def stop(self) -> None:
        self.connection.close()  # which tells the worker to end
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        self.process.kill()  # safe at any moment: all that a worker writes is atomic
        self.process.wait()


_pool = ContextVar[list[_Process]]("pool")


@contextmanager
def reusing_workers() -> Iterator[None]:
    """Let the launches in this context share their workers, since each takes seconds to start."""
    token = _pool.set(_pool.get([]))
    try:
        yield
    finally:
        if token.old_value is token.MISSING:
            _stop(_pool.get())
        _pool.reset(token)


def idle_workers() -> list[int]:
    """Return the process ids of the workers that the next launch will reuse or stop."""
    return [each.process.pid for each in _pool.get([]) if each.process.poll() is None]


def _stop(workers: list[_Process]) -> None:
    for worker in workers:  # so that they all write their checkpoints at once
        worker.connection.close()
    while workers:
        workers.pop().stop()


@reusing_workers()
def launch(
    tasks: Sequence[Task], graphs: Mapping[str, Graph], workers: int, on_event: Callable[[Event], None]
) -> None:
    """Run all tasks. `graphs` are by fingerprint."""
    pending, pool = deque(tasks), _pool.get()
    try:
        if tasks and not all(each.can_take(tasks[0], workers) for each in pool):
            _stop(pool)
        for number in sorted({*range(min(workers, len(tasks)))} - {each.number for each in pool}):
            pool.append(_Process(number, tasks[0].threads))
        while True:
            for worker in pool:
                if pending and not worker.unfinished:
                    worker.give(pending[0], graphs[pending.popleft().identity.fingerprint])
            busy = {worker.connection: worker for worker in pool if worker.unfinished}
            if not busy:
                return
            for worker in (busy[connection] for connection in wait(list(busy))):  # type: ignore[index]
                if crash := _relay(worker, on_event):
                    worker.stop()
                    pool.remove(worker)
                    if worker.task.fast_path:  # after a bad memory access, only a new process can use CUDA
                        on_event(fallback_note(crash))
                        pending.appendleft(worker.task.only(worker.unfinished))
                        pending = deque(replace(task, fast_path=False) for task in pending)
                    else:
                        for seed in sorted(worker.unfinished):
                            on_event(worker.task.failed(seed, crash))
                    if pending:
                        pool.append(_Process(worker.number, tasks[0].threads))
    except BaseException:
        _stop(pool)
        raise


def _relay(worker: _Process, on_event: Callable[[Event], None]) -> str:
    """Pass on one message. If the worker has crashed, return why."""
    try:
        message = worker.connection.recv()
    except (EOFError, OSError):
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(5)
        code = worker.process.returncode or -signal.SIGKILL
        message = f"the worker died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"
    if isinstance(message, GatBenchError):
        raise message
    if isinstance(message, str):
        return message
    if isinstance(message, Finished):
        worker.unfinished.remove(message.record.result.seed)
    on_event(message)
    return ""


def _serve(connection: Connection) -> None:
    gc.set_threshold(20_000)  # by default, collections take a fifth of the time to import torch
    inbox: queue.SimpleQueue[tuple[Task, str, Graph | None]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError, OSError):  # the pipe closes when the parent ends, however it ends
                while True:
                    inbox.put(connection.recv())
            for write in list(unwritten_checkpoint):
                write()
        finally:
            os._exit(1)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        from gat.launch.worker import Worker

        key = ""
        while True:
            task, device, another_graph = inbox.get()
            if another_graph is not None:
                graph = another_graph
            if task.identity.key != key:
                key, worker = task.identity.key, Worker(graph, task, device, connection.send)
            worker.run(task)
    except Exception as error:
        with suppress(OSError):
            connection.send(error if isinstance(error, GatBenchError) else f"{type(error).__name__}: {error}")
        listener.join()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
