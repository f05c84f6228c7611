"""Workers that serve several launches."""

import os
import signal
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

import gat
from gat.config.execution import Execution
from gat.config.params import Params
from gat.launch import local, resources
from gat.runs.job import make_job
from gat.runs.runner import run_jobs
from tests.helpers import wait_until

pytestmark = pytest.mark.slow
ONE = Execution(device="cpu", workers=1, tracking="off")


@pytest.fixture
def started(monkeypatch):
    """The workers that have been started."""
    workers, start = [], local._Process.__init__
    monkeypatch.setattr(local._Process, "__init__", lambda *args: (start(*args), workers.append(args[0]))[0])
    return workers


def test_a_comparison_starts_its_workers_once_and_leaves_none(started):
    done = gat.compare("karate", ["gcn", "mlp"], trials=2, splits=2, seeds=1, max_epochs=3, workers=1)
    assert (len(done.trials), len(done.seeds), len(started)) == (8, 4, 1)
    assert started[0].process.poll() is not None


def test_a_worker_is_reused_only_while_it_lives_and_has_the_threads(real, started, monkeypatch):
    job = make_job(Params(), real("karate"), "gcn", {"max_epochs": 3}, [0], ONE)

    def outcome(execution):
        return run_jobs([job], execution, "check")[0].records[0].result.outcome

    with local.reusing_workers():
        first = outcome(ONE)
        assert (outcome(ONE), len(started)) == (first, 1)

        (pid,) = local.idle_workers()
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=0))
        assert resources.free_memory([pid]) == pytest.approx(psutil.Process(pid).memory_info().rss, rel=0.1)

        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not local.idle_workers())
        assert (outcome(ONE), len(started)) == (first, 2)
        outcome(replace(ONE, threads=2))
        assert [each.process.poll() is None for each in started] == [False, False, True]
    assert started[2].process.poll() is not None
