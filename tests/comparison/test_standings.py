"""Choices, statistics and tables, from made-up scores."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from scipy import stats

from gat.comparison import output
from gat.comparison.plan import plan_searches
from gat.comparison.search import Searched, choose
from gat.comparison.standings import mean_ranks, standings_of
from gat.comparison.tables import summary_table
from gat.config.comparison import make_comparison
from gat.config.execution import Execution
from gat.config.params import Params
from gat.report.tuned import rivals_of
from gat.training.result import SeedResult
from tests.helpers import random_graph, record

DIVERGED = "diverged: the loss was not finite in epoch 2"
GCN = [[0.80, 0.82], [0.70, 0.74], [0.90, 0.90]]  # two seeds on each of three splits
GAT = [[0.82, 0.82], [0.69, 0.71], [0.88, 0.90]]
MLP = [[0.60, 0.60], [0.50, 0.52], [0.70, 0.70]]


def made_up(scores):
    """From {data set: {model: each split's test scores, or None where every trial failed}}."""
    models = next(iter(scores.values()))
    entry = {"dataset": list(scores), "models": list(models), "trials": 2, "seeds": 2}
    comparison = make_comparison("made-up", {**entry, "splits": len(models["gat"])})
    graphs = [replace(random_graph(), name=name) for name in scores]
    done = []
    for search in plan_searches(Params(), comparison, graphs, Execution(device="cpu")):
        tests = scores[search.graph.name][search.model][search.split - 1]
        tried = [record(error=DIVERGED), record(test=0.5) if tests else record(error="out of memory")]
        tested = [record(seed, test) for seed, test in enumerate(tests or [], start=1)]
        done.append(Searched(search, tried, 1 if tests else None, tested))
    return comparison, standings_of(done)


def test_validation_alone_chooses():
    def trial(val, loss, test):
        return SeedResult(0, test=test, val=val, val_loss=loss)

    failed = SeedResult(0, error=DIVERGED)
    assert choose([failed, trial(0.7, 0.1, 1.0), trial(0.8, 0.9, 0.0)]) == 2
    assert choose([trial(0.8, 0.9, 1.0), trial(0.8, 0.5, 0.0), trial(0.8, 0.5, 1.0)]) == 1
    assert choose([failed, trial(0.0, 9.0, 0.0)]) == 1
    assert choose([failed]) is None


def test_the_split_is_the_unit():
    gat, gcn, mlp = (each.numbers() for each in made_up({"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}})[1])
    best, worst = [0.81, 0.72, 0.90], [0.60, 0.51, 0.70]
    assert (gcn["n"], gcn["unit"], gcn["difference"], gcn["failed_trials"]) == (3, "split", None, 3)
    assert (gcn["mean"], gcn["std"]) == pytest.approx((0.81, 0.09))
    test = stats.ttest_rel(worst, best)
    assert (mlp["low"], mlp["high"], mlp["p_holm"]) == pytest.approx(
        (*test.confidence_interval(), 2 * test.pvalue)
    )
    assert gcn["gat_difference"] == pytest.approx(-gat["difference"])
    assert [row["among_best"] for row in (gat, gcn, mlp)] == [True, True, False]


def test_on_one_split_the_seed_is():
    row = made_up({"a": {"gat": GAT[1:2], "gcn": GCN[1:2]}})[1][0].numbers()
    assert (row["n"], row["unit"], row["difference"]) == (2, "seed", pytest.approx(-0.02))


def test_equals_share_a_rank_and_a_failed_model_comes_last():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "b": {"gat": [None] * 3, "gcn": GCN, "mlp": GCN}}
    assert mean_ranks(made_up(scores)[1]) == {"gat": 2.5, "gcn": 1.25, "mlp": 2.25}


def test_the_files_say_what_failed_and_keep_names_as_text():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "=x_&": {"gat": [None] * 3, "gcn": GCN, "mlp": MLP}}
    page = output.write_files(*made_up(scores), Path("out")).read_text()
    assert "Every trial of GAT on =x\\_\\& failed on 3 splits." in page
    assert "6 of 6 for GAT on =x\\_\\& (diverged, out of memory)" in page

    latex = [line for line in Path("out/made-up.tex").read_text().splitlines() if line.endswith(r"\\")]
    assert latex[0] == r"{}Model & a & =x\_\& & Mean rank \\"
    assert [line.count(r"\textbf") for line in latex[1:]] == [1, 2, 0]
    rows = list(csv.DictReader(Path("out/made-up.csv").read_text().splitlines()))
    assert (rows[3]["dataset"], rows[3]["mean"], rows[3]["chosen"]) == ("'=x_&", "", "[null, null, null]")
    trials = list(csv.DictReader(Path("out/made-up.trials.csv").read_text().splitlines()))
    assert len(trials) == 36
    assert "test" not in trials[0]
    assert Path("out/made-up.png").read_bytes().startswith(b"\x89PNG")


def test_a_graph_may_have_the_name_of_a_column():
    models = {"gat": GAT, "mlp": MLP}
    comparison, standings = made_up({"Model": models, "Mean rank": models})
    first, _ = summary_table(comparison, standings).rows
    assert list(first.values()) == ["GAT", "80.33 ± 9.61", "80.33 ± 9.61", "1.00"]


def test_the_report_reads_the_rows():
    comparison, standings = made_up({"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}})
    summary_table(comparison, standings).write(Path("rows"))
    gcn, mlp = rivals_of("gat", Path("rows.csv"))["a"]
    assert (gcn.model, gcn.n, gcn.by_split) == ("gcn", 3, True)
    test = stats.ttest_rel([0.82, 0.70, 0.89], [0.60, 0.51, 0.70])
    assert mlp.lead == pytest.approx((0.2, *test.confidence_interval(), 2 * test.pvalue), rel=1e-4)
