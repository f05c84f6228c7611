"""Experiments beside the papers' numbers, and on their own."""

import json
import re
from dataclasses import replace

import pytest

from gat import references
from gat.config.entries import make_study
from gat.config.params import Params
from gat.data.public import DATASET_NAMES
from gat.models import MODEL_NAMES
from gat.report.build import experiments_shown
from gat.report.experiments import command_table
from gat.report.reading import command_sample
from gat.training.classes import ClassResults
from tests.helpers import record
from tests.report.rows import (
    REPORTS,
    around,
    experiment,
    project,
    publish,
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
        cora_gat=experiment("cora", seeds=10),
        citeseer_gat=experiment("citeseer"),
        pubmed_gat=experiment("pubmed", seeds=6),
    ).table("table2")
    assert cells(table, "Ours", "n", "Paper", "Verdict") == [
        ("83.00 ± 0.16", "5 of 10 seeds", "83.0 ± 0.7", "reproduced"),
        ("", "not run", "72.5 ± 0.7", ""),
        ("70.00 ± 0.16", "5 of 6 seeds", "79.0 ± 0.3", "below"),
    ]
    assert "1 of 6 runs of GAT on Pubmed (seed 5: diverged)" in table.markdown()


@pytest.mark.parametrize("scores", [[0.829], [0.829, 0.829], around(0.829, count=4)])
def test_under_five_seeds_show_the_difference_and_no_verdict(scores):
    table = command_table([command_sample("cora", seeds(scores), None)], Params(), "accuracy")
    assert cells(table, DIFFERENCE, "Verdict") == [("−0.10", "too few seeds")]
    assert table.data[0]["verdict"] == "too few seeds"


@pytest.mark.parametrize(
    ("scores", "wanted"),
    [
        ([0.85, 0.85], "scores 2.00 points above GAT: too few seeds."),
        ([0.85] * 6, "is ahead of GAT by 2.00 points."),
        (around(0.85), "is ahead of GAT by 1.80 to 2.20 points."),
    ],
)
def test_the_command_sets_a_layer_against_gat(scores, wanted):
    samples = [
        command_sample("cora", each, None) for each in (seeds(scores, model="my:Layer"), seeds([0.83] * 6))
    ]
    assert command_table(samples, Params(), "accuracy").text().splitlines()[0].endswith(f"my:Layer {wanted}")


@pytest.mark.parametrize(("margin", "verdict"), [(None, "above"), (0.03, "reproduced")])
def test_the_margin_decides(margin, verdict):
    publish("cora-gat", seeds(around(0.85)))
    table = report(Params(margin=margin), cora_gat=experiment("cora")).table("table2")
    assert table.rows[0]["Verdict"] == verdict


def test_other_settings_get_no_verdict():
    publish("cora-gat", seeds([0.829, 0.831], changes={"lr": 0.1}))
    table = report(cora_gat=experiment("cora")).table("table2")
    assert table.rows[0]["Verdict"] == "modified"
    assert table.notes[:2] == [
        "GAT on Cora is modified: lr=0.1.",
        "Trained before the last edit to params.yaml: GAT on Cora.",
    ]


def test_rows_with_the_same_remark_share_it():
    for name in ("cora", "pubmed"):
        publish(f"{name}-gat", seeds([0.829, 0.831], name, changes={"lr": 0.1}))
    table = report(cora_gat=experiment("cora"), pubmed_gat=experiment("pubmed")).table("table2")
    (note,) = (each for each in table.notes if "lr=0.1" in each)
    assert "GAT on Cora and GAT on Pubmed" in note


def test_edited_code_gets_no_verdict():
    publish(
        "cora-gat", [replace(r, provenance=replace(r.provenance, code="1a")) for r in seeds(around(0.83))]
    )
    table = report(cora_gat=experiment("cora")).table("table2")
    assert table.rows[0]["Verdict"] == "modified"
    assert table.rows[0]["Caveats"] == "5 edited"


def test_an_impossible_edit_leaves_the_rows_readable():
    publish("cora-gat", seeds(around(0.83)))
    table = report(Params(datasets={"cora": {"hidden": [8, 8]}}), cora_gat=experiment("cora"))
    assert "before the last edit" in table.table("table2").notes[0]


@pytest.mark.parametrize(
    ("mean", "step", "words"), [(0.973, 0.002, "agrees with"), (0.9695, 0.001, "differs from")]
)
def test_an_inconclusive_verdict_is_put_in_words(mean, step, words):
    publish("ppi-gat", seeds(around(mean, step), "ppi"))
    table = report(ppi_gat=experiment("ppi")).table("table3")
    assert table.rows[0]["Verdict"] == "inconclusive"
    assert words in table.notes[0]


@pytest.mark.parametrize(
    ("cap", "epochs", "late_gain", "verdict"),
    [
        (500, 500, 0.01, "below"),
        (500, 500, 0.001, "below"),
        (500, 500, None, "below"),  # an older row
        (500, 499, None, "below"),
        (3000, 1600, None, "below"),  # the paper has no cap, so a higher one modifies nothing
        (400, 400, 0, "modified"),
    ],
)
def test_the_cap_withholds_a_verdict_only_where_it_was_set_below_ours(cap, epochs, late_gain, verdict):
    changes = {"max_epochs": cap}
    publish("x", seeds(around(0.9), "ppi", changes=changes, epochs=epochs, late_gain=late_gain))
    assert report(x=experiment("ppi", changes=changes)).table("table3").rows[0]["Verdict"] == verdict


def test_each_row_is_named_with_its_machine():
    publish("ppi-gat", seeds(around(0.973), "ppi"))
    publish("x", seeds(around(0.9), "ppi", "cuda", model="const-gat", backend="torch"))
    table = report(ppi_gat=experiment("ppi"), x=experiment("ppi", "const-gat")).table("table3")
    assert "GAT on PPI ran with the numba backend" in table.origin[0]
    assert "Const-GAT (x) on PPI ran with the torch backend" in table.origin[0]


def test_devices_are_never_pooled():
    on_a_gpu = seeds(around(0.973), "ppi", device="cuda", backend="torch")
    publish("ppi-gat", [*seeds([0.90, 0.92], "ppi"), *on_a_gpu])
    table = report(ppi_gat=experiment("ppi", seeds=5)).table("table3")
    assert cells(table, "Ours", "n") == [("0.9730 ± 0.0016", "5")]
    assert "2 runs of GAT on PPI with the numba backend on a CPU (0.9100 ± 0.0141)" in table.markdown()


def test_kipfs_table_appears_once_it_has_rows():
    kipf = experiment("citeseer", "mlp", 5, {"recipe": "kipf"})
    built = report(citeseer_mlp_kipf=kipf)
    assert "kipf" not in built.pages
    assert "`recipe: kipf`" in built.overview()
    # Rows spell the graph's own scaling as "auto".
    changes = {"recipe": "kipf", "feature_scaling": "auto"}
    publish("citeseer-mlp-kipf", seeds(around(0.45), "citeseer", model="mlp", changes=changes, epochs=200))
    built = report(citeseer_mlp_kipf=kipf)
    assert cells(built.table("kipf"), "Model", "Ours", "Paper", DIFFERENCE) == [
        ("MLP", "45.00 ± 0.16", "46.5", "−1.50")
    ]
    assert "(kipf.md)" in built.overview()
    assert not built.table("table2").rows
    assert "last edit" not in built.table("kipf").text()


def test_shchurs_table_counts_collapses_and_gives_no_verdict():
    variants = {"GCN": {"model": "gcn"}, "loops": {"model": "gcn", "self_loops": True}}
    entry = {"dataset": "amazon-photo", "recipe": "shchur", "splits": 6, "seeds": 1, "variants": variants}
    rows = {
        "base": shchurs_splits([0.9, 0.9, 0.25, 0.9, 0.9, 0.35], "amazon-photo", "gat"),
        "GCN": shchurs_splits(around(0.91), "amazon-photo", "gcn"),
        "loops": shchurs_splits(around(0.92, count=6), "amazon-photo", "gcn", self_loops=True),
    }
    publish_study("s", rows)
    built = report(Params(studies={"s": make_study("s", entry)}))
    built.write_texts(REPORTS)
    table = built.table("shchur")
    assert cells(table, "Model", "n", "Paper", DIFFERENCE, "Caveats", "Verdict") == [
        ("GAT", "6", "85.7 ± 20.3 (second-hand)", "−15.70", "2 collapsed", ""),
        ("GCN", "5 of 6 runs", "91.2 ± 1.2 (second-hand)", "−0.20", "", ""),
        ("GCN (loops)", "6", "91.2 ± 1.2 (second-hand)", "+0.80", "", "modified"),
    ]
    assert len(json.loads((REPORTS / "metrics" / "shchur.json").read_text())) == 3
    assert "Every split was trained with seed 0" in table.markdown()


def test_a_base_that_two_studies_share_is_one_row():
    studies = {}
    for name, patience in [("longer", 100), ("longest", 200)]:
        variants = {name: {"patience": patience}}
        entry = {"dataset": "amazon-photo", "recipe": "shchur", "splits": 5, "seeds": 1, "variants": variants}
        studies[name] = make_study(name, entry)
        base = shchurs_splits(around(0.9), "amazon-photo", "gat")
        variant = shchurs_splits(around(0.9), "amazon-photo", "gat", patience=patience)
        publish_study(name, {"base": base, name: variant})
    table = report(Params(studies=studies)).table("shchur")
    assert cells(table, "Model", "n") == [("GAT", "5"), ("GAT (longer)", "5"), ("GAT (longest)", "5")]


def test_a_variant_without_rows_keeps_its_name():
    variants = {"GCN with self loops": {"model": "gcn", "self_loops": True}}
    study = make_study("s", {"dataset": "cora-lcc", "recipe": "shchur", "variants": variants})
    publish_study("s", {"base": seeds([0.8], "cora-lcc", changes={"recipe": "shchur"})})
    table = report(Params(studies={"s": study})).table("shchur")
    assert cells(table, "Model", "n") == [("GAT", "1 of 30 seeds"), ("GCN with self loops", "not run")]


def test_each_experiment_belongs_to_one_part():
    params = Params(
        datasets={"pubmed": {"metric": "macro_f1"}},
        experiments={
            "a": experiment("cora"),
            "b": experiment("ppi"),
            "c": experiment("cora", "gcn", changes={"recipe": "kipf"}),
            "d": experiment("karate"),
            "e": experiment("cora", "my:Layer"),
            "f": experiment("pubmed"),
            "g": experiment("amazon-photo"),
        },
    )
    made = project(params, **params.experiments)
    shown = ["".join(experiments_shown(made, part)) for part in ("table2", "table3", "kipf", "own")]
    assert shown == ["a", "b", "c", "defg"]


def test_a_project_without_a_paper_has_only_its_own_results():
    publish("cora-gat", seeds(around(0.83)))
    built = report(Params(paper=None), cora_gat=experiment("cora"))
    assert list(built.pages) == ["own"]
    assert cells(built.table("own"), "Model", "Ours") == [("GAT", "83.00 ± 0.16")]
    assert "paper" not in built.overview()


def test_another_metric_is_not_set_beside_the_papers_accuracy():
    changes = {"metric": "macro_f1"}
    publish("f1", seeds(around(0.8), changes=changes))
    built = report(f1=experiment("cora", changes=changes))
    assert not built.table("table2").rows
    assert cells(built.table("own"), "Metric", "Ours") == [("macro-F1 in %", "80.00 ± 0.16")]
    assert built.table("own").data[0]["paper_mean"] is None


def test_a_users_graph_with_a_public_name_is_still_their_own():
    theirs = [
        replace(r, identity=replace(r.identity, fingerprint="other")) for r in seeds([1], "minesweeper")
    ]
    table = command_table([command_sample("minesweeper", theirs, None)], Params(), "accuracy")
    assert (table.title, table.rows[0]["Data"]) == (
        "Test accuracy in %, mean ± std over seeds",
        "minesweeper",
    )


@pytest.mark.slow
def test_own_shows_guessing_each_class_and_the_confusion_matrix():
    requests = {"mine-gat": experiment("mine", seeds=2), "mine-mlp": experiment("mine", "mlp", 2)}
    publish("mine-gat", seeds([0.95, 0.95], "mine"))
    publish("mine-mlp", seeds([0.9, 0.9], "mine", model="mlp"))
    for name, confusion in {
        "gat": [[0, 0, 36], [1, 0, 2], [1, 1, 2]],
        "mlp": [[0, 0, 36], [1, 0, 4]],
    }.items():
        results = ClassResults("accuracy", 0.9, ["ham", "spam"], False, 2, confusion)
        results.write(REPORTS / "classes" / f"mine-{name}.json")
    own = report(**requests).pages["own"]
    table, page = own.table, own.write(REPORTS).read_text()
    assert [list(row.values())[2:] for row in table.rows] == [
        ["accuracy in %", "95.00 ± 0.00", "2", "90.00", ""],
        ["accuracy in %", "90.00 ± 0.00", "2", "90.00", "−5.00, too few seeds"],
    ]
    assert page.count("no better than guessing") == 1
    assert "never predicted" in page
    assert "(classes/mine-mlp.png)" in page
    assert (REPORTS / "classes" / "mine-mlp.png").exists()


def test_a_model_that_the_paper_lacks_is_marked_as_ours():
    publish("ppi-sage", seeds([0.9], "ppi", model="sage"))
    table = report(ppi_sage=experiment("ppi", "sage"), ppi_gat=experiment("ppi")).table("table3")
    assert cells(table, "Model") == [("GraphSAGE (ours)",), ("GAT",)]


def test_a_recipes_table_says_on_which_side_its_unmodified_means_lie():
    publish("a", seeds(around(0.8346), changes={"recipe": "luo"}))
    publish("b", seeds(around(0.831), model="gcn", changes={"recipe": "luo"}))
    publish("c", seeds(around(0.99), model="sage", changes={"recipe": "luo", "lr": 0.3}))
    built = report(**{name: experiment("cora", changes={"recipe": "luo"}) for name in "abc"})
    assert re.findall(r"[−\d][\d.]*", built.pages["luo"].answer) == ["2", "2", "−1.50"]


def test_baselines_stand_in_the_papers_tables_without_a_verdict():
    publish("ppi-nearest", seeds([0.99], "ppi", model="nearest", changes={"hops": 4}))
    publish("cora-label-propagation", seeds([0.713], model="label-propagation"))
    built = report(
        ppi_nearest=experiment("ppi", "nearest", changes={"hops": 4}),
        cora_label_propagation=experiment("cora", "label-propagation"),
    )
    assert [[*built.table(name).rows[0].values()] for name in ("table2", "table3")] == [
        ["Label propagation", "Cora", "71.30", "1", "68.0 (quoted)", "+3.30"],
        ["Nearest training node (ours)", "PPI", "0.9900", "1", "", ""],
    ]
