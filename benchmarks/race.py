"""Time per epoch (updates plus validation) and peak memory of several implementations, taking turns."""

import json
import math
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
FAILED = "failed"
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

    The result is the lower median of the turns, which leaves out a cold first one among several. A contender
    that fails prints why and gets NaN, so that the others' times are not lost.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = [stack.enter_context(_start(entry, device, folder)) for entry in entries]
        running = {process: list[Result]() for process in processes if _answer(process)}
        for _ in range(TURNS):
            for process, turns in list(running.items()):
                if len(turns) < 2 or sum(turn.seconds for turn in turns) < SECONDS_EACH:
                    print("go", file=process.stdin, flush=True)
                    if answer := _answer(process):
                        turns.append(Result(*map(float, answer.split())))
                    else:
                        del running[process]
    return [
        Result(statistics.median_low(turn.seconds for turn in turns), turns[-1].peak_bytes)
        for turns in (running.get(process, [Result(math.nan, math.nan)]) for process in processes)
    ]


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
    return process.stdout.readline() if process.stdout else ""


def milliseconds(seconds: float) -> str:
    if math.isnan(seconds):
        return FAILED
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def speed(ours: Result, theirs: Result) -> str:
    return FAILED if math.isnan(ratio := theirs.seconds / ours.seconds) else f"{ratio:.2f}×"


def megabytes(result: Result) -> str:
    return FAILED if math.isnan(result.peak_bytes) else f"{result.peak_bytes / 1e6:,.0f}"
