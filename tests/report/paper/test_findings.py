"""Each finding is written only while the rows bear it out. These are the published rows, altered."""

import re
from dataclasses import replace

import pytest

from gat.project import Project
from gat.report.build import Report
from gat.report.comparisons import tuned_models
from gat.report.paper.claims import BOTH_SKIP, Evidence
from gat.report.paper.findings import findings
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def published():
    return Report(Project(ROOT))


def moved(record, gap):
    names = (name for name in ("test", "tuned_f1") if getattr(record.result, name) is not None)
    return replace(
        record, result=replace(record.result, **{n: getattr(record.result, n) + gap for n in names})
    )


def withdrawn(published, dataset, model, change):
    """The items of the list that say something in place of a finding, each with the first words of that."""
    samples = [
        replace(each, records=list(map(change, each.records)))
        if (each.dataset, each.model) == (dataset, model)
        else each
        for each in published.evidence.samples
    ]
    text = findings(Evidence(published.params, samples), published.leaderboard)
    return {
        (int(line[0]), words) for line in text.splitlines() for words in re.findall(r"\*(T\w+ \w+)", line)
    }


def test_the_findings_take_a_minute_to_read(published):
    assert len(published.findings().split()) <= 180
    assert len(published.overview().split()) <= 3500


def test_the_study_of_the_output_skip_shows_the_gap_that_the_finding_rests_on(published):
    gap = published.evidence.outcomes[BOTH_SKIP]["ppi"].difference.mean
    assert f"({gap:+.4f})" in published.pages["studies/ppi-skip"].answer


@pytest.mark.parametrize(
    ("dataset", "model", "gap", "items"),
    [
        ("pubmed", "gat", 0.03, {1, 2}),
        ("cora", "const-gat", -0.02, {2}),
        ("ppi", "nearest", -0.05, {3}),
        ("ppi-unseen-genes", "gat", 0.2, {3}),
        ("ppi", "const-gat", -0.05, {4}),
        ("amazon-computers", "const-gat", 0.02, {5}),
        ("amazon-photo", "const-gat", -0.2, {5}),
    ],
)
def test_other_scores_withdraw_the_findings_that_rest_on_them(published, dataset, model, gap, items):
    found = withdrawn(published, dataset, model, lambda record: moved(record, gap))
    assert found == {(item, "The rows") for item in items}


def test_rows_with_other_settings_are_no_evidence(published):
    def edited(record):
        return replace(record, identity=replace(record.identity, settings={"lr": 0.3}))

    assert withdrawn(published, "cora", "gat", edited) == {(1, "Too few"), (2, "Too few")}


@pytest.mark.parametrize(
    ("graph", "model", "gap", "splits", "words"),
    [
        ("cora", "gcn", 0.0, 40, []),
        ("cora", "gcn", 0.1, 40, ["The rows"]),
        ("citeseer", "const-gat", -0.02, 40, ["The rows"]),
        ("citeseer", "gatv2", 0.02, 40, ["The rows"]),
        ("pubmed", "gat", 0.1, 40, ["The rows"]),
        ("cora", "gcn", 0.0, 5, ["Too few"]),
        ("pubmed", "gcn", 0.0, 4, ["Too few"]),
    ],
)
def test_other_tuned_scores_withdraw_the_last(published, graph, model, gap, splits, words):
    searches = [
        replace(each, runs=[moved(run, gap * (each.model == model)) for run in each.runs])
        for each in published.searches[graph]
        if each.split <= splits
    ]
    graphs = (published.tuned | {graph: tuned_models(searches, 0.01)}).values()
    assert re.findall(r"\*(T\w+ \w+)", findings(published.evidence, list(graphs))) == words


def test_one_seed_under_a_higher_cap_leaves_the_findings_as_they_are(published):
    (gat,) = (each for each in published.experiments if each.name == "ppi-gat")
    run = moved(gat.records[0], 0.02)
    run = replace(run, identity=replace(run.identity, settings=run.identity.settings | {"max_epochs": 9000}))
    samples = [replace(gat, name="higher", records=[run]), *published.evidence.samples]
    assert findings(Evidence(published.params, samples), published.leaderboard) == published.findings()
