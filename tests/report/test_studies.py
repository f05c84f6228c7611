"""A study's variants against their base."""

from dataclasses import replace

import pytest

from gat.config.entries import make_study
from gat.config.execution import Execution
from gat.config.params import Params
from gat.errors import InputError
from gat.report.reading import study_samples
from gat.report.studies import study_page
from gat.runs.job import make_job
from gat.store.rows import Row
from tests.helpers import record
from tests.report.rows import around, seeds, study_rows

DIFFERENCE = "Difference [95% interval]"
BASE = [0.6, 0.65, 0.7, 0.75, 0.8]


def table_of(entry, variants, params=None):
    study = make_study("s", {"dataset": "cora", "seeds": 5, **entry})
    params = params or Params()
    return study_page(study, study_samples(params, study, study_rows(variants)), params).table


def shifted(gaps, **options):
    return seeds([score + gap for score, gap in zip(BASE, gaps, strict=False)], **options)


def test_a_study_pairs_by_seed_corrects_p_and_picks_on_validation():
    variants = {
        "base": seeds(BASE, val=0.5),
        "lr=0.1": shifted(around(0.01, 0.01), changes={"lr": 0.1}, val=0.4)[::-1],
        "lr=0.2": shifted(around(-0.04, 0.01), changes={"lr": 0.2}, val=0.6),
        "lr=0.005": seeds(BASE, val=0.5),
    }
    table = table_of({"grid": {"lr": [0.1, 0.2, 0.005]}}, variants)
    # The error is 0.707 points, and for two differences t(4) is 3.495. t = 1.414 has p = 0.230, and
    # t = 5.657 has p = 0.0048.
    assert [(row[DIFFERENCE], row["Verdict"]) for row in table.rows] == [
        ("", ""),
        ("+1.00 [−1.47, +3.47]", "not settled"),
        ("−4.00 [−6.47, −1.53]", "behind"),
        ("", "same as base"),
    ]
    assert [row["p_holm"] for row in table.data[1:3]] == pytest.approx([0.230, 0.0096], abs=5e-4)
    assert table.lead == ["Behind GAT (70.00 ± 7.91): “lr=0.2” (−4.00). Not settled: “lr=0.1” (+1.00)."]
    assert table.notes[0] == "The best by mean validation score: “lr=0.2” on Cora."


def test_a_stepwise_study_sets_each_variant_against_the_one_before():
    steps = {"a": {"lr": 0.1}, "b": {"lr": 0.2}}
    rows = {"base": seeds(BASE), "a": shifted([0.05] * 5, changes=steps["a"])}
    rows["b"] = shifted(around(0.04), changes=steps["b"])
    table = table_of({"variants": steps, "stepwise": True}, rows)
    assert [row["difference"] for row in table.data] == [None, pytest.approx(0.05), pytest.approx(-0.01)]
    assert [each.name for each in table.sources[2][DIFFERENCE]] == ["b", "a"]


def test_a_variant_without_randomness_is_whole_with_one_run_and_meets_every_seed():
    rows = {"base": seeds(BASE), "v": seeds([0.5], model="nearest", epochs=0, parameters=0)}
    row = table_of({"variants": {"v": {"model": "nearest"}}}, rows).rows[1]
    shown = [row[name] for name in ("Test", "n", DIFFERENCE, "Verdict", "Epochs")]
    assert shown == ["50.00", "1", "−20.00 [−29.82, −10.18]", "behind", ""]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["layers.appnp:Appnp", "torch_geometric.nn:SAGEConv"])
def test_a_users_class_is_outdated_by_an_edit_and_not_by_what_it_decides(real, model):
    def outdated(now, **entry):
        study = make_study("s", {"dataset": "karate", "model": model, "variants": {"v": {}}, **entry})
        return study_samples(now, study, [Row(trained, "base")])[0].outdated

    params = Params(datasets={"karate": {"activation": "relu", "attention_dropout": 0.1, "dropout": 0.2}})
    job = make_job(params, real("karate"), model, {}, [0], Execution(device="cpu"), check=False)
    trained = replace(record(), identity=job.identity)
    assert not outdated(params)
    assert outdated(params, dropout=0.3) and outdated(params, lr=0.1)
    assert outdated(replace(params, datasets={"karate": {**params.datasets["karate"], "lr": 0.1}}))


def test_a_classifier_is_not_taken_for_a_network_before_it_is_imported(real):
    model = "sklearn.linear_model:LogisticRegression"
    params = Params(datasets={"karate": {"lr": 0.1}})
    study = make_study("s", {"dataset": "karate", "model": model, "variants": {"alone": {"hops": 0}}})
    assert not params.skipped(study)
    arguments = {"hops": 0}, [0], Execution(device="cpu")
    trained = replace(record(), identity=make_job(params, real("karate"), model, *arguments).identity)
    samples = study_samples(params, study, [Row(trained, "alone")])
    assert [each.outdated for each in samples if each.records] == [False]
    with pytest.raises(InputError, match="hops has no effect"):
        make_job(params, real("karate"), "layers.gcnii:build", *arguments)


@pytest.mark.parametrize(
    ("grid", "drawn"),
    [
        ({"lr": [0.1, 0.001, 0.01]}, True),
        ({"lr": [0.1, 0.01], "dropout": [0.1]}, False),
        ({"self_loops": [True, False]}, False),
    ],
)
def test_a_grid_over_one_number_is_drawn_as_a_curve(grid, drawn):
    study = make_study("s", {"dataset": "cora", "seeds": 5, "grid": grid})
    rows = {f"lr={lr}": seeds(around(0.5 + lr), changes={"lr": lr}, val=0.4) for lr in (0.1, 0.001, 0.01)}
    page = study_page(study, study_samples(Params(), study, study_rows(rows)), Params())
    assert [each.stem for each in page.pictures] == ["studies/s", *["studies/s-grid"] * drawn]
    for picture in page.pictures[1:]:
        (axes,) = picture.draw(*picture.data).axes
        test, val = (line.get_xydata().astype(float) for line in axes.lines)
        assert test.ravel() == pytest.approx([0.001, 50.1, 0.01, 51, 0.1, 60])
        assert (val[:, 1].tolist(), axes.get_xscale()) == ([40] * 3, "symlog")


def test_the_split_is_the_unit_where_there_are_splits():
    variants = {"base": [], "v": []}
    for split in range(1, 6):
        variants["base"] += seeds([0.4, 0.6], changes={"split": split})
        variants["v"] += seeds([0.5 + split / 100] * 2, changes={"split": split, "lr": 0.1})
    entry = {"seeds": 2, "splits": 5, "variants": {"v": {"lr": 0.1}}}
    table = table_of(entry, variants)
    assert (table.rows[1]["n"], table.rows[1][DIFFERENCE]) == ("5 × 2", "+3.00 [+1.04, +4.96]")
    assert "last edit" not in table.text()
    assert table_of(entry, {**variants, "v": variants["v"][:8]}).rows[1]["Verdict"] == "too few splits"


def test_variants_with_few_seeds_or_none():
    changes = {"two": {"lr": 0.1}, "alike": {"lr": 0.2}, "none": {"lr": 0.3}, "f1": {"metric": "macro_f1"}}
    variants = {
        "base": seeds(BASE),
        "two": shifted([-0.01] * 2, changes=changes["two"], device="cuda"),
        "alike": shifted([-0.01] * 5, changes=changes["alike"]),
        "f1": seeds(BASE, changes=changes["f1"]),
    }
    table = table_of({"variants": changes}, variants)
    assert [(row["n"], row[DIFFERENCE], row["Verdict"]) for row in table.rows[1:]] == [
        ("2 of 5 seeds", "−1.00", "too few seeds"),
        ("5", "−1.00", "not settled"),
        ("not run", "", ""),
        ("5", "", "another metric"),
    ]
    assert "Trained on another device than the base: “two” on Cora." in table.notes
    assert all(row["p"] is None or row["p"] > 0 for row in table.data)


def test_a_variant_is_shown_without_its_base():
    table = table_of({"variants": {"v": {"lr": 0.1}}}, {"v": seeds(BASE, changes={"lr": 0.1})})
    assert [(row["n"], row["Test"]) for row in table.rows] == [("not run", ""), ("5", "70.00 ± 7.91")]


def test_what_has_no_runs_is_named():
    entry = {"dataset": ["cora", "pubmed"], "variants": {"v": {"lr": 0.1}}}
    assert table_of(entry, {}).text().count("not been run") == 1
    (missing, *_) = table_of(entry, {"base": seeds(BASE)}).notes
    assert missing == "There are no runs of “v” on Cora, the base on Pubmed and “v” on Pubmed."


def test_a_variant_may_ask_for_fewer_seeds():
    variants = {"base": seeds(BASE), "v": shifted([0.01, 0.02], changes={"lr": 0.1})}
    row = table_of({"variants": {"v": {"lr": 0.1, "seeds": 2}}}, variants).rows[1]
    assert (row["n"], row[DIFFERENCE], row["Ahead in"]) == ("2", "+1.50", "2 of 2")


def test_the_table_says_why_a_variant_is_left_out():
    edit = {"dropout": 0.0}
    entry = {"variants": {"one mask": {"per_head_masks": False}, "no dropout": edit}}
    variants = {"base": seeds(BASE, changes=edit), "no dropout": seeds(BASE, changes=edit)}
    table = table_of(entry, variants, Params(datasets={"cora": edit}))
    assert [(row["n"], row["Verdict"]) for row in table.rows[1:]] == [
        ("left out", ""),
        ("5", "same as base"),
    ]
    assert table.notes[0] == (
        "“one mask” on Cora is left out: per_head_masks has no effect here: there is no input dropout."
    )


def test_a_broken_base_leaves_the_rows_readable():
    params = Params(datasets={"cora": {"hidden": [8, 8]}})
    table = table_of({"variants": {"v": {"lr": 0.1}}}, {"base": seeds(BASE)}, params)
    assert table.rows[0]["Test"] == "70.00 ± 7.91"
    assert "cannot run as params.yaml now stands. The base of s on cora: heads needs 3" in table.notes[0]
