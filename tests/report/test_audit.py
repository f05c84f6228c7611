"""`verify` notices an edit to each kind of published file."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gat.config.entries import make_study
from gat.config.params import Params
from gat.report.audit import audit
from gat.report.searches import read_searches, search_faults, write_searches
from gat.runs.publish import metrics_text
from gat.store.paths import metrics_path
from gat.store.rows import read_rows
from tests.report.rows import (
    REPORTS,
    around,
    experiment,
    publish,
    publish_comparison,
    publish_curve,
    publish_study,
    report,
    searches,
    seeds,
)

pytestmark = pytest.mark.slow

SCORES = {"cora": {"gat": [[0.81], [0.83]], "gcn": [[0.71], [0.74]]}}


def built():
    study = make_study("s", {"dataset": "cora", "seeds": 5, "variants": {"v": {"lr": 0.1}}})
    return report(Params(studies={"s": study}, comparisons={"c": {}}), x=experiment("cora", seeds=5))


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("honest"))
        publish("x", seeds(around(0.83)))
        publish_curve("x", {1: 0.5, 2: 0.6})
        publish_study("s", {"base": seeds(around(0.83)), "v": seeds(around(0.8, 0.002), changes={"lr": 0.1})})
        publish_comparison("c", SCORES, trials=3)
        rows, metrics = REPORTS / "seeds/x.csv", metrics_path(REPORTS, REPORTS / "seeds/x.csv")
        metrics.parent.mkdir(parents=True)
        metrics.write_text(metrics_text(REPORTS, rows, read_rows(rows)))
        (REPORTS / "attention").mkdir()
        (REPORTS / "attention/README.md").write_text("The entropy is 99.9%.")
        built().write()
    return folder


@pytest.fixture(autouse=True)
def copy(home, honest):
    shutil.copytree(honest, Path(), dirs_exist_ok=True)


def test_honest_files_pass_with_any_line_ends():
    for path in (path for pattern in ("*.md", "*.csv") for path in Path().rglob(pattern)):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert audit(built()) == {}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("table2.md", "83.00", "83.10"),
        ("table2.md", "| reproduced", "| above"),
        ("table2.tex", "83.00", "83.10"),
        ("table2.csv", "0.83", "0.84"),
        ("metrics/table2.json", "0.83", "0.84"),
        ("metrics/seeds/x.json", "0.83", "0.84"),
        ("README.md", "(−3.00)", "(−4.00)"),
        ("index.html", "83.00", "83.10"),
        ("index.html", "base64,i", "base64,j"),
        ("studies/s.md", "Behind GAT", "Ahead of GAT"),
        ("comparisons/c.md", "82.00", "83.00"),
        ("comparisons/c.csv", "0.82", "0.83"),
        ("comparisons/c.seeds.csv", "0.81", "0.91"),
        ("comparisons/c.trials.csv", "0.502", "0.501"),
        ("comparisons/c.trials.csv", "False", "True"),
        ("seeds/x.csv", "0.828", "0.829"),
        ("seeds/studies/s.csv", "python=3", "python=4"),
        ("curves/x.csv", "0.6", "0.7"),
        ("attention/README.md", "99.9", "79.9"),
    ],
)
def test_an_edit(name, old, new):
    path = REPORTS / name
    path.write_text(path.read_text().replace(old, new, 1))
    assert name in audit(built())


@pytest.mark.parametrize("name", ["table2.csv", "seeds/x.csv", "comparisons/c.trials.csv"])
def test_a_deleted_line(name):
    path = REPORTS / name
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert name in audit(built())


def test_any_deleted_file():
    for path in [path for path in REPORTS.rglob("*") if path.is_file()]:
        path.rename("aside")
        assert path.relative_to(REPORTS).as_posix() in audit(built())
        Path("aside").rename(path)


@pytest.mark.parametrize("name", ["studies/better.md", "figures/better.png", "seeds/better.csv"])
def test_an_extra_file(name):
    shutil.copy(REPORTS / "seeds/x.csv", REPORTS / name)
    assert list(audit(built())) == [name]


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_a_swapped_picture_even_with_its_checksum(suffix):
    shutil.copy(REPORTS / f"studies/s.{suffix}", REPORTS / f"comparisons/c.{suffix}")
    now = built()
    now.recorded_checksums = now.checksums
    assert audit(now).keys() - {"index.html"} == {f"comparisons/c.{suffix}"}


def test_a_retouched_picture_is_noticed_and_drawn_again():
    path = REPORTS / "studies/s.png"
    true = path.read_bytes()
    path.write_bytes(true[:-100] + bytes(100))
    assert list(audit(built())) == ["index.html", "studies/s.png"]
    built().write()
    assert path.read_bytes() == true


def test_a_report_that_is_killed_while_it_writes_leaves_the_folder_as_it_was(tmp_path):
    Path("params.yaml").write_text("paper: null")
    before = {path: path.read_bytes() for path in REPORTS.rglob("*.*")}
    code = "import os, gat.cli; os.fsync = lambda _: os.kill(os.getpid(), 9); gat.cli.main(['report'])"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == -9
    assert {path: path.read_bytes() for path in REPORTS.rglob("*.*")} == before


def test_a_report_removes_what_a_killed_writer_of_rows_left():
    (left := REPORTS / "seeds/.x.csv.0123abcd.partial").write_text("seed,te")
    built().write()
    assert not left.exists()


def test_a_winner_that_was_not_the_best_trial_even_after_a_new_report():
    first, *rest = read_searches(REPORTS / "comparisons/c")
    runs = [replace(run, identity=first.trials[1].record.identity) for run in first.runs]
    write_searches(REPORTS / "comparisons/c", [replace(first, runs=runs), *rest])
    built().write()
    assert list(audit(built())) == ["comparisons/c.trials.csv"]


def test_searches_that_were_not_alike():
    first, *rest = searches(SCORES, trials=3)
    (run,), (*losers, winner) = first.runs, first.trials
    unfair = [
        replace(first, trials=[*losers, winner._replace(changes={"lr": 0.5})]),
        replace(first, runs=[replace(run, result=replace(run.result, seed=7))]),
        replace(first, runs=[replace(run, result=replace(run.result, seed=0))]),
    ]
    assert [len(search_faults([each, *rest])) for each in [first, *unfair]] == [0, 1, 1, 2]
    assert search_faults(rest)  # one model's worst split is gone
