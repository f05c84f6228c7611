"""The package as users install it: outside the checkout, and without git, DVC or DGL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]  # the dependencies are the test's own


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_with_the_papers_settings(tmp_path, source):
    copy, site = tmp_path / "copy", tmp_path / "site"
    shutil.copytree(ROOT / "gat", copy / "gat", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, copy], check=True)
        (package,) = tmp_path.glob("*.whl")
    else:
        for command in (
            "init -q",
            "add .",
            "-c user.name=test -c user.email=test@example.com commit -qm copy",
        ):
            subprocess.run(["git", *command.split()], cwd=copy, check=True)
        package = f"git+{copy.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, package], check=True)
    for absent in ("dgl", "dvc"):
        (site / f"{absent}.py").write_text(f"raise ModuleNotFoundError('No module named {absent}')")

    def installed(arguments):
        environment = os.environ | {"PYTHONPATH": str(site), "PATH": ""}
        command = [site / "bin" / "gat-bench", *arguments.split()]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    # Compiling the kernels once more is slow, so only one of the two does.
    options = "" if source == "wheel" else "--backend torch --set max_epochs=50"
    done = installed(f"--dataset cora --seeds 1 --json {options}")
    assert done.returncode == 0, done.stderr
    assert 0.75 < json.loads(done.stdout)["mean"] < 0.86
    (stored,) = (json.loads(path.read_text()) for path in Path(tmp_path, "home/store").glob("*/seed-0.json"))
    assert stored["provenance"]["commit"].startswith("v")
    assert set(stored["identity"]["settings"]) <= {"max_epochs"}

    refused = installed("--dataset karate --backend dgl --seeds 1")
    assert refused.returncode == 2
    assert "Python 3.11" in refused.stderr
