"""Time per epoch (updates plus validation) and peak memory of several implementations, taking turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from gat.data.graph import Graph
from gat.launch.resources import worker_environment
from gat.settings import Changes

ROOT = Path(__file__).parents[1]
TURNS = 9
SECONDS_EACH = 25  # after this long, and its second turn, a slow contender takes no more


class Entry(NamedTuple):
    implementation: str  # see `contender.epoch_of`
    model: str
    graph: Graph
    changes: Changes | None = None


class Result(NamedTuple):
    seconds: float
    peak_bytes: float


def race(entries: Sequence[Entry], device: str) -> list[Result]:
    """Each has a process and one thread. They take turns, so a machine whose speed drifts treats them alike.

    The result is the lower median of the turns, which leaves out a cold first one among several.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = [stack.enter_context(_start(entry, device, folder)) for entry in entries]
        for process in processes:
            _answer(process)
        turns: list[list[Result]] = [[] for _ in entries]
        for _ in range(TURNS):
            for process, own in zip(processes, turns, strict=True):
                if len(own) < 2 or sum(turn.seconds for turn in own) < SECONDS_EACH:
                    print("go", file=process.stdin, flush=True)
                    own.append(Result(*map(float, _answer(process).split())))
    return [Result(statistics.median_low(turn.seconds for turn in own), own[-1].peak_bytes) for own in turns]


def _start(entry: Entry, device: str, folder: Path) -> "subprocess.Popen[str]":
    if not (path := folder / f"{entry.graph.fingerprint}.npz").exists():
        entry.graph.save(path)
    arguments = entry.implementation, entry.model, str(path), device, json.dumps(entry.changes or {})
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.contender", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | worker_environment(threads=1),
        cwd=ROOT,  # Python imports from here first
    )


def _answer(process: "subprocess.Popen[str]") -> str:
    if not process.stdout or not (line := process.stdout.readline()):
        raise RuntimeError(f"A contender has failed: {process.args!r}")
    return line


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def megabytes(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:,.0f}"
