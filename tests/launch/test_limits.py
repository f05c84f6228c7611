"""Limits as Linux and SLURM state them, in a folder that stands in for /sys/fs/cgroup."""

import math
import os

import pytest

from gat.launch import limits, resources

GB = 2**30
JOB = "system.slice/slurmstepd.scope/job_7"


@pytest.fixture
def groups(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "_TREES", tmp_path / "trees")

    def lay_out(membership, files):
        limits._MEMBERSHIP.write_text(membership)
        for name, content in files.items():
            (limits._TREES / name).parent.mkdir(parents=True, exist_ok=True)
            (limits._TREES / name).write_text(f"{content}\n")

    return lay_out


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        pytest.param(
            "0::/\n",
            {"memory.max": 4 * GB, "memory.stat": f"anon {GB}\nfile {2 * GB}", "cpu.max": "150000 100000"},
            id="container",
        ),
        pytest.param(
            f"0::/{JOB}/step_0/user/task_0\n",
            {
                f"{JOB}/step_0/user/task_0/memory.max": "max",
                f"{JOB}/step_0/user/task_0/cpu.max": "max 100000",
                f"{JOB}/memory.max": 4 * GB,
                f"{JOB}/memory.stat": f"anon {GB}\nfile 0",
                f"{JOB}/cpu.max": "200000 100000",
                "system.slice/memory.max": 64 * GB,
            },
            id="job",
        ),
        pytest.param(
            "4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/docker/not-mounted\n2:pids:/\n0::/\n",
            {
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
                "memory/slurm/job_7/memory.limit_in_bytes": 4 * GB,
                "memory/slurm/job_7/memory.stat": f"rss 0\ntotal_cache {GB}\ntotal_rss {GB}",
                "cpu,cpuacct/cpu.cfs_quota_us": 200000,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
            id="version 1",
        ),
    ],
)
def test_the_tightest_control_group_counts(groups, membership, files):
    groups(membership, files)
    assert (limits.memory_left(), limits.cores_granted()) == (3 * GB, 2)
    assert resources.default_workers(memory_each=1.6 * GB, threads=1) == 1


def test_without_a_limit_there_is_none(groups):
    assert limits.memory_left() == math.inf  # not even /proc, as on macOS
    groups("1:cpu:/\n0::/\n", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert limits.cores_granted() == math.inf


@pytest.mark.parametrize(
    ("variables", "memory", "cores"),
    [
        ({"MEM_PER_NODE": "2048", "CPUS_ON_NODE": "8", "CPUS_PER_TASK": "4"}, 2 * GB, 4),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "3"}, 3 * GB, 3),
        ({"MEM_PER_NODE": "0"}, math.inf, math.inf),
    ],
)
def test_a_jobs_own_variables_count(groups, monkeypatch, variables, memory, cores):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (limits.memory_left(), limits.cores_granted()) == (memory, cores)
