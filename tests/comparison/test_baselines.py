"""The rows that come with the package."""

import zlib
from dataclasses import replace

import pytest

import gat
from gat.comparison import baselines
from gat.comparison.plan import plan_searches
from gat.config.comparison import make_comparison
from gat.config.execution import Execution
from gat.config.params import Params
from gat.project import Project
from gat.report.searches import read_searches
from gat.store.entries import Store
from tests.helpers import ROOT


def shipped(graph, backend=None, **entry):
    comparison = make_comparison("test", {"dataset": graph.name, "models": ["gcn"], "splits": 2, **entry})
    plans = plan_searches(Params(), comparison, [graph], Execution(device="cpu"), backend)
    return baselines.shipped_searches(plans, any_backend=backend is None)


def test_they_are_the_published_rows_and_small():
    files = [*baselines.FOLDER.glob("*.trials.csv"), *baselines.FOLDER.glob("*.seeds.csv")]
    assert {path.name for path in files} == {p.name for p in ROOT.glob("reports/comparisons/*.*.csv")}
    assert 0 < sum(len(zlib.compress(path.read_bytes())) for path in files) <= 5e6  # as a wheel holds them


@pytest.mark.slow
def test_only_the_same_data_settings_search_and_code_reuse_them(real, monkeypatch):
    cora = real("cora")
    assert [(each.split, len(each.runs)) for each in shipped(cora, seeds=2).values()] == [(1, 2), (2, 2)]
    for entry in ({"max_epochs": 201}, {"trials": 23}):
        assert shipped(cora, **entry) == {}, entry
    assert [len(each.runs) for each in shipped(cora, seeds=4).values()] == [3, 3]
    count = Project(ROOT).params.comparison("cora").splits
    assert [each.split for each in shipped(cora, splits=count + 1).values()] == [*range(1, count + 1)]
    assert shipped(cora, "torch") == shipped(replace(cora, edges=cora.edges[:, 1:])) == {}
    monkeypatch.setattr("gat.store.code.code_hash", lambda *files: "edited")
    assert shipped(cora) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", Project(ROOT).params.comparisons)
def test_the_published_comparisons_train_nothing(real, name):
    asked = Project(ROOT).params.comparison(name)
    seeds = asked.seeds_on(asked.splits)
    rows = gat.compare(real(name), asked.models, splits=asked.splits, seeds=seeds).rows.set_index("model")
    assert rows.shipped.all() and Store.at_home().all_keys() == []
    if name == "minesweeper":
        assert min(rows["mean"][["gat", "gcn", "sage"]]) > 0.96


@pytest.mark.slow
def test_a_comparison_trains_only_what_is_not_shipped_and_says_which(real):
    name = "chameleon-filtered"
    options = {"splits": 1, "seeds": 1, "workers": 1}
    published = read_searches(ROOT / "reports" / "comparisons" / name)
    (theirs,) = (each.runs[0] for each in published if (each.model, each.split) == ("mlp", 1))

    (row,) = gat.compare(real(name), "mlp", **options).rows.to_dict("records")
    assert (row["shipped"], row["mean"], row["hardware"]) == (
        True,
        theirs.result.test,
        theirs.provenance.hardware,
    )
    assert Store.at_home().all_keys() == []

    more = gat.compare(real(name), "mlp", **options | {"seeds": 4})
    assert list(more.seeds.seed) == [1, 2, 3, 4]
    assert [list(Store.at_home().get(key)) for key in Store.at_home().all_keys()] == [[4]]

    assert not gat.compare(real(name), "mlp", fresh=True, trials=1, **options).rows.shipped[0]
    assert not gat.compare(real(name), "mlp", trials=1, **options).rows.shipped[0]
