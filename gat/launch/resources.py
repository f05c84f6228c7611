"""What this machine has, and how much of it a worker needs."""

import math
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from gat.data.graph import Graph
from gat.models import model_of
from gat.settings import Experiment

_LIBRARIES_BYTES = 450e6  # torch and numba, loaded
# A container's limit in bytes, under either version of Linux's control groups.
MEMORY_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def count_cores() -> int:
    import joblib

    return int(min(joblib.cpu_count(), _number_in("SLURM_CPUS_PER_TASK"), _number_in("SLURM_CPUS_ON_NODE")))


def free_memory(idle_workers: Iterable[int] = ()) -> float:
    """Return the bytes that workers may take, on this machine and within a container's or a job's limit."""
    import psutil

    limits = [_slurm_megabytes() * 2**20]
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            limits.append(int(path.read_text()) - psutil.Process().memory_info().rss)
    held = sum(psutil.Process(pid).memory_info().rss for pid in idle_workers)
    return min(psutil.virtual_memory().available + held, *limits)


def _slurm_megabytes() -> float:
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


def worker_memory(graph: Graph, experiment: Experiment) -> float:
    """Return a generous estimate of one worker's peak memory, in bytes."""
    settings, (nodes, inputs), edges = experiment.settings, graph.features.shape, graph.edges.shape[1]
    kept_sparse = sparse.issparse(graph.features) and model_of(experiment).has_sparse_features
    data = 4 * (6 * (graph.features.nnz if kept_sparse else nodes * inputs) + 10 * edges)
    # Validation takes all of its graphs at once, and a training batch about as many.
    share = (
        1.0
        if graph.graph_ids is None
        else min(1.0, 2 * settings.batch_graphs / (np.max(graph.graph_ids) + 1))
    )
    columns = max(settings.heads) * (sum(settings.hidden) + len(graph.class_names))
    return _LIBRARIES_BYTES + data + share * 4 * 6 * (nodes * columns + edges * sum(settings.heads))


def default_workers(memory_each: float, threads: int, idle_workers: Iterable[int] = ()) -> int:
    return max(1, min(count_cores() // threads, int(free_memory(idle_workers) / memory_each)))


def worker_environment(threads: int) -> dict[str, str]:
    """Return the variables that must be set before a worker loads its libraries."""
    thread_variables = (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    )
    # Every epoch frees what the next one allocates. glibc should keep it, and on huge pages.
    # Keeping arrays above 32 MB as well saves a tenth on a large graph, but PyG then needs 60% more memory.
    allocator = (
        f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**30}:glibc.malloc.hugetlb=1"
    )
    return {
        **dict.fromkeys(thread_variables, str(threads)),
        "GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", allocator),
        # NVIDIA's libraries obey this over torch. TF32 keeps 10 of float32's 23 bits in products.
        "NVIDIA_TF32_OVERRIDE": "0",
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
    }
