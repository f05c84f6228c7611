"""Experiments beside the papers' numbers, and on their own."""

import json
from dataclasses import replace

import pytest

from gat import references
from gat.config.params import Params, Request
from gat.config.study import make_study
from gat.data.public import DATASET_NAMES
from gat.models import MODEL_NAMES
from gat.report import tables
from gat.report.build import Report, experiments_shown
from gat.report.remarks import remarks
from gat.report.series import Series
from gat.training.classes import ClassResults
from tests.helpers import record
from tests.report.rows import (
    REPORTS,
    around,
    publish,
    publish_curve,
    publish_study,
    report,
    seeds,
    shchurs_splits,
)

DIFFERENCE = "Difference [95% interval]"


def cells(table, *columns):
    return [tuple(row[name] for name in columns) for row in table.rows]


def test_references_name_real_data_sets_and_models():
    named = [cell for table in references.TABLES.values() for cell in table.scores]
    assert {dataset for dataset, _ in named} <= set(DATASET_NAMES)
    assert {model for _, model in named} <= set(MODEL_NAMES)
    assert len(references.MEASURED) == 8


def test_a_row_says_how_much_has_finished():
    publish("cora-gat", seeds(around(0.83)))
    publish("pubmed-gat", [*seeds(around(0.7), "pubmed"), record(5, dataset="pubmed", error="diverged")])
    table = report(
        cora_gat=Request("cora", seeds=10),
        citeseer_gat=Request("citeseer"),
        pubmed_gat=Request("pubmed", seeds=6),
    ).write_paper_table("table2")
    assert cells(table, "Ours", "n", "Paper", "Verdict") == [
        ("83.00 ± 0.16", "5 of 10 seeds", "83.0 ± 0.7", "reproduced"),
        ("", "not run", "72.5 ± 0.7", ""),
        ("70.00 ± 0.16", "5 of 6 seeds, 1 failed", "79.0 ± 0.3", "below"),
    ]
    assert "failed seeds are in no mean (5)" in table.markdown()


@pytest.mark.parametrize("scores", [[0.829], [0.829, 0.829], around(0.829, count=4)])
def test_under_five_seeds_show_the_difference_and_no_verdict(scores):
    series = Series("cora-gat", "cora", "gat", seeds(scores), len(scores))
    assert cells(tables.of_command([series], "accuracy"), DIFFERENCE, "Verdict") == [
        ("−0.10", "too few seeds")
    ]
    assert series.numbers()["verdict"] == "too few seeds"


@pytest.mark.parametrize(
    ("scores", "wanted"),
    [
        ([0.85, 0.85], "+2.00 (too few seeds to tell)."),
        ([0.85] * 6, "+2.00 (the same in every seed, p = 0.031)."),
        (around(0.85), "+2.00 [+1.80, +2.20] (95% interval, p < 0.001)."),
    ],
)
def test_the_command_sets_a_layer_against_gat(scores, wanted):
    ours = Series("cora-my:Layer", "cora", "my:Layer", seeds(scores, model="my:Layer"), 2)
    gat = Series("cora-gat", "cora", "gat", seeds([0.83] * 6), 2)
    assert (
        tables.of_command([ours, gat], "accuracy").notes[0] == f"my:Layer minus GAT, seed by seed: {wanted}"
    )


@pytest.mark.parametrize(("margin", "verdict"), [(None, "above"), (0.03, "reproduced")])
def test_the_margin_decides(margin, verdict):
    publish("cora-gat", seeds(around(0.85)))
    table = report(Params(margin=margin), cora_gat=Request("cora")).write_paper_table("table2")
    assert table.rows[0]["Verdict"] == verdict


def test_other_settings_get_no_verdict():
    publish("cora-gat", seeds([0.829, 0.831], changes={"lr": 0.1}))
    table = report(cora_gat=Request("cora")).write_paper_table("table2")
    assert table.rows[0]["Verdict"] == "modified"
    assert table.notes[:2] == [
        "cora-gat is modified: lr=0.1.",
        "cora-gat was trained before the last edit to params.yaml.",
    ]


def test_edited_code_gets_no_verdict():
    publish(
        "cora-gat", [replace(r, identity=replace(r.identity, behaviour="1a")) for r in seeds(around(0.83))]
    )
    table = report(cora_gat=Request("cora")).write_paper_table("table2")
    assert table.rows[0]["Verdict"] == "modified"
    assert table.notes[0] == "cora-gat is modified: it was trained with edited code."


def test_an_impossible_edit_leaves_the_rows_readable():
    publish("cora-gat", seeds(around(0.83)))
    table = report(Params(datasets={"cora": {"hidden": [8, 8]}}), cora_gat=Request("cora"))
    assert "before the last edit" in table.write_paper_table("table2").notes[0]


@pytest.mark.parametrize(
    ("mean", "step", "phrases"),
    [
        (0.973, 0.002, ["agrees with the paper", "About 19 seeds would settle it"]),
        (0.972, 0.002, ["agrees with", "0.0010 below", "even 1,000 seeds would not", "About 19 would, if"]),
        (0.9695, 0.001, ["differs from the paper by more than seed noise", "0.0035 below", "About 31 seeds"]),
    ],
)
def test_an_inconclusive_verdict_is_put_in_words(mean, step, phrases):
    publish("ppi-gat", seeds(around(mean, step), "ppi"))
    table = report(ppi_gat=Request("ppi")).write_paper_table("table3")
    assert table.rows[0]["Verdict"] == "inconclusive"
    assert [phrase for phrase in phrases if phrase not in table.notes[0]] == [], table.notes[0]


@pytest.mark.parametrize(
    ("cap", "epochs", "curve", "verdict"),
    [
        (500, 500, {300: 0.84, 400: 0.86, 500: 0.87}, "not converged"),
        (500, 500, {300: 0.869, 400: 0.8, 500: 0.87}, "below"),  # a dip is not a rise
        (500, 500, None, "not converged"),
        (500, 499, None, "below"),
        (3000, 1600, None, "below"),  # the paper has no cap, so a higher one modifies nothing
        (400, 400, {200: 0.87, 400: 0.87}, "modified"),
    ],
)
def test_seeds_that_the_cap_cut_short_get_no_verdict(cap, epochs, curve, verdict):
    changes = {"max_epochs": cap}
    publish("x", seeds(around(0.9), "ppi", changes=changes, epochs=epochs))
    if curve:
        publish_curve("x", curve)
    table = report(x=Request("ppi", changes=changes)).write_paper_table("table3")
    assert table.rows[0]["Verdict"] == verdict


@pytest.mark.parametrize(("capped", "said"), [(5, False), (6, True)])
def test_a_rise_says_when_it_rests_on_fewer_curves_than_the_cap_stopped_seeds(capped, said):
    publish("x", seeds(around(0.9, count=capped), "ppi", epochs=500))
    publish_curve("x", {300: 0.869, 500: 0.87})
    report(x=Request("ppi")).write_paper_table("table3")
    page = (REPORTS / "table3.md").read_text()
    assert "rose by 0.0010" in page
    assert ("the curve of only 5 seeds" in page) == said


def test_the_command_judges_the_cap_by_the_seeds_own_curves():
    def verdict(curve):
        records = seeds(around(0.9), "ppi", epochs=500, curves={"val_score": curve})
        return Series("ppi-gat", "ppi", "gat", records, 5).verdict

    assert verdict([epoch / 600 for epoch in range(500)]) == "not converged"
    assert verdict([min(epoch, 390) / 600 for epoch in range(500)]) == "below"


def test_a_row_that_the_cap_cut_short_is_named_for_it_and_each_row_for_its_machine():
    publish("ppi-gat", seeds(around(0.973), "ppi"))
    publish("x", seeds(around(0.9), "ppi", "cuda", model="const-gat", backend="torch", epochs=500))
    table = report(ppi_gat=Request("ppi"), x=Request("ppi", "const-gat")).write_paper_table("table3")
    assert cells(table, "Model", "Verdict")[1] == ("Const-GAT (capped at 500 epochs)", "not converged")
    assert "GAT on PPI ran with the numba backend" in table.notes[-2]
    assert "epochs) on PPI ran with the torch backend" in table.notes[-2]


def test_devices_are_never_pooled():
    on_a_gpu = seeds(around(0.973), "ppi", device="cuda", backend="torch")
    publish("ppi-gat", [*seeds([0.90, 0.92], "ppi"), *on_a_gpu])
    table = report(ppi_gat=Request("ppi", seeds=5)).write_paper_table("table3")
    assert cells(table, "Ours", "n") == [("0.9730 ± 0.0016", "5")]
    assert "also has 2 runs with the numba backend on a CPU, which score 0.9100 ± 0.0141" in table.markdown()


def test_kipfs_table_appears_once_it_has_rows():
    kipf = Request("citeseer", "mlp", 5, {"recipe": "kipf"})
    texts = report(citeseer_mlp_kipf=kipf).texts()
    assert "kipf.md" not in texts
    assert "## Kipf and Welling's GCN and MLP\n\nThis has not been run." in texts["README.md"]
    # Rows spell the graph's own scaling as "auto".
    changes = {"recipe": "kipf", "feature_scaling": "auto"}
    publish("citeseer-mlp-kipf", seeds(around(0.45), "citeseer", model="mlp", changes=changes, epochs=200))
    texts = report(citeseer_mlp_kipf=kipf).texts()
    assert "| MLP     | Citeseer | 45.00 ± 0.16 | 5   | 46.5    | −1.50        |\n" in texts["kipf.md"]
    assert "## Kipf and Welling" in texts["README.md"]
    assert "45.00" not in texts["table2.md"]
    assert "last edit" not in texts["kipf.md"]


def test_kipfs_mlp_is_set_against_the_one_of_table_2():
    changes = {"recipe": "kipf", "feature_scaling": "auto"}
    publish("kipf", seeds(around(0.45), "citeseer", model="mlp", changes=changes, epochs=40))
    publish("usual", seeds([0.55] * 9, "citeseer", model="mlp", epochs=200))
    built = report(kipf=Request("citeseer", "mlp", 5, {"recipe": "kipf"}), usual=Request("citeseer", "mlp"))
    assert (
        built.write_paper_table("kipf")
        .notes[0]
        .endswith(
            "a median of 40 epochs here, and 200 in Table 2, where it scores 55.00%. Seed by seed, this row "
            "minus that one is −10.00 [−10.20, −9.80] points of test accuracy (95% interval, n = 5)."
        )
    )


def test_shchurs_table_counts_collapses_and_gives_no_verdict():
    variants = {"GCN": {"model": "gcn"}, "loops": {"model": "gcn", "self_loops": True}}
    entry = {"dataset": "amazon-photo", "recipe": "shchur", "splits": 6, "seeds": 1, "variants": variants}
    rows = {
        "base": shchurs_splits([0.9, 0.9, 0.25, 0.9, 0.9, 0.35], "amazon-photo", "gat"),
        "GCN": shchurs_splits(around(0.91), "amazon-photo", "gcn"),
        "loops": shchurs_splits(around(0.92, count=6), "amazon-photo", "gcn", self_loops=True),
    }
    publish_study("s", rows)
    table = report(Params(studies={"s": make_study("s", entry)})).write_paper_table("shchur")
    assert cells(table, "Model", "n", "Paper", "Difference", "Collapsed", "Verdict") == [
        ("GAT", "6", "85.7 ± 20.3 (second-hand)", "−15.70", "2 of 6", ""),
        ("GCN", "5 of 6 runs", "91.2 ± 1.2 (second-hand)", "−0.20", "0 of 5", ""),
        ("GCN (loops)", "6", "91.2 ± 1.2 (second-hand)", "+0.80", "0 of 6", "modified"),
    ]
    assert len(json.loads((REPORTS / "metrics" / "shchur.json").read_text())) == 3
    assert "Every split was trained with seed 0" in table.markdown()


def test_collapsed_runs_are_described_apart_from_the_others():
    endings = [(0.1, 51, 1), (0.90, 300, 250), (0.2, 53, 3), (0.91, 400, 350), (0.92, 900, 850)]
    rows = [
        record(seed, test, epochs=epochs, best_epoch=best)
        for seed, (test, epochs, best) in enumerate(endings)
    ]
    assert remarks(Series("cora-gat", "cora", "gat", rows, 5))[-1] == (
        "GAT on Cora collapsed in 2 of 5 runs. No such run trained past epoch 53, or kept weights from after "
        "epoch 3. Without them, the score is 91.00 ± 1.00, and training takes a median of 400 epochs."
    )
    assert remarks(Series("cora-gat", "cora", "gat", rows[:1], 1))[-1].endswith("from after epoch 1.")
    assert "collapsed" not in " ".join(remarks(Series("cora-gat", "cora", "gat", rows[3:], 2)))


def test_a_base_that_two_studies_share_is_one_row():
    studies = {}
    for name, patience in [("longer", 100), ("longest", 200)]:
        variants = {name: {"patience": patience}}
        entry = {"dataset": "amazon-photo", "recipe": "shchur", "splits": 5, "seeds": 1, "variants": variants}
        studies[name] = make_study(name, entry)
        base = shchurs_splits(around(0.9), "amazon-photo", "gat")
        variant = shchurs_splits(around(0.9), "amazon-photo", "gat", patience=patience)
        publish_study(name, {"base": base, name: variant})
    table = report(Params(studies=studies)).write_paper_table("shchur")
    assert cells(table, "Model", "n") == [("GAT", "5"), ("GAT (longer)", "5"), ("GAT (longest)", "5")]


def test_a_variant_without_rows_keeps_its_name():
    variants = {"GCN with self loops": {"model": "gcn", "self_loops": True}}
    study = make_study("s", {"dataset": "cora-lcc", "recipe": "shchur", "variants": variants})
    table = report(Params(studies={"s": study})).write_paper_table("shchur")
    assert cells(table, "Model", "n") == [("GAT", "not run"), ("GCN with self loops", "not run")]


def test_each_experiment_belongs_to_one_part():
    params = Params(
        datasets={"pubmed": {"metric": "macro_f1"}},
        experiments={
            "a": Request("cora"),
            "b": Request("ppi"),
            "c": Request("cora", "gcn", changes={"recipe": "kipf"}),
            "d": Request("karate"),
            "e": Request("cora", "my:Layer"),
            "f": Request("pubmed"),
            "g": Request("amazon-photo"),
        },
    )
    shown = ["".join(experiments_shown(params, part)) for part in ("table2", "table3", "kipf", "own")]
    assert shown == ["a", "b", "c", "defg"]


def test_another_metric_is_not_set_beside_the_papers_accuracy():
    changes = {"metric": "macro_f1"}
    publish("f1", seeds(around(0.8), changes=changes))
    built = report(f1=Request("cora", changes=changes))
    assert not built.write_paper_table("table2").rows
    assert cells(built.write_own(), "Metric", "Ours") == [("macro-F1 in %", "80.00 ± 0.16")]
    assert built.experiments[0].numbers()["paper_mean"] is None


def test_a_users_graph_with_a_public_name_is_still_their_own():
    theirs = [
        replace(r, identity=replace(r.identity, fingerprint="other")) for r in seeds([1], "minesweeper")
    ]
    table = tables.of_command([Series("minesweeper-gat", "minesweeper", "gat", theirs, 1)], "accuracy")
    assert (table.title, table.rows[0]["Data"]) == (
        "Test accuracy in %, mean ± std over seeds",
        "minesweeper",
    )


def test_own_shows_guessing_each_class_and_the_confusion_matrix():
    requests = {"mine-gat": Request("mine", seeds=2), "mine-mlp": Request("mine", "mlp", 2)}
    publish("mine-gat", seeds([0.95, 0.95], "mine"))
    publish("mine-mlp", seeds([0.9, 0.9], "mine", model="mlp"))
    for name, confusion in {
        "gat": [[0, 0, 36], [1, 0, 2], [1, 1, 2]],
        "mlp": [[0, 0, 36], [1, 0, 4]],
    }.items():
        results = ClassResults("accuracy", 0.9, ["ham", "spam"], False, 2, confusion)
        results.write(REPORTS / "classes" / f"mine-{name}.json")
    table = Report(Params(experiments=requests), REPORTS).write_own()
    assert [list(row.values())[2:] for row in table.rows] == [
        ["accuracy in %", "95.00 ± 0.00", "2", "90.00", ""],
        ["accuracy in %", "90.00 ± 0.00", "2", "90.00", "−5.00, too few seeds"],
    ]
    page = (REPORTS / "own.md").read_text()
    assert page.count("no better than guessing") == 1
    assert "never predicted" in page
    assert "(classes/mine-mlp.png)" in page
    assert (REPORTS / "classes" / "mine-mlp.png").exists()
