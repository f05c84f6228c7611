"""The same runs get the same verdict and the same caveats, wherever they are shown."""

from dataclasses import replace

import pytest

from gat.config.entries import make_study
from gat.config.params import Params
from gat.report.sample import Sample
from gat.report.searches import Search, Trial, write_searches
from tests.report.rows import REPORTS, around, claim, experiment, publish, publish_study, report, seeds


def everywhere(rival, params=None):
    """The CSV rows of Const-GAT beside GAT: in own.csv, in a study and in a comparison. Then the claim's."""
    gat = seeds([0.8] * len(rival))
    publish("gat", gat)
    publish("rival", rival)
    publish_study("s", {"base": gat, "rival": rival})
    found = [Search("cora", r[0].identity.model, 0, "accuracy", [Trial(r[-1], {})], r) for r in (gat, rival)]
    write_searches(REPORTS / "comparisons" / "c", found)
    study = make_study("s", {"dataset": "cora", "variants": {"rival": {"model": "const-gat"}}})
    params = replace(params or Params(), studies={"s": study})
    built = report(replace(params, paper=None), gat=experiment("cora"), rival=experiment("cora", "const-gat"))
    _, of_claim = claim(report(params), "weighing")
    return [built.table(stem).data[1] for stem in ("own", "studies/s", "comparisons/c")], of_claim["Cora"]


@pytest.mark.parametrize(
    ("scores", "tie_margin", "verdict", "of_gat"),
    [
        (around(0.7, count=3), 0.005, "too few seeds", "too few seeds"),
        (around(0.7), 0.005, "behind", "ahead"),
        (around(0.81), 0.005, "ahead", "behind"),
        (around(0.81), 0.02, "the same", "the same"),
        (around(0.784, 0.02), 0.005, "not settled", "not settled"),
    ],
)
def test_one_verdict(scores, tie_margin, verdict, of_gat):
    (own, study, compared), row = everywhere(seeds(scores, model="const-gat"), Params(tie_margin=tie_margin))
    assert [own["gat_verdict"], study["verdict"], compared["gat_verdict"]] == [verdict] * 3
    assert row["Outcome"] == of_gat


def test_one_list_of_caveats():
    runs = seeds(around(0.8, count=7), model="const-gat")
    endings = [{"epochs": 100_000}, {"test": 0.3}, {"test": None, "error": "diverged"}, {"fall": 0.3}]
    runs[:4] = [replace(r, result=replace(r.result, **end)) for r, end in zip(runs, endings, strict=False)]
    runs[4] = replace(runs[4], provenance=replace(runs[4].provenance, code="edited"))
    rows, of_claim = everywhere(runs)
    for row in rows:
        assert [row[name] for name in ("capped", "collapsed", "failed", "edited", "fell", "n")] == [1] * 5 + [
            6
        ]
    assert "Const-GAT: 1 capped, 1 collapsed, 1 failed, 1 edited, 1 fell" in of_claim["Notes"]


@pytest.mark.parametrize(
    ("changes", "ending", "flags"),
    [
        ({}, {"test": 0.41}, ""),
        ({}, {"test": 0.39}, "1 collapsed"),
        ({}, {"test": 0.5, "best_epoch": 1}, "1 collapsed"),
        ({}, {"test": 0.7, "best_epoch": 1}, ""),
        ({"max_epochs": 20}, {"epochs": 20, "fall": 0.3}, "1 capped"),  # patience did not end it
        ({"max_epochs": 20, "patience": None}, {"epochs": 20}, ""),  # the cap is the protocol
        ({}, {"fall": 0.05}, ""),
    ],
)
def test_what_earns_a_caveat(changes, ending, flags):
    sound, odd = seeds([0.8, 0.8], changes=changes)
    assert (
        Sample("", "cora", "gat", [sound, replace(odd, result=replace(odd.result, **ending))]).flags == flags
    )
