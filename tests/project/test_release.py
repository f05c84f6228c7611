"""What was written against a release keeps working. tests/samples/v1 and v2 have what the releases gave."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gat.config.execution import Execution
from gat.config.params import read_params
from gat.runs.plan import plan_entry
from gat.store.rows import read_rows
from tests.helpers import ROOT
from tests.project.surface import surface

SAMPLES = ROOT / "tests" / "samples" / "v1"


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_no_command_flag_or_argument_is_gone(release):
    gone = set(json.loads((SAMPLES.with_name(release) / "surface.json").read_text())) - set(surface())
    # These defaults now depend on the splits and the search, as CHANGELOG.md says.
    assert gone <= {"gat.compare(seeds=3)", "gat.compare(trials=24)"}


@pytest.mark.slow
def test_a_program_sees_the_same_fields_keys_and_numbers():
    shutil.copy(SAMPLES / "params.yaml", ".")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, SAMPLES / "program.py"], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    now, then = json.loads(done.stdout.splitlines()[-1]), json.loads((SAMPLES / "program.json").read_text())
    for place, names in then["names"].items():
        assert set(names) <= set(now["names"][place]), place
    assert now["exact"] == then["exact"]
    assert now["losses"] == pytest.approx(then["losses"], abs=1e-6)


@pytest.mark.slow
def test_its_params_yaml_still_leads_to_the_published_keys(real):
    params, on_cpu = read_params(SAMPLES / "params.yaml"), Execution(device="cpu")
    assert not params.faults
    plans = {
        Path(f"{name}.csv"): plan_entry(params, params.request(name), real, on_cpu)
        for name in params.experiments
        if name != "ppi-const-gat"  # its rows are from a GPU
    }
    for name, study in params.studies.items():
        plans[Path(f"studies/{name}.csv")] = plan_entry(params, study, real, on_cpu)
    assert len(plans) == 14
    for path, plan in plans.items():
        replaced = "GCN-64" if path.stem == "splits" else None  # it now stops by GAT's rule
        path = "studies/ppi-skip.csv" if path.stem == "ppi-gat" else path  # it has the seeds capped at 500
        published = {row.record.identity.key for row in read_rows(ROOT / "reports" / "seeds" / path)}
        assert {job.identity.key for variant, job in plan if variant != replaced} <= published, path


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_a_releases_params_yaml_opens_whole(release):
    params = read_params(SAMPLES.with_name(release) / "params.yaml")
    assert not params.faults
    assert params.experiment("cora", "gat", {"recipe": "pyg-example"}, inductive=False).settings.init == "pyg"
    # These files set one cap for all of PPI's models, and it still holds.
    assert params.experiment("ppi", "const-gat", {}, inductive=True).settings.max_epochs == 500
