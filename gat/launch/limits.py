"""The memory and cores that a container or a SLURM job grants this process, or infinity if none does."""

import math
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Linux enforces limits through control groups: one tree in version 2, and one for each resource in 1.
_MEMBERSHIP = Path("/proc/self/cgroup")
_TREES = Path("/sys/fs/cgroup")


def memory_left() -> float:
    """In bytes. Cached files count as free, since Linux drops them before it kills a process."""
    left = [_slurm_megabytes() * 2**20]
    for group in _groups("memory"):
        for limit, in_use in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            with suppress(OSError, ValueError):  # the other version's file, or the word "max"
                allowed = int((group / limit).read_text())
                left.append(allowed - _memory_statistic(group, in_use))
    return min(left)


def cores_granted() -> float:
    granted = [_number_in("SLURM_CPUS_PER_TASK"), _number_in("SLURM_CPUS_ON_NODE")]
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                granted.append(math.ceil(quota / period) if quota > 0 else math.inf)
    return min(granted)


def _groups(resource: str) -> Iterator[Path]:
    """This process's groups and those above them: SLURM sets its limit some levels up."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, resources, path = line.split(":", 2)
            if not resources or resource in resources.split(","):
                own = Path(path.lstrip("/"))
                yield from (_TREES / resources / level for level in (own, *own.parents))


def _memory_statistic(group: Path, name: str) -> int:
    with suppress(OSError):
        words = (group / "memory.stat").read_text().split()
        return int(dict(zip(words[::2], words[1::2], strict=True)).get(name, 0))
    return 0


def _slurm_megabytes() -> float:
    """Some clusters use no control groups, and instead kill a job that they see over its limit."""
    stated = {"Node": _number_in("SLURM_MEM_PER_NODE"), "CPU": _number_in("SLURM_MEM_PER_CPU")}
    if min(stated.values()) == math.inf and (job := os.environ.get("SLURM_JOB_ID")):
        # sbatch and salloc set those variables, but a bare `srun --pty bash` does not.
        with suppress(OSError):
            about = subprocess.run(["scontrol", "show", "job", job], capture_output=True, text=True).stdout
            for per, amount, unit in re.findall(r"MinMemory(Node|CPU)=([\d.]+)([MGT])", about):
                stated[per] = float(amount) * 1024 ** "MGT".index(unit)
    return min(stated["Node"], stated["CPU"] * _number_in("SLURM_CPUS_ON_NODE"))


def _number_in(variable: str) -> float:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() and int(text) else math.inf  # to SLURM, 0 means all
