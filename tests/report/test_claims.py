"""The claims at the top of the report follow the rows."""

import pytest

from gat.config.params import Params, Request
from gat.config.study import make_study
from gat.references.velickovic import CLAIMS
from tests.report.rows import REPORTS, around, publish, publish_study, report, seeds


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
    assert opening() == "Table 2 is not tested yet."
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
    assert opening().startswith(f"Table 2 {state} for GAT")
    assert "81.11 on Cora (n = 5; the paper has 83.0)." in opening()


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
    assert "The cap on epochs, not patience, stopped every run." in (REPORTS / "README.md").read_text()


def test_a_claim_follows_an_edit_and_says_so():
    edit = {"dropout": 0.3}
    rows = {"base": seeds(around(0.83), changes=edit), "c": seeds([0.8] * 5, model="const-gat", changes=edit)}
    publish_study("s", rows)
    studies = {"s": make_study("s", {"dataset": "cora", "variants": {"c": {"model": "const-gat"}}})}
    assert claim(report(Params(studies=studies)), "weighing")[1] == "Not tested yet."
    evidence, verdict, _ = claim(report(Params(datasets={"cora": edit}, studies=studies)), "weighing")
    assert "Cora: +3.00 [+2.80, +3.20] points, n = 5, with settings changed in params.yaml." in evidence
    assert verdict == "It holds so far: GAT is ahead on Cora; it is not tested yet on Citeseer and Pubmed."


def test_tuned_rivals_come_from_the_comparisons():
    (REPORTS / "comparisons").mkdir(parents=True)
    (REPORTS / "comparisons" / "c.md").write_text("")
    (REPORTS / "comparisons" / "c.csv").write_text(
        "dataset,model,metric,n,unit,gat_difference,gat_low,gat_high,gat_p_holm\n"
        "cora,gat,accuracy,10,split,,,,\n"
        "cora,mlp,accuracy,10,split,-0.2,-0.3,-0.1,0.001\n"
        "cora,gcn,accuracy,10,split,-0.01,-0.03,0.01,0.4\n"
        "pubmed,gcn,accuracy,10,split,0.02,0.01,0.03,0.01\n"
        "citeseer,mlp,accuracy,10,split,-0.2,-0.3,-0.1,0.001\n"
    )
    evidence, verdict, link = claim(report(Params(comparisons={"c": {}})), "tuned alike")
    assert "Cora: +1.00 [−1.00, +3.00] points, n = 10 splits, against GCN." in evidence
    assert verdict == (
        "It holds in part: GAT is ahead on Citeseer; GAT is behind on Pubmed; GAT has no clear lead on Cora."
    )
    assert link == "[c](comparisons/c.md)"
    assert "- [c](comparisons/c.md)" in (REPORTS / "README.md").read_text()
