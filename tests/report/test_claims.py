"""The claims at the top of the report follow the rows."""

import pytest

from gat.config.params import Params, Request
from gat.config.study import make_study
from gat.references.velickovic import CLAIMS
from tests.report.rows import REPORTS, around, publish, publish_study, report, seeds, shchurs_splits


def claim(built, words):
    """The evidence, verdict and links of the claim that has these words."""
    built.write_all()
    lines = (REPORTS / "README.md").read_text().splitlines()
    (line,) = [line for line in lines if line.startswith("| ") and words in line.split("|")[1]]
    return [cell.strip() for cell in line.split("|")[2:-1]]


def opening():
    return (REPORTS / "README.md").read_text().split("\n\n")[1]


def test_without_rows_nothing_is_tested():
    report().write_overview()
    assert opening() == "The paper's Table 2 is not tested yet."
    assert (REPORTS / "README.md").read_text().count("| Not tested yet. ") == len(CLAIMS) - 1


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
    built = report(Params(studies={"s": study}), **{name: Request(name) for name in scores})
    evidence, found, link = claim(built, "accuracies of Table 2")
    assert "Cora: +0.00 [−0.21, +0.21] points, n = 5." in evidence
    assert found.endswith(verdict)
    assert link == "[table2](table2.md)"
    assert opening().startswith(f"The paper's Table 2 {state} for GAT")
    assert "81.11% on Cora (5 seeds; the paper has 83.0)." in opening()


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        (around(0.934, 0.002), "It holds: GAT is ahead on PPI."),
        (around(0.96, 0.002), "It holds in part: GAT is ahead on PPI, but by less than the paper says."),
        (around(0.973, 0.002), "It is not supported: GAT has no clear lead on PPI."),
        (around(0.98, 0.002), "It is not supported: GAT is behind on PPI."),
        ([0.934] * 4, "It is not settled: there are too few seeds on PPI."),
        ([], "It is not settled: our cap on epochs stopped training before it had converged on PPI."),
    ],
)
def test_a_lead_is_judged_on_converged_seeds(rival, verdict):
    long = {"max_epochs": 3000}
    publish("gat", seeds(around(0.973), "ppi"))
    publish("capped", seeds(around(0.9, count=10), "ppi", model="const-gat", epochs=500))
    if rival:
        publish("long", seeds(rival, "ppi", model="const-gat", changes=long, epochs=1600))
    built = report(
        gat=Request("ppi"), capped=Request("ppi", "const-gat"), long=Request("ppi", "const-gat", 10, long)
    )
    assert claim(built, "0.039")[1] == verdict


def test_one_side_alone_is_shown_but_tests_nothing():
    changes = {"model": "const-gat", "skip": [2, 3]}
    publish_study("s", {"v": seeds([0.979], "ppi", model="const-gat", changes={"skip": [2, 3]}, epochs=500)})
    study = make_study("s", {"dataset": "ppi", "variants": {"v": changes}})
    evidence, verdict, link = claim(report(Params(studies={"s": study})), "skip connection")
    assert "Const-GAT scores 0.9790, n = 1" in evidence
    assert (verdict, link) == ("Not tested yet.", "[s](studies/s.md)")


def test_a_skip_for_const_gat_alone_and_for_both():
    skip = {"skip": [2, 3]}
    variants = {"c": {"model": "const-gat", **skip}, "g": skip}
    rows = {
        "base": seeds(around(0.972), "ppi", epochs=500),
        "c": seeds([0.98] * 5, "ppi", model="const-gat", changes=skip, epochs=500),
        "g": seeds([0.99] * 2, "ppi", changes=skip, epochs=500),
    }
    publish_study("s", rows)
    built = report(Params(studies={"s": make_study("s", {"dataset": "ppi", "variants": variants})}))
    assert claim(built, "skip connection")[:2] == [
        "GAT minus Const-GAT. PPI: −0.0080 [−0.0100, −0.0060] in micro-F1, n = 5.",
        "It is not supported: GAT is behind on PPI.",
    ]
    assert claim(built, "both models")[:2] == [
        "GAT minus Const-GAT. PPI: +0.0100 in micro-F1, n = 2.",
        "It is not settled: there are too few seeds on PPI.",
    ]
    assert "The cap of 500 epochs, not patience, stopped every run." in (REPORTS / "README.md").read_text()


def test_a_claim_follows_an_edit_and_says_so():
    edit = {"dropout": 0.3}
    rows = {"base": seeds(around(0.83), changes=edit), "c": seeds([0.8] * 5, model="const-gat", changes=edit)}
    publish_study("s", rows)
    studies = {"s": make_study("s", {"dataset": "cora", "variants": {"c": {"model": "const-gat"}}})}
    assert claim(report(Params(studies=studies)), "weighing")[1] == "Not tested yet."
    assert "Trained before the last edit to params.yaml: the base on" in (REPORTS / "README.md").read_text()
    evidence, verdict, _ = claim(report(Params(datasets={"cora": edit}, studies=studies)), "weighing")
    assert "Cora: +3.00 [+2.80, +3.20] points, n = 5, with settings changed in params.yaml." in evidence
    assert verdict == "It holds so far: GAT is ahead on Cora; it is not tested yet on Citeseer and Pubmed."


def test_a_capped_rival_is_named_in_the_evidence():
    publish("gat", seeds(around(0.973), "ppi"))
    publish("capped", seeds(around(0.9), "ppi", model="const-gat", epochs=500))
    built = report(gat=Request("ppi"), capped=Request("ppi", "const-gat"))
    assert claim(built, "0.039")[0].endswith("n = 5, with Const-GAT capped at 500 epochs.")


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


def publish_comparison(name, rivals, n=10, trials=24, metric="accuracy"):
    """`rivals` gives, by data set and model, its mean minus GAT's and the corrected p."""
    (REPORTS / "comparisons").mkdir(parents=True, exist_ok=True)
    (REPORTS / "comparisons" / f"{name}.md").write_text("")
    lines = ["dataset,model,metric,trials,n,unit,gat_difference,gat_low,gat_high,gat_p_holm"]
    for dataset, by_model in rivals.items():
        lines.append(f"{dataset},gat,{metric},{trials},{n},split,,,,")
        for model, (gap, p) in by_model.items():
            lines.append(f"{dataset},{model},{metric},{trials},{n},split,{gap},{gap - 0.02},{gap + 0.02},{p}")
    (REPORTS / "comparisons" / f"{name}.csv").write_text("\n".join(lines))


BEATEN = dict.fromkeys(("const-gat", "gcn", "sage", "mlp"), (-0.2, 0.001))


def test_tuned_rivals_come_from_the_comparisons():
    rivals = {
        "cora": {**BEATEN, "gcn": (-0.01, 0.4)},
        "pubmed": {**BEATEN, "gcn": (0.03, 0.01)},
        "citeseer": BEATEN,
    }
    publish_comparison("c", rivals)
    evidence, verdict, link = claim(report(Params(comparisons={"c": {}, "later": {}})), "tuned alike")
    assert "Cora: +1.00 [−1.00, +3.00] points, n = 10 splits, against GCN, after 24 trials each." in evidence
    assert verdict.startswith(
        "It holds in part: GAT is ahead on Citeseer; GAT is behind on Pubmed; GAT has no clear lead on Cora; "
        "it is not tested yet on Minesweeper"
    )
    assert link == "[c](comparisons/c.md)"
    page = (REPORTS / "README.md").read_text()
    assert "and MLP (by 20.00 points). GAT is behind GCN (by 3.00 points)." in page
    assert "The comparison “later” has not been run." in page


@pytest.mark.parametrize(
    ("rivals", "options", "verdict"),
    [
        (BEATEN, {}, "It holds so far: GAT is ahead on Cora;"),
        ({"mlp": BEATEN["mlp"]}, {}, "It is not settled: GAT is ahead of the rivals tried on Cora, but some"),
        (BEATEN, {"n": 4}, "It is not settled: there are too few splits on Cora;"),
        (BEATEN, {"metric": "macro_f1"}, "Not tested yet."),
    ],
)
def test_a_partial_comparison_does_not_prove_the_claim(rivals, options, verdict):
    publish_comparison("c", {"cora": rivals}, **options)
    assert claim(report(Params(comparisons={"c": {}})), "tuned alike")[1].startswith(verdict)


def test_a_comparison_on_a_toy_graph_is_shown_but_decides_nothing():
    publish_comparison("c", {"karate": BEATEN})
    assert claim(report(Params(comparisons={"c": {}})), "tuned alike")[1] == "Not tested yet."
    assert "On Karate, each model had 24 trials" in (REPORTS / "README.md").read_text()


def test_the_larger_search_decides_whatever_it_found():
    publish_comparison("small", {"cora": BEATEN}, trials=2)
    publish_comparison("large", {"cora": {**BEATEN, "gcn": (0.03, 0.01)}})
    built = report(Params(comparisons={"small": {}, "large": {}}))
    assert claim(built, "tuned alike")[2] == "[large](comparisons/large.md)"
