"""The GAT paper's claims and our tests of them. Rows are found by their settings, never by name or score."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gat.analysis import stats
from gat.config.params import Params
from gat.references.velickovic import TABLE_2, TABLE_3
from gat.report.experiments import Reproduction
from gat.report.figures import Bar, draw_bars
from gat.report.notes import rule
from gat.report.page import Page, Picture
from gat.report.reading import asked_for, departures
from gat.report.sample import Sample, contrasts
from gat.report.table import Links, Table
from gat.report.wording import counted, title_of

STEM, FIGURE = "claims", "figures/claims"


@dataclass(frozen=True, eq=False)
class Claim:
    """GAT minus a rival model, or else minus the paper's score."""

    label: str
    text: str
    datasets: Sequence[str]
    rival: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the paper's settings, for both models
    rival_changes: Mapping[str, Any] = field(default_factory=dict)
    by_split: bool = False
    claimed: Mapping[str, float] = field(default_factory=dict)  # the paper's difference


SHORTEST_PPI = {"max_epochs": TABLE_3.lowest_cap}  # rows with a higher cap match too

ACCURACY = Claim(
    "Our GAT minus the paper's",
    "The paper claims the scores of Table 2. We follow the protocol of the authors' code and of their "
    "replies to issues, in our own implementation. The study recipes also tries "
    "the paper's text alone.",
    TABLE_2.datasets,
)
MICRO_F1 = Claim(
    "Our GAT minus the paper's, in Table 3",
    "The authors released no PPI script, so the batches' order, the kept epoch and the cap are our choices.",
    TABLE_3.datasets,
    changes=SHORTEST_PPI,
)
OVER_GCN = Claim(
    "GAT minus GCN-64",
    "The paper claims a lead on Cora and Citeseer, and a tie on Pubmed. GCN-64's settings are our "
    "assumption, since the paper gives only its width.",
    TABLE_2.datasets,
    "gcn64",
    claimed={"cora": 0.015, "citeseer": 0.016, "pubmed": 0},
)
OVER_EQUAL_WEIGHTS = Claim(
    "GAT minus Const-GAT",
    "If that lead came from attention, GAT would beat equal weights. Const-GAT has the settings that the "
    "authors tuned for GAT.",
    TABLE_2.datasets,
    "const-gat",
)
ON_RANDOM_SPLITS = Claim(
    "GAT minus GCN-64, on random splits",
    "Our test of whether the lead is owed to one choice of training nodes. GCN-64 stops by GAT's rule here.",
    TABLE_2.datasets,
    "gcn64",
    rival_changes={"recipe": "gat-stopping"},
    by_split=True,
)
AMAZON = Claim(
    "GAT minus Const-GAT, in a follow-up",
    "Shchur et al.'s settings, with the GAT paper's patience of 100. We chose both graphs and the patience "
    "after seeing the study shchur, on the same splits, so this is no independent test. That study has "
    "their patience of 50, with which GAT's collapses can outweigh any lead.",
    ("amazon-computers", "amazon-photo"),
    "const-gat",
    {"recipe": "shchur", "patience": 100},
    by_split=True,
)
ON_PPI = Claim(
    "GAT minus Const-GAT, in the paper's network",
    "The paper takes this lead to show that attention matters.",
    TABLE_3.datasets,
    "const-gat",
    SHORTEST_PPI,
    {"max_epochs": Params().presets("ppi", "const-gat")["max_epochs"]},  # it learns far more slowly
    claimed={"ppi": 0.039},
)
BOTH_SKIP = Claim(
    "GAT minus Const-GAT, both with an output skip",
    "Our test, like against like. Without a skip connection, Const-GAT's output layer can only average a "
    "node with its neighbours, while GAT's can attend to the node itself.",
    TABLE_3.datasets,
    "const-gat",
    SHORTEST_PPI | {"skip": [2, 3]},
)
CLAIMS = (ACCURACY, MICRO_F1, OVER_GCN, OVER_EQUAL_WEIGHTS, ON_RANDOM_SPLITS, AMAZON, ON_PPI, BOTH_SKIP)


class Outcome(NamedTuple):
    """One claim on one data set."""

    sides: Sequence[Sample]  # GAT's, and then the rival's if there is one
    difference: stats.Difference
    n: int
    verdict: str
    words: str  # the verdict as a table shows it
    margin: float


@dataclass(frozen=True)
class Evidence:
    params: Params  # for the margins alone: an edit to a setting there must not change what a claim is about
    samples: Sequence[Sample]

    @cached_property
    def outcomes(self) -> dict[Claim, dict[str, Outcome]]:
        """For each claim, the data sets that have rows."""
        return {claim: self._leads(claim) if claim.rival else self._scores(claim) for claim in CLAIMS}

    def matching(
        self, dataset: str, model: str, changes: Mapping[str, Any], by_split: bool = False
    ) -> list[Sample]:
        """The samples that checked code trained with the built-in settings and these changes."""
        wanted = asked_for(Params(), dataset, model, changes)
        return [
            each
            for each in self.samples
            if (each.dataset, each.model, each.by_split) == (dataset, model, by_split) and each.scores
            if wanted and not departures(wanted, each) and not each.caveats["edited"]
        ]

    def _scores(self, claim: Claim) -> dict[str, Outcome]:
        found = {}
        for dataset in claim.datasets:
            if samples := self.matching(dataset, "gat", claim.changes):
                row = Reproduction(max(samples, key=_strength), self.params.margin)
                if row.difference and row.allowed_gap:
                    n, verdicts = len(row.sample.scores), (row.verdict, row.verdict)
                    found[dataset] = Outcome([row.sample], row.difference, n, *verdicts, row.allowed_gap)
        return found

    def _leads(self, claim: Claim) -> dict[str, Outcome]:
        family, margin = [], self.params.tie_margin
        for dataset in claim.datasets:
            ours = self.matching(dataset, "gat", claim.changes, claim.by_split)
            rivals = self.matching(
                dataset, claim.rival, {**claim.changes, **claim.rival_changes}, claim.by_split
            )
            if ours and rivals:
                family.append(max(itertools.product(ours, rivals), key=lambda pair: _strength(*pair)))
        return {
            each.ours.dataset: Outcome(
                [each.ours, each.theirs], each.difference, each.n, each.verdict, each.outcome, margin
            )
            for each in filter(None, contrasts(family, margin))
        }


def _strength(*sides: Sample) -> tuple[int, ...]:
    """Prefers enough runs for a verdict, then sides from one page, then few capped runs, then many runs."""
    n = len(set.intersection(*(set(each.by_unit) for each in sides)))
    capped = sum(len(each.caveats["capped"]) for each in sides)
    return min(n, stats.MIN_PAIRS), len({each.page for each in sides}) == 1, -capped, n


def claims_page(evidence: Evidence) -> Page:
    rows, data, bars = [], [], []
    found = [(claim, *each) for claim in CLAIMS for each in evidence.outcomes[claim].items()]
    for claim, dataset, each in found:
        unit, claimed = each.sides[0].unit, claim.claimed.get(dataset)
        rows.append(
            {
                "Test": claim.label,
                "Data": title_of(dataset),
                "Difference [95% interval]": unit.interval(each.difference, each.n >= stats.MIN_PAIRS),
                "n": counted(each.n, each.sides[0].unit_name),
                "Paper": "" if claimed is None else unit.signed(claimed),
                "Verdict": each.words,
                "Notes": "; ".join(f"{title_of(s.model)}: {s.flags}" for s in each.sides if s.flags),
                "Page": Links.to_page(*(side.page for side in each.sides)),
            }
        )
        gap = dict(zip(("difference", "low", "high", "p"), each.difference, strict=True))
        data.append({"test": claim.label, "dataset": dataset, "n": each.n, **gap, "verdict": each.verdict})
        ends = each.difference[1:3] if each.n >= stats.MIN_PAIRS else (None, None)
        point = each.verdict, each.difference.mean, *ends, each.margin, claimed
        bars.append(Bar(claim.label, f"{title_of(dataset)}, n = {each.n}", *point))
    notes = [
        "Differences are in points of accuracy, and on PPI in micro-F1. A test or a data set is missing here "
        "if it has no rows with the published settings.",
        *(f"{claim.label}. {claim.text}" for claim in CLAIMS),
        rule(evidence.params.tie_margin, "one test's data sets"),
    ]
    table = Table("The paper's claims, and our tests of them", rows, data, notes)
    table = table.traced_to([each.sides for *_, each in found]).without_empty("Notes")
    return Page(STEM, table, pictures=[Picture(FIGURE, draw_bars, (bars, "difference, in points"))])
