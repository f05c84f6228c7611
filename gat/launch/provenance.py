"""Which code ran, and on what."""

import functools
import json
import os
import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from gat.store.record import Provenance

_PACKAGE = Path(__file__).parents[1]
# `git archive` puts the commit here, as .gitattributes in this folder asks.
_ARCHIVED_COMMIT = "$Format:%H$"
_DIGITS = 10


@functools.cache
def commit() -> str:
    """The commit of this code, with "+" if a checkout's package has been edited; else its version."""
    if given := os.environ.get("GAT_BENCH_COMMIT"):  # for a copy without its .git
        return given
    if (_PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            edited = "+" if _git("status", "--porcelain", ".") else ""
            return _git("rev-parse", f"--short={_DIGITS}", "HEAD") + edited
    if not _ARCHIVED_COMMIT.startswith("$"):
        return _ARCHIVED_COMMIT[:_DIGITS]
    # Only the record beside this package describes it: another copy may be installed too.
    for installed in metadata.distributions(name="gat-bench", path=[str(_PACKAGE.parent)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id", "")[:_DIGITS] or f"v{installed.version}"
    return "unknown"


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True, check=True).stdout.strip()


@functools.cache
def hardware(device: str) -> str:
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_name(device)
    with suppress(OSError, KeyError, ValueError):
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        info = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        # A virtual machine may give only the brand, so add the numbers that identify the design.
        return f"{info['model name']} (family {info['cpu family']}, model {info['model']})"
    return f"{platform.system()} {platform.processor() or platform.machine()}"


def provenance(commit: str, backend: str, device: str, threads: int) -> Provenance:
    libraries = [name for name in dict.fromkeys(("torch", "numpy", backend)) if name in sys.modules]
    versions = [f"{name}={sys.modules[name].__version__}" for name in libraries]
    if torch := sys.modules.get("torch"):  # "highest" is true float32, and "high" would be TF32
        versions.append(f"float32={torch.get_float32_matmul_precision()}")
    return Provenance(
        commit, hardware(device), threads, " ".join([f"python={platform.python_version()}", *versions])
    )
