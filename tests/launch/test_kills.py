"""Real signals, at seeded moments."""

import json
import os
import random
import re
import signal
import time
from contextlib import suppress

import psutil
import pytest

from gat.training import checkpoint
from tests.helpers import BACKENDS, gat_bench, gat_json, random_graph, results, start, training, wait_until

OFTEN = {"GAT_BENCH_CHECKPOINT_SECONDS": "0"}  # so that most kills fall inside a write


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stamps(home):
    with suppress(FileNotFoundError):
        return {(path, path.stat().st_mtime_ns) for path in home.glob("store/*/checkpoint-*.npz")}
    return set()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("graphs", [0, 6])
def test_a_checkpoint_after_any_epoch_goes_on_bit_for_bit(backend, graphs):
    def new():
        return training(random_graph(graphs=graphs, degree=8), backend, patience=3, max_epochs=12)

    unbroken, saved = new(), []

    def save(run):
        counters, arrays = checkpoint.snapshot(run)
        saved.append((counters, {name: array.copy() for name, array in arrays.items()}))

    (wanted,) = unbroken.run(save)
    for snapshot in saved:
        resumed = new()
        checkpoint.restore(resumed, snapshot)
        (result,) = resumed.run()
        assert (result.outcome, result.curves) == (wanted.outcome, wanted.curves)


def test_a_run_that_is_killed_again_and_again_gives_the_same_result(home, tmp_path):
    command = "--dataset karate --seeds 2 --workers 1 --set patience=null --set max_epochs=1200"
    moments, resumed_from = random.Random(0), []
    ways = [
        (os.killpg, signal.SIGINT),
        (os.kill, signal.SIGTERM),
        (os.kill, signal.SIGKILL),
        (os.killpg, signal.SIGKILL),
    ]
    for turn, (send, number) in enumerate(ways * 4):
        before, process = stamps(home), start(command, env=OFTEN)
        if turn // 4 == 1:  # while the worker starts
            wait_until(lambda process=process: psutil.Process(process.pid).children())
            time.sleep(moments.uniform(0.2, 1.2))
        else:
            wait_until(lambda before=before: stamps(home) - before)
            time.sleep(moments.uniform(0, 0.3))
        workers = psutil.Process(process.pid).children()
        send(process.pid, number)
        _, errors = process.communicate(timeout=20)
        wait_until(lambda workers=workers: all(map(has_ended, workers)), 20)
        assert "Traceback" not in errors
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert re.search(r"\d are stored and \d more have a checkpoint", errors)
        resumed_from += re.findall(r"resuming seed \d from epoch (\d+)", errors)

    assert len(set(resumed_from)) >= 6
    survivor = gat_json(command)
    assert results(survivor) == results(gat_json(command, env={"GAT_BENCH_HOME": str(tmp_path / "unbroken")}))
    assert not stamps(home)


def test_the_others_finish_when_a_worker_dies(home):
    command = "--dataset karate --seeds 3 --workers 1 --set patience=null --set max_epochs=600"
    process = start(command, "--json", env={"GAT_BENCH_CHECKPOINT_SECONDS": "0.05"})
    wait_until(lambda: stamps(home))
    psutil.Process(process.pid).children()[0].kill()
    output, errors = process.communicate(timeout=120)
    summary = json.loads(output)
    assert (process.returncode, summary["n"], summary["failed"]) == (1, 2, 1)
    assert "failed: the worker died (Killed)" in errors

    (home.parent / "work" / "params.yaml").write_text(
        "experiments: {karate-gat: {dataset: karate, seeds: 3, patience: null, max_epochs: 600}}"
    )
    assert "2 of 3 seeds, 1 failed" in gat_bench("report").stdout
    again = gat_bench(command, "--json")
    assert "2 of 3 seeds are in the store" in again.stderr
    assert json.loads(again.stdout)["n"] == 3
