"""On the one-node SLURM that `make test-slurm` starts. They never submit to any other cluster."""

import json
import os
import signal
import subprocess

import pytest

from tests.helpers import gat_bench, gat_json, results, start, wait_until

on_test_cluster = pytest.mark.skipif("GAT_TEST_CLUSTER" not in os.environ, reason="needs `make test-slurm`")
LONG = "--dataset karate --set patience=null --set max_epochs=6000"
OFTEN = {"GAT_BENCH_CHECKPOINT_SECONDS": "0.5"}


def queue(*options):
    command = ["squeue", "--noheader", "--array", "--format=%i", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_without_slurm_it_says_so():
    assert "sbatch" in gat_bench("--dataset karate --launcher slurm", env={"PATH": ""}, code=2).stderr


@pytest.mark.slow
@on_test_cluster
def test_an_array_of_the_missing_seeds_equals_local_runs(tmp_path):
    command = "--dataset cora --set max_epochs=50"
    gat_json(f"{command} --seeds 1")
    variables = {"GAT_BENCH_LAUNCHER": "slurm", "GAT_BENCH_PARTITION": "test", "GAT_BENCH_MAX_JOBS": "2"}
    done = gat_bench(f"{command} --seeds 4 --json", env=variables)
    assert "with 3 jobs" in done.stderr
    local = gat_json(f"{command} --seeds 4", env={"GAT_BENCH_HOME": str(tmp_path / "local")})
    assert results(json.loads(done.stdout)) == results(local)


@pytest.mark.slow
@on_test_cluster
def test_a_requeued_job_resumes_to_the_same_result(home, tmp_path):
    process = start(f"{LONG} --seeds 1 --launcher slurm --json", env=OFTEN)
    wait_until(lambda: list(home.glob("store/*/checkpoint-*")))
    (job,) = queue()
    # The warning that SLURM sends before it pre-empts a job or ends its time. The job requeues itself.
    subprocess.run(["scancel", "--signal=USR2", job], check=True)
    wait_until(lambda: queue("--states=PENDING"))
    subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], check=True)
    output, errors = process.communicate(timeout=300)
    assert "resuming seed 0 from epoch" in errors
    local = gat_json(f"{LONG} --seeds 1", env={"GAT_BENCH_HOME": str(tmp_path / "local")})
    assert results(json.loads(output)) == results(local)


@pytest.mark.slow
@on_test_cluster
def test_ctrl_c_cancels_the_array(home):
    process = start(f"{LONG}00 --seeds 4 --launcher slurm --max-jobs 1", env=OFTEN)
    wait_until(lambda: list(home.glob("store/*/checkpoint-*")))
    assert (len(queue("--states=RUNNING")), len(queue())) == (1, 4)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Cancelled job array" in errors and "1 more have a checkpoint" in errors
    wait_until(lambda: not queue(), 60)


@pytest.mark.slow
@on_test_cluster
def test_a_job_that_vanishes_is_a_failed_seed(home):
    process = start(f"{LONG}00 --seeds 1 --launcher slurm", env=OFTEN)
    subprocess.run(["scancel", *wait_until(queue)], check=True)
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "ended without a result" in output


@pytest.mark.slow
@on_test_cluster
def test_a_wrong_partition_is_reported():
    assert (
        "invalid partition"
        in gat_bench("--dataset karate --launcher slurm --partition none", code=1).stderr.lower()
    )
