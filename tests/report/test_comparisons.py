"""A comparison's choices, statistics and files, from made-up rows and from an older release's."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from scipy import stats

from gat.config.params import Params
from gat.report.comparisons import comparison_page, detail_table, mean_ranks, summary_table, tuned_models
from gat.report.searches import Search, Trial, read_searches, search_faults, write_searches
from gat.store.rows import read_rows
from tests.helpers import ROOT, record
from tests.report.rows import DIVERGED, REPORTS, report, searches

GCN = [[0.80, 0.82], [0.70, 0.74], [0.90, 0.90], [0.81, 0.81], [0.81, 0.81]]  # two seeds on each split
GAT = [[0.82, 0.82], [0.69, 0.71], [0.88, 0.90], [0.80, 0.80], [0.82, 0.82]]
MLP = [[0.60, 0.60], [0.50, 0.52], [0.70, 0.70], [0.60, 0.60], [0.62, 0.62]]


def tuned(scores):
    return tuned_models(searches(scores), tie_margin=0.005)


def test_validation_alone_chooses():
    def winner(*endings):
        runs = [record(error=DIVERGED), *(record(val=v, val_loss=loss, test=t) for v, loss, t in endings)]
        trial = Search("cora", "gat", 0, "accuracy", [Trial(r, {"k": k}) for k, r in enumerate(runs)]).winner
        return trial and trial.changes["k"]

    assert winner((0.7, 0.1, 1.0), (0.8, 0.9, 0.0)) == 2
    assert winner((0.8, 0.9, 1.0), (0.8, 0.5, 0.0), (0.8, 0.5, 1.0)) == 2
    assert winner((0.0, 9.0, 0.0)) == 1
    assert winner() is None


def test_the_split_is_the_unit():
    gat, gcn, mlp = (each.numbers() for each in tuned({"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}}))
    assert (gcn["n"], gcn["unit"], gcn["difference"], gcn["failed_trials"]) == (5, "split", None, 5)
    assert (gcn["mean"], gcn["std"]) == pytest.approx((0.81, 0.09 / 2**0.5))
    test = stats.ttest_rel([0.60, 0.51, 0.70, 0.60, 0.62], [0.81, 0.72, 0.90, 0.81, 0.81])
    wanted = (*test.confidence_interval(), 2 * test.pvalue)
    assert (mlp["low"], mlp["high"], mlp["p_holm"]) == pytest.approx(wanted)
    assert gcn["gat_difference"] == pytest.approx(-gat["difference"])
    assert [(row["verdict"], row["among_best"]) for row in (gat, gcn, mlp)] == [
        ("not settled", True),
        (None, True),
        ("behind", False),
    ]


@pytest.mark.parametrize(
    ("slow", "gain", "verdicts"),
    [
        ("mlp", 0.001, ["not settled", None, "behind"]),
        ("mlp", 0.02, ["not settled", None, "not converged"]),
        ("gcn", 0.02, ["not converged", None, "behind"]),
    ],
)
def test_one_winner_that_was_improving_at_the_cap_withholds_the_verdict(slow, gain, verdicts):
    found = searches({"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}})
    place = [each.model for each in found].index(slow)
    runs = [replace(run, result=replace(run.result, epochs=200, late_gain=gain)) for run in found[place].runs]
    found[place] = replace(found[place], runs=runs)
    models = tuned_models(found, 0.005)
    assert [each.numbers()["verdict"] for each in models] == verdicts
    assert ("max_epochs=1000" in summary_table("", models, 0.005).text()) == (gain == 0.02)


def test_times_from_two_machines_name_theirs():
    found = searches({"a": {"gat": GAT, "gcn": GCN}})
    assert "Timed on" not in detail_table(tuned_models(found, 0.005)).rows[0]
    write_searches(Path("c"), [replace(each, shipped=each.model == "gcn") for each in found])
    rows = detail_table(tuned_models(read_searches(Path("c"), Params()), 0.005)).rows
    assert [row["Timed on"] for row in rows] == ["a CPU", "a CPU (shipped)"]


def test_on_one_split_the_seed_is():
    row = tuned({"a": {"gat": GAT[1:2], "gcn": GCN[1:2]}})[0].numbers()
    assert (row["n"], row["unit"], row["difference"]) == (2, "seed", pytest.approx(-0.02))


def test_equals_share_a_rank_and_a_failed_model_comes_last():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "b": {"gat": [None] * 5, "gcn": GCN, "mlp": GCN}}
    assert mean_ranks(tuned(scores)) == {"gat": 2.5, "gcn": 1.25, "mlp": 2.25}


@pytest.mark.slow
def test_the_files_say_what_failed_and_keep_names_as_text():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "=x_&": {"gat": [None] * 5, "gcn": GCN, "mlp": MLP}}
    page = comparison_page("c", "", tuned(scores), 0.005).write(Path()).read_text()
    assert "Every trial of GAT on =x\\_\\& failed on 5 splits." in page
    assert f"10 of 10 for GAT on =x\\_\\& ({DIVERGED})" in page
    latex = [line for line in Path("c.tex").read_text().splitlines() if line.endswith(r"\\")]
    assert latex[0] == r"{}Model & a & =x\_\& & Mean rank \\"
    assert [line.count(r"\textbf") for line in latex[1:]] == [1, 2, 0]
    row = list(csv.DictReader(Path("c.csv").read_text().splitlines()))[3]
    assert (row["dataset"], row["mean"], row["chosen"]) == ("'=x_&", "", "[null, null, null, null, null]")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_trials_and_winners_are_ordinary_rows():
    written = searches({"=a": {"gat": [None, [0.5]], "gcn": GCN[:2]}})
    write_searches(Path("c"), written)
    assert read_searches(Path("c"), Params()) == written
    assert [row.record.result.test for row in read_rows(Path("c.trials.csv"))] == [None] * 8


def test_a_graph_may_have_the_name_of_a_column():
    models = {"gat": GAT, "mlp": MLP}
    first, _ = summary_table("", tuned({"Model": models, "Mean rank": models}), 0.005).rows
    assert list(first.values()) == ["GAT", "80.60 ± 6.84", "80.60 ± 6.84", "1.00"]


def test_the_table_says_where_weights_were_off():
    found = searches({"a": {"gat": GAT}, "b": {"gat": GAT}})
    off = [[Trial(run, own | {"edge_weights": False}) for run, own in each.trials] for each in found[5:]]
    found[5:] = [replace(each, trials=trials) for each, trials in zip(found[5:], off, strict=True)]
    assert "No model is given the edge weights of b." in summary_table("", tuned_models(found, 1), 1).notes


def test_the_second_releases_files_open():
    shutil.copytree(ROOT / "tests/samples/v2/comparisons", REPORTS / "comparisons")
    built = report()
    assert search_faults(built.searches["cora"]) == []
    gcn, mlp = (each.numbers() for each in built.tuned["cora"])
    assert (gcn["trials"], gcn["n"], gcn["metric"], mlp["verdict"]) == (24, 3, "accuracy", "too few seeds")
    assert (gcn["chosen"][0]["lr"], mlp["chosen"][0]["lr"]) == (0.00712, 0.0267)  # as that release printed
