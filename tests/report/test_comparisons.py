"""A comparison's choices, statistics and files, from made-up rows and from an older release's."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gat.config.params import Params
from gat.report.comparisons import comparison_page, detail_table, mean_ranks, summary_table, tuned_models
from gat.report.method import method, space_table
from gat.report.page import Page
from gat.report.searches import Search, Trial, read_searches, search_faults, write_searches
from gat.store.entries import Store
from gat.store.rows import read_rows
from tests.helpers import ROOT, record
from tests.report.rows import (
    DIVERGED,
    REPORTS,
    around,
    experiment,
    publish,
    publish_comparison,
    report,
    searches,
    seeds,
)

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
    assert (mlp["low"], mlp["high"]) == pytest.approx(test.confidence_interval(1 - 0.05 / 3))
    assert gcn["gat_difference"] == pytest.approx(-gat["difference"])
    assert [(row["verdict"], row["among_best"]) for row in (gat, gcn, mlp)] == [
        ("not settled", False),
        (None, True),
        ("behind", False),
    ]


def test_the_output_opens_with_the_users_model_against_each_rival():
    def shifted(gaps):
        return [[0.8 + gap / 100] for gap in gaps]

    steps = np.arange(-2, 3)  # with five rivals, their interval is ± 3.256 steps
    rivals = {
        "gat": -2 + 0.1 * steps,
        "gcn": 0.5 + 0.1 * steps,
        "sage": 0.1 + 0.1 * steps,
        "mlp": 1 + steps,
        "gatv2": [1, 1],
    }
    models = tuned_models(
        searches({"a": {m: shifted(g) for m, g in (rivals | {"my:Net": 0 * steps}).items()}}), 0.01
    )
    assert [line.partition("Net ")[2] for line in summary_table("", models).text().splitlines()[:5]] == [
        "is ahead of GAT by 1.67 to 2.33 points.",
        "is behind GCN by 0.17 to 0.83 points, which is within the margin.",
        "is at most 0.23 points better than GraphSAGE, and at most 0.43 worse: the same.",
        "is at most 2.26 points better than MLP, and at most 4.26 worse: not settled.",
        "scores 1.00 points below GATv2: too few splits.",
    ]
    rows = {each.sample.name: each.numbers() for each in models}
    assert [set(row["against"]) for row in rows.values()] == [set(rows) - {name} for name in rows]
    ours, theirs = rows["my:Net"]["against"]["gat"], rows["gat"]["against"]["my:Net"]
    assert (ours["low"], ours["verdict"], theirs["verdict"]) == (-theirs["high"], "ahead", "behind")


@pytest.mark.parametrize(("entry", "verdict"), [({}, "the same"), ({"tie_margin": 0.005}, "not settled")])
def test_a_comparisons_margin_is_one_point_unless_it_has_another(entry, verdict):
    publish_comparison("c", {"a": {"gat": [[0.8]] * 5, "gcn": [[score] for score in around(0.799, 0.004)]}})
    built = report(Params(paper=None, tie_margin=0.0001, comparisons={"c": entry}))
    assert built.table("comparisons/c").data[1]["verdict"] == verdict


@pytest.mark.parametrize("gain", [0.001, 0.02])
def test_the_cap_is_a_note_and_withholds_nothing(gain):
    found = searches({"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}})
    runs = [replace(run, result=replace(run.result, epochs=200, late_gain=gain)) for run in found[-1].runs]
    models = tuned_models([*found[:-1], replace(found[-1], runs=runs)], 0.005)
    mlp, table = models[-1].numbers(), summary_table("", models)
    assert (mlp["verdict"], mlp["capped"], mlp["converged"]) == ("behind", 2, gain < 0.005)
    assert table.rows[-1]["a"] == "60.60 ± 6.77"
    assert ("still improving" in table.latex()) == (gain > 0.005)


@pytest.mark.parametrize("other", [{}, {"backend": "dgl"}, {"layer_source": "1a"}, {"hardware": "another"}])
def test_seconds_stand_side_by_side_only_from_one_library_on_one_machine(other):
    *found, last = searches({"a": {"gat": GAT, "gcn": GCN}})
    part = "provenance" if "hardware" in other else "identity"
    runs = [replace(run, **{part: replace(getattr(run, part), **other)}) for run in last.runs]
    assert ("Seconds" in detail_table(tuned_models([*found, replace(last, runs=runs)], 0.01)).rows[0]) == (
        not other
    )


def test_seconds_are_left_out_where_every_model_ran_on_the_same_two_machines():
    def moved(search):
        return replace(
            search, runs=[replace(r, provenance=replace(r.provenance, hardware="other")) for r in search.runs]
        )

    found = [moved(each) if each.split == 1 else each for each in searches({"a": {"gat": GAT, "gcn": GCN}})]
    assert "Seconds" not in detail_table(tuned_models(found, 0.01)).rows[0]


def test_the_values_tried_include_the_defaults_that_some_trials_keep():
    rows = space_table(read_searches(ROOT / "reports/comparisons/cora")).rows
    tried = {row["Setting"]: set(row["Values tried"].split(", ")) for row in rows}
    assert (tried["feature_scaling"], tried["attention_dropout"]) == ({"auto", "none"}, {"0.0", "null"})
    assert tried["learned_skip"] == {"true"}  # its default has no effect without a skip


def test_a_projects_report_opens_with_its_comparison_and_the_warnings_about_its_files():
    publish("x", seeds([0.8]))
    warned = [replace(each, warnings="=3 *rows* were dropped.") for each in searches({"a": {"gat": GAT}})]
    write_searches(REPORTS / "comparisons/c", warned)
    built = report(Params(paper=None), x=experiment("cora"))
    assert [part.stem for part in built.first_page.parts if isinstance(part, Page)] == [
        "comparisons/c",
        "own",
    ]
    assert r"a: =3 \*rows\* were dropped." in built.overview()
    assert "dropped" not in built.table("comparisons/c").latex()


@pytest.mark.parametrize(
    ("dataset", "words"), [("cora", "5 splits drawn at random"), ("minesweeper", "5 splits of the 10 that")]
)
def test_the_method_says_how_the_splits_were_made(dataset, words):
    assert words in method(searches({dataset: {"gat": GAT}}))


def test_the_method_names_each_commit_once():
    found = read_searches(ROOT / "reports/comparisons/minesweeper")
    commits, said = {run.provenance.commit for each in found for run in each.records}, method(found)
    assert {said.count(commit) for commit in commits} == {1}


def test_the_method_gives_each_patience_of_the_search():
    assert "patience 100 or 300." in method(read_searches(ROOT / "reports/comparisons/minesweeper"))


def test_the_summary_over_graphs_claims_no_more_than_their_number_allows():
    def summary(graphs):
        return summary_table("", tuned({f"g{k}": {"gat": GAT, "mlp": MLP} for k in range(graphs)})).lead[
            graphs:
        ]

    assert summary(1) == []
    assert "ahead of MLP on 5 and behind on 0. Its mean is higher on 5, which does not show" in summary(5)[0]
    assert "higher on 6, which shows" in summary(6)[0]


def test_runs_that_are_too_old_for_the_test_nodes_luck_are_named():
    assert "too narrow" in detail_table(tuned({"a": {"gat": GAT[:1], "gcn": GCN[:1]}})).text()
    assert "too narrow" not in detail_table(tuned({"a": {"gat": GAT, "gcn": GCN}})).text()


def test_on_one_split_the_seed_is():
    row = tuned({"a": {"gat": GAT[1:2], "gcn": GCN[1:2]}})[0].numbers()
    assert (row["n"], row["unit"], row["difference"]) == (2, "seed", pytest.approx(-0.02))


def test_equals_share_a_rank_and_a_failed_model_comes_last():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "b": {"gat": [None] * 5, "gcn": GCN, "mlp": GCN}}
    assert mean_ranks(tuned(scores)) == {"gat": 2.5, "gcn": 1.25, "mlp": 2.25}


@pytest.mark.slow
def test_the_files_say_what_failed_and_keep_names_as_text():
    scores = {"a": {"gat": GAT, "gcn": GCN, "mlp": MLP}, "=x_&": {"gat": [None] * 5, "gcn": GCN, "mlp": MLP}}
    page = comparison_page("c", "", tuned(scores)).write(Path()).read_text()
    assert "Every trial of GAT on =x\\_\\& failed on 5 splits." in page
    assert f"10 of 10 for GAT on =x\\_\\& ({DIVERGED})" in page
    latex = [line for line in Path("c.tex").read_text().splitlines() if line.endswith(r"\\")]
    assert latex[0] == r"{}Model & a & =x\_\& & Mean rank \\"
    assert [line.count(r"\textbf") for line in latex[1:]] == [0, 2, 0]
    row = list(csv.DictReader(Path("c.csv").read_text().splitlines()))[3]
    assert (row["dataset"], row["mean"], row["chosen"]) == ("'=x_&", "", "[null, null, null, null, null]")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_trials_and_winners_are_ordinary_rows():
    written = searches({"=a": {"gat": [None, [0.5]], "gcn": GCN[:2]}})
    write_searches(Path("c"), written)
    assert read_searches(Path("c")) == written
    assert [row.record.result.test for row in read_rows(Path("c.trials.csv"))] == [None] * 8


def test_a_graph_may_have_the_name_of_a_column():
    models = {"gat": GAT, "mlp": MLP}
    first, _ = summary_table("", tuned({"Model": models, "Mean rank": models})).rows
    assert list(first.values()) == ["GAT", "80.60 ± 6.84", "80.60 ± 6.84", "1.00"]


def test_the_table_says_where_weights_were_off():
    found = searches({"a": {"gat": GAT}, "b": {"gat": GAT}})
    off = [
        [Trial(run, changes | {"edge_weights": False}) for run, changes in each.trials] for each in found[5:]
    ]
    found[5:] = [replace(each, trials=trials) for each, trials in zip(found[5:], off, strict=True)]
    assert "No network is given the edge weights of b." in summary_table("", tuned_models(found, 1)).notes


def test_the_second_releases_files_open():
    shutil.copytree(ROOT / "tests/samples/v2/comparisons", REPORTS / "comparisons")
    built = report()
    assert "run the comparison again" in search_faults(built.searches["cora"])[0]
    gcn, mlp = (each.numbers() for each in built.tuned["cora"])
    assert (gcn["trials"], gcn["n"], gcn["metric"], mlp["verdict"]) == (24, 3, "accuracy", "too few seeds")
    assert "24 trials" in built.web_page()
    assert (gcn["chosen"][0]["lr"], mlp["chosen"][0]["lr"]) == (0.00712, 0.0267)  # as that release printed


def test_a_seed_and_a_comparisons_rows_in_version_4():
    folder = ROOT / "tests/samples/v4"
    nearest, spreading = tuned_models(read_searches(folder / "comparisons/compare"), 0.01)
    (run,) = spreading.sample.records
    assert run.result.jackknife == Store(folder / "store").get(run.identity.key)[1].result.jackknife
    # They differ on one of 16 test nodes, so the error is 1/16, and t(15) is 2.131.
    gap = nearest.against["label-propagation"].difference
    assert gap[:3] == pytest.approx([(1 + t) / 16 for t in (0, -2.131, 2.131)], abs=1e-4)
