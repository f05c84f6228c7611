"""The claims at the top of the report follow the rows."""

import pytest

from gat.config.entries import make_study
from gat.config.params import Params
from gat.references.velickovic import CLAIMS
from gat.report.guessing import guessing_table
from tests.report.rows import (
    around,
    experiment,
    publish,
    publish_comparison,
    publish_study,
    report,
    seeds,
    shchurs_splits,
)


def claim(built, words):
    """The evidence, verdict and links of the claim that has these words."""
    lines = built.overview().splitlines()
    (line,) = [line for line in lines if line.startswith("| ") and words in line.split("|")[1]]
    return [cell.strip() for cell in line.split("|")[2:-1]]


def opening(built):
    return built.overview().split("\n\n")[1]


def test_without_rows_nothing_is_tested():
    assert opening(report()) == "The paper's Table 2 is not tested yet."
    assert report().overview().count("| Not tested yet. ") == len(CLAIMS) - 1


@pytest.mark.parametrize(
    ("pubmed", "verdict", "state"),
    [
        (around(0.79), "It holds: GAT reproduces the paper's score on Cora, Citeseer and Pubmed.", "holds"),
        (around(0.77), "; GAT scores below the paper on Pubmed.", "does not hold"),
        ([0.79], "; there are too few seeds on Pubmed.", "is not settled"),
    ],
)
def test_table_2_and_the_papers_text(pubmed, verdict, state):
    scores = {"cora": around(0.83), "citeseer": around(0.725), "pubmed": pubmed}
    for dataset, values in scores.items():
        publish(dataset, seeds(values, dataset))
    publish_study("s", {"text": seeds(around(0.8111), changes={"recipe": "paper-text"})})
    study = make_study("s", {"dataset": "cora", "variants": {"text": {"recipe": "paper-text"}}})
    built = report(Params(studies={"s": study}), **{name: experiment(name) for name in scores})
    evidence, found, link = claim(built, "accuracies of Table 2")
    assert "Cora: +0.00 [−0.21, +0.21] points, n = 5." in evidence
    assert found.endswith(verdict)
    assert link == "[table2](table2.md)"
    assert opening(built).startswith(f"The paper's Table 2 {state} for GAT")
    assert "81.11% on Cora (5 seeds; the paper has 83.0)." in opening(built)


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        (around(0.934, 0.002), "It holds: GAT is ahead on PPI."),
        (around(0.96, 0.002), "It holds in part: GAT is ahead on PPI, but by less than the paper says."),
        (around(0.973, 0.002), "It is not supported: the two score the same on PPI."),
        (around(0.97, 0.01), "It is not settled: the difference is not settled on PPI."),
        (around(0.98, 0.002), "It is not supported: GAT is behind on PPI."),
        ([0.934] * 4, "It is not settled: there are too few seeds on PPI."),
        ([], "It is not settled: our cap on epochs stopped training before it had converged on PPI."),
    ],
)
def test_a_lead_is_judged_on_converged_seeds(rival, verdict):
    long = {"max_epochs": 4000}
    publish("gat", seeds(around(0.973), "ppi"))
    publish("capped", seeds(around(0.9, count=10), "ppi", model="const-gat", epochs=3000))
    if rival:
        publish("long", seeds(rival, "ppi", model="const-gat", changes=long, epochs=1600))
    built = report(
        gat=experiment("ppi"),
        capped=experiment("ppi", "const-gat"),
        long=experiment("ppi", "const-gat", 10, long),
    )
    assert claim(built, "0.039")[1] == verdict


def test_a_skip_for_const_gat_alone_and_for_both():
    skip = {"skip": [2, 3], "max_epochs": 500}
    variants = {"c": {"model": "const-gat", **skip}, "g": skip}
    rows = {
        "base": seeds(around(0.972), "ppi", epochs=500),
        "c": seeds([0.98] * 5, "ppi", model="const-gat", changes=skip, epochs=500),
        "g": seeds([0.99] * 2, "ppi", changes=skip, epochs=500),
    }
    publish_study("s", rows)
    built = report(Params(studies={"s": make_study("s", {"dataset": "ppi", "variants": variants})}))
    assert claim(built, "skip connection")[:2] == [
        "GAT minus Const-GAT. PPI: −0.0080 [−0.0100, −0.0060] in micro-F1, "
        "n = 5 (GAT: 5 capped; Const-GAT: 5 capped).",
        "It is not supported: GAT is behind on PPI.",
    ]
    assert claim(built, "both models")[:2] == [
        "GAT minus Const-GAT. PPI: +0.0100 in micro-F1, n = 2 (GAT: 2 capped; Const-GAT: 5 capped).",
        "It is not settled: there are too few seeds on PPI.",
    ]


def test_a_claim_follows_an_edit_and_says_so():
    edit = {"dropout": 0.3}
    rows = {"base": seeds(around(0.83), changes=edit), "c": seeds([0.8] * 5, model="const-gat", changes=edit)}
    publish_study("s", rows)
    studies = {"s": make_study("s", {"dataset": "cora", "variants": {"c": {"model": "const-gat"}}})}
    assert claim(report(Params(studies=studies)), "weighing")[1] == "Not tested yet."
    assert (
        "Trained before the last edit to params.yaml: the base on"
        in report(Params(studies=studies)).overview()
    )
    evidence, verdict, _ = claim(report(Params(datasets={"cora": edit}, studies=studies)), "weighing")
    assert "Cora: +3.00 [+2.80, +3.20] points, n = 5, with settings changed in params.yaml." in evidence
    assert verdict == "It holds so far: GAT is ahead on Cora; it is not tested yet on Citeseer and Pubmed."


def test_other_graphs_are_judged_against_gcn_with_self_loops():
    variants = {"GCN": {"model": "gcn"}, "loops": {"model": "gcn", "self_loops": True}}
    entry = {"dataset": "cora-lcc", "recipe": "shchur", "splits": 5, "seeds": 1, "variants": variants}
    rows = {
        "base": shchurs_splits(around(0.82), "cora-lcc", "gat"),
        "GCN": shchurs_splits([0.7] * 5, "cora-lcc", "gcn"),
        "loops": shchurs_splits([0.83] * 5, "cora-lcc", "gcn", self_loops=True),
    }
    publish_study("s", rows)
    evidence, verdict, _ = claim(report(Params(studies={"s": make_study("s", entry)})), "leads GCN")
    assert evidence.endswith("−1.00 [−1.20, −0.80] points, n = 5 splits.")
    assert verdict.startswith("It is not supported: GAT is behind on Cora")
    assert "; it is not tested yet on Citeseer" in verdict


def test_other_graphs_are_judged_against_equal_attention():
    variants = {"equal": {"model": "const-gat"}}
    entry = {"dataset": "cora-lcc", "recipe": "shchur", "splits": 5, "seeds": 1, "variants": variants}
    rows = {
        "base": shchurs_splits(around(0.82), "cora-lcc", "gat"),
        "equal": shchurs_splits([0.8] * 5, "cora-lcc", "const-gat"),
    }
    publish_study("s", rows)
    evidence, verdict, _ = claim(report(Params(studies={"s": make_study("s", entry)})), "six graphs too")
    assert evidence.endswith("+2.00 [+1.80, +2.20] points, n = 5 splits.")
    assert "GAT is ahead on Cora" in verdict


def splits(mean, step=0.0, count=5):
    return [[score] for score in around(mean, step, count)]


def beaten(count=5):
    rivals = dict.fromkeys(("const-gat", "gcn", "sage", "mlp"), splits(0.6, 0.001, count))
    return {"gat": splits(0.8, count=count), **rivals}


def test_tuned_rivals_come_from_the_comparisons():
    scores = {
        "cora": beaten() | {"gcn": splits(0.79, 0.02)},
        "citeseer": beaten(),
        "pubmed": beaten() | {"gcn": splits(0.83, 0.001), "sage": splits(0.84, 0.05)},
        "squirrel-filtered": beaten() | {"mlp": splits(0.8, 0.001)},
    }
    publish_comparison("c", scores)
    built = report(Params(comparisons={"c": {}, "later": {}}))
    evidence, verdict, link = claim(built, "tuned alike")
    assert "Cora: +1.00 [−2.93, +4.93] points, n = 5 splits, against GCN, after 2 trials each." in evidence
    assert "Pubmed: −3.00 [−3.20, −2.80] points, n = 5 splits, against GCN" in evidence
    assert verdict.startswith(
        "It holds in part: GAT is ahead on Citeseer; GAT is behind on Pubmed; the two score the same on "
        "Squirrel (filtered); the difference is not settled on Cora; it is not tested yet on Minesweeper"
    )
    assert link == "[c](comparisons/c.md)"
    assert "The comparison “later” has no rows." in built.overview()


@pytest.mark.parametrize(
    ("models", "metric", "verdict"),
    [
        (beaten(), "accuracy", "It holds so far: GAT is ahead on Cora;"),
        (beaten() | {"gcn": splits(0.78, 0.03)}, "accuracy", "It is not settled: the difference is not"),
        (
            {m: beaten()[m] for m in ("gat", "mlp")},
            "accuracy",
            "It is not settled: GAT is ahead of the rivals",
        ),
        (beaten(4), "accuracy", "It is not settled: there are too few splits on Cora;"),
        (beaten(), "macro_f1", "Not tested yet."),
    ],
)
def test_a_partial_or_unclear_comparison_decides_nothing(models, metric, verdict):
    publish_comparison("c", {"cora": models}, metric=metric)
    assert claim(report(Params(comparisons={"c": {}})), "tuned alike")[1].startswith(verdict)


def test_a_comparison_on_a_toy_graph_is_shown_but_decides_nothing():
    publish_comparison("c", {"karate": beaten()})
    built = report(Params(comparisons={"c": {}}))
    assert claim(built, "tuned alike")[1] == "Not tested yet."
    assert "On Karate, GAT has the best mean." in built.overview()


def test_the_larger_search_decides_whatever_it_found():
    publish_comparison("small", {"cora": beaten()})
    publish_comparison("large", {"cora": beaten() | {"gcn": splits(0.83, 0.001)}}, trials=3)
    built = report(Params(comparisons={"small": {}, "large": {}}))
    assert claim(built, "tuned alike")[2] == "[large](comparisons/large.md)"


def test_unseen_genes_are_set_against_guessing_and_the_control():
    def on(dataset, tuned_f1):
        more = {"guess_f1": 0.52, "mean_auc": 0.61}
        return [
            seeds([0.4], dataset, changes={"split": split % 5}, tuned_f1=score, **more)[0]
            for split, score in enumerate(tuned_f1, start=1)
        ]

    studies = {}
    for name, scores in (("ppi-unseen-genes", around(0.56, 0.01)), ("ppi-seen-genes", [0.95])):
        publish_study(name, {"base": on(name, scores)})
        studies[name] = make_study(name, {"dataset": name, "splits": len(scores), "grid": {"lr": [0.1]}})
    built = report(Params(studies=studies))
    evidence, verdict, _ = claim(built, "never seen")
    assert "+0.0400 [+0.0204, +0.0596] in micro-F1, n = 5 splits" in evidence
    assert "scores 0.9500, so the fall from it is 0.4100 (n = 1)" in evidence
    assert verdict.startswith("It holds")
    table = guessing_table(built.studies["ppi-unseen-genes"], 0.005)
    assert [(row["Test micro-F1"], row["Mean ROC-AUC"]) for row in table.rows] == [
        ("0.5600 ± 0.0158", "0.6100 ± 0.0000"),
        ("0.5200 ± 0.0000", "0.5000"),
    ]
