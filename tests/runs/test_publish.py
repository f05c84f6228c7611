"""`gat-bench report` adds to the published rows, and harms none unless it is told to."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import read_params
from gat.pipeline.training import train_entry
from gat.project import Project
from gat.runs.collect import collect_finished
from gat.runs.plan import plan_entry
from gat.store.curves import seeds_in_mean_curve, write_mean_curve
from gat.store.entries import Store
from gat.store.rows import Row, of_main_device, read_rows, write_rows
from gat.training.result import Epoch
from tests.helpers import ROOT, in_process, record_on

REPORTS = Path("reports")
ROWS, CURVE = REPORTS / "seeds" / "k.csv", REPORTS / "curves" / "k.csv"
CURVES = {name: [1.0] * 10 for name in Epoch._fields}


@pytest.fixture
def seed(real):
    def made_up(number, test=0.8, dataset="karate", device="cpu", **more):
        return record_on(real(dataset), device, number, test, curves=CURVES, **more)

    return made_up


def collect(seeds, *stored, overwrite=False, more=""):
    Path("params.yaml").write_text(f"experiments: {{k: {{dataset: karate, seeds: {seeds}, {more}}}}}")
    for each in stored:
        Store.at_home().put(each)
    return collect_finished(read_params(Path("params.yaml")), REPORTS, overwrite=overwrite)


def publish(records):
    write_rows(ROWS, list(map(Row, records)))
    write_mean_curve(CURVE, records)


def scores():
    return [row.record.result.test for row in read_rows(ROWS)]


def files():
    return {path: path.read_bytes() for path in REPORTS.rglob("*") if path.is_file()}


def test_an_entry_whose_library_is_missing_does_not_stop_the_others(seed, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.delitem(sys.modules, "gat.baselines.trees", raising=False)
    Path("params.yaml").write_text("experiments: {t: {dataset: karate, model: trees}, k: {dataset: karate}}")
    Store.at_home().put(seed(0))
    collect_finished(read_params(Path("params.yaml")), REPORTS)
    assert scores() == [0.8]


@pytest.mark.parametrize("seeds", [4, 2])
def test_local_seeds_neither_replace_nor_drop_published_ones(seed, seeds):
    publish([seed(number) for number in range(4)])
    before = files()
    (said,) = collect(seeds, seed(0, 0.5), seed(1, 0.5))
    assert files() == before
    assert f"kept {2 if seeds == 4 else 4} published rows" in said
    assert collect(seeds, overwrite=True) == []
    assert scores() == [0.5, 0.5, 0.8, 0.8][:seeds]


def test_seeds_of_other_settings_are_not_spliced_in(seed):
    publish([seed(0), seed(1)])
    edited = [seed(number, 0.5, changes={"lr": 0.1}) for number in range(3)]
    assert collect(3, *edited, more="lr: 0.1")
    assert scores() == [0.8, 0.8]
    collect(3, overwrite=True, more="lr: 0.1")
    assert scores() == [0.5] * 3


def test_missing_seeds_are_added_but_a_curve_never_loses_seeds(seed):
    publish([seed(number) for number in range(3)])
    assert collect(4, seed(3, 0.6)) == []
    assert scores() == [0.8, 0.8, 0.8, 0.6]
    assert seeds_in_mean_curve(CURVE) == 3
    assert json.loads((REPORTS / "metrics/seeds/k.json").read_text())["k"]["n"] == 4
    collect(5, *(seed(number) for number in (0, 1, 2, 4)))
    assert seeds_in_mean_curve(CURVE) == 5


def test_a_crashed_seed_gives_way_to_its_result(seed):
    publish([seed(0), seed(1, error="its worker died", epochs=0)])
    collect(2, seed(1, 0.7))
    assert scores() == [0.8, 0.7]


def test_devices_keep_their_rows_and_the_one_with_more_seeds_leads(seed):
    publish([seed(0), seed(1)])
    for count, leader in ((1, "cpu"), (3, "cuda")):
        collect(3, *(seed(number, 0.6, device="cuda") for number in range(count)))
        rows = read_rows(ROWS)
        assert len(rows) == 2 + count
        assert {row.record.identity.device for row in of_main_device(rows)} == {leader}


@pytest.mark.slow
def test_a_slow_seeds_whole_curve_is_published_and_imported_again(seed):
    Path("params.yaml").write_text("experiments: {k: {dataset: ppi}, quick: {dataset: karate}}")
    for each in (slow := seed(0, dataset="ppi"), seed(0)):
        Store.at_home().put(each)
    collect_finished(read_params(Path("params.yaml")), REPORTS)
    shutil.rmtree(Store.at_home().folder)
    assert len(list((REPORTS / "curves" / "seeds").iterdir())) == 1
    in_process("store import")
    assert Store.at_home().get(slow.identity.key)[0].result.curves == CURVES


@pytest.mark.slow
def test_a_quick_look_and_a_report_leave_the_real_reports_alone():
    shutil.copytree(ROOT / "reports", REPORTS)
    params = (ROOT / "params.yaml").read_text()
    Path("params.yaml").write_text(params.replace("citeseer, model: gat, seeds: 100", "citeseer, seeds: 2"))
    before = {path: content for path, content in files().items() if path.parts[1] in ("seeds", "curves")}
    in_process("--dataset citeseer --seeds 2 --workers 1")
    said = in_process("report").stdout
    assert "citeseer-gat: kept" in said and "--replace" in said
    assert {path: files()[path] for path in before} == before
    (published,) = re.findall(
        r"\| GAT +\| Citeseer +\| (\S+ ± \S+)", (ROOT / "reports/table2.md").read_text()
    )
    assert published in (REPORTS / "table2.md").read_text()


@pytest.mark.slow
def test_importing_the_real_rows_adds_none_to_any_table():
    shutil.copytree(ROOT / "reports", REPORTS)
    shutil.copy(ROOT / "params.yaml", ".")

    def published():
        return {
            path: [(row.place, row.content) for row in read_rows(path)]
            for path in (REPORTS / "seeds").rglob("*.csv")
        }

    before = published()
    in_process("store import")
    collect_finished(read_params(Path("params.yaml")), REPORTS)
    assert [path for path, rows in published().items() if rows != before.get(path)] == []


@pytest.mark.parametrize(("more", "firsts"), [("splits: 3", [0, 2000, 3000]), ("splits: [4, 2]", [0, 2000])])
def test_each_split_of_a_study_has_its_own_seeds_which_its_variants_share(more, firsts):
    study = f"studies: {{s: {{dataset: karate, seeds: 2, {more}, variants: {{v: {{lr: 0.1}}}}}}}}"
    Path("params.yaml").write_text(study)
    params = read_params(Path("params.yaml"))
    plan = plan_entry(params, params.study("s"), graph_loader(params), Execution(device="cpu"))
    assert [job.seeds for _, job in plan] == [(first, first + 1) for first in firsts] * 2


def test_a_study_replaces_the_rows_that_shared_their_seeds_and_keeps_the_first_splits(monkeypatch):
    Path("params.yaml").write_text(
        "studies: {s: {dataset: karate, seeds: 1, splits: 3, max_epochs: 2, variants: {v: {lr: 0.1}}}}"
    )

    def runs():
        train_entry(project := Project(), project.params.study("s"), None)
        rows = read_rows(Path("reports/seeds/studies/s.csv"))
        return [(r.identity.settings["split"], r.result.seed) for r, variant in rows if variant == "v"]

    with monkeypatch.context() as released:  # up to 23db1fe
        released.setattr("gat.config.entries.Entry.first_seed", lambda *_: 0)
        assert runs() == [(1, 0), (2, 0), (3, 0)]
    assert runs() == [(1, 0), (2, 2000), (3, 3000)]
