"""The findings. Each is a written sentence with numbers from the rows, which returns "" if it is untrue."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gat.analysis import stats
from gat.analysis.runs import setting
from gat.analysis.standings import best_by_validation
from gat.config.searches import LEAST_TRIALS, SHARED
from gat.report.comparisons import Tuned
from gat.report.guessing import against_guessing
from gat.report.paper import claims
from gat.report.paper.claims import Claim, Evidence, Outcome
from gat.report.sample import Contrast, Sample, contrasts
from gat.report.wording import listed
from gat.settings import Settings

NEAR_GUESSING = 0.1  # in micro-F1
_HYPERPARAMETERS = ("lr", "weight_decay_on", "bias", "activation", "dropout")  # the defaults are GAT's
# From GCN-64 towards GAT, as in the study gcn-to-gat.
_STEPS: list[tuple[str, dict[str, Any]]] = [
    ("gcn64", {}),
    ("gcn64", {"recipe": "gat-stopping"} | {key: getattr(Settings, key) for key in _HYPERPARAMETERS}),
    ("const-gat", {"hidden": [64], "heads": [1, 1], "attention_dropout": 0.0, "value_dropout": 0.0}),
    ("const-gat", {"hidden": [64], "heads": [1, 1]}),
]


class MissingRowsError(Exception):
    """A finding lacks rows with the published settings, or has too few for a verdict."""


class Rows(NamedTuple):
    evidence: Evidence
    leaderboard: Sequence[Sequence[Tuned]]  # the tuned models on each graph

    def outcomes(self, claim: Claim, *datasets: str) -> list[Outcome]:
        found = [self.evidence.outcomes[claim].get(name) for name in datasets or claim.datasets]
        if not all(each and each.n >= stats.MIN_PAIRS for each in found):
            raise MissingRowsError
        return list(filter(None, found))

    def sample(self, dataset: str, model: str, by_split: bool = False, **changes: Any) -> Sample:
        if not (found := self.evidence.matching(dataset, model, changes, by_split)):
            raise MissingRowsError
        return max(found, key=lambda each: len(each.scores))


def _points(outcomes: Sequence[Outcome | Contrast]) -> str:
    return listed([f"{100 * abs(each.difference.mean):.1f}" for each in outcomes])


def _all(outcomes: Sequence[Outcome | Contrast], verdict: str) -> bool:
    return all(each.verdict == verdict for each in outcomes)


def _table_2(rows: Rows) -> str:
    found = rows.outcomes(claims.ACCURACY)
    scores = listed([f"{100 * each.sides[0].score:.1f}" for each in found])
    return _all(found, stats.REPRODUCED) * (
        "With the authors' settings, our implementation reproduces the paper's accuracy on Cora, Citeseer "
        f"and Pubmed ({scores}%)."
    )


def _table_3(rows: Rows) -> str:
    (found,) = rows.outcomes(claims.MICRO_F1)
    (gat,) = found.sides
    caps = [setting(record, "max_epochs") for record in gat.caveats["capped"]]
    cap = f" ({len(caps)} of {found.n} runs capped at {caps[0]:,} epochs)" if caps else ""
    return (found.verdict == stats.REPRODUCED or found.difference.may_be_noise) * (
        f"On PPI its micro-F1 of {gat.score:.3f} agrees with the paper's "
        f"{gat.score - found.difference.mean:.3f}{cap}."
    )


def _not_attention(rows: Rows) -> str:
    lead, equal = (rows.outcomes(c, "cora", "citeseer") for c in (claims.OVER_GCN, claims.OVER_EQUAL_WEIGHTS))
    return (_all(lead, stats.AHEAD) and _all(equal, stats.SAME)) * (
        f"GAT's lead over GCN on Cora and Citeseer ({_points(lead)} points) is not from attention: "
        "equal weights score the same."
    )


def _source_of_lead(rows: Rows) -> str:
    chains = [[rows.sample(name, m, **changes) for m, changes in _STEPS] for name in ("cora", "citeseer")]
    family = [(chain[step], chain[step - 1]) for step in (1, 2, 3) for chain in chains]
    steps = list(filter(None, contrasts(family, rows.evidence.params.tie_margin)))
    training, mean, dropout = steps[:2], steps[2:4], steps[4:]
    return (_all(training + dropout, stats.AHEAD) and all(each.difference.mean < 0 for each in mean)) * (
        "It comes from early stopping, hyperparameters and dropout on edges and messages."
    )


def _reverses(rows: Rows) -> str:
    found = rows.outcomes(claims.ON_RANDOM_SPLITS, "pubmed")
    return _all(found, stats.BEHIND) * f"On random Pubmed splits, GAT trails by {_points(found)}."


def _nearest(rows: Rows) -> str:
    samples = [e for e in rows.evidence.samples if (e.dataset, e.model) == ("ppi", "nearest") and e.scores]
    if not (
        tried := [each for each in samples if not each.caveats["edited"] and each.unit.metric == "micro_f1"]
    ):
        raise MissingRowsError
    nearest = tried[best_by_validation([each.finished for each in tried])].score
    (gat,) = rows.outcomes(claims.MICRO_F1)[0].sides
    return (nearest > max(gat.scores)) * (
        "PPI rewards recognising genes: nearly all test nodes are training genes; copying the "
        f"nearest one's labels scores {nearest:.3f}, above GAT."
    )


def _unseen_genes(rows: Rows) -> str:
    gat = rows.sample("ppi-unseen-genes", "gat", by_split=True, **claims.SHORTEST_PPI)
    tuned, guessing = against_guessing(gat)
    if len(tuned.scores) < stats.MIN_PAIRS:
        raise MissingRowsError
    return (abs(tuned.score - guessing.score) < NEAR_GUESSING) * (
        f"On unseen genes GAT falls to {gat.score:.3f} ({tuned.score:.3f} with tuned thresholds; "
        f"guessing gets {guessing.score:.3f})."
    )


def _output_skip(rows: Rows) -> str:
    (without,), (both,) = rows.outcomes(claims.ON_PPI), rows.outcomes(claims.BOTH_SKIP)
    return (without.verdict == stats.AHEAD and 0 < both.difference.mean < without.difference.mean / 2) * (
        f"On PPI, attention is worth {without.difference.mean:.3f} in the paper's network, and "
        f"{both.difference.mean:.3f} once both models have an output skip."
    )


def _amazon(rows: Rows) -> str:
    computers, photo = rows.outcomes(claims.AMAZON)
    collapsed = len(photo.sides[0].caveats["collapsed"])
    return (computers.verdict == stats.AHEAD and photo.verdict != stats.AHEAD and collapsed > 0) * (
        "In a follow-up with patience 100, attention helps on Amazon Computers "
        f"({_points([computers])} points), but on Photo {collapsed} of {photo.n} GAT runs collapse."
    )


def _tuned(rows: Rows) -> str:
    models = list(itertools.chain(*rows.leaderboard))
    searches = [search.trials for each in models for search in each.searches if search.is_network]
    cut_short = any(
        len(trials) < LEAST_TRIALS or setting(trials[0].record, "max_epochs") < SHARED["max_epochs"]
        for trials in searches
    )
    if cut_short or any(len(each.sample.scores) < stats.MIN_PAIRS for each in models):
        raise MissingRowsError
    against = {each.sample.dataset: each.against for each in models if each.sample.name == "gat"}
    citation = [against.pop(name, {}) for name in ("cora", "citeseer")]
    equal, lead = ([each[name] for each in citation if name in each] for name in ("const-gat", "gcn"))
    settled = [each for each in equal + lead if each.verdict in (stats.SAME, stats.AHEAD, stats.BEHIND)]
    if not against or len(settled) < 4:
        raise MissingRowsError
    unbeaten = all(pair.verdict != stats.BEHIND for each in citation for pair in each.values())
    trails = all("gcn" in each and each["gcn"].difference.mean < 0 for each in against.values())
    return (_all(equal, stats.SAME) and _all(lead, stats.AHEAD) and unbeaten and trails) * (
        "Tuned alike, no model wins throughout. On Cora and Citeseer, GAT ties equal weights and "
        f"leads GCN ({_points(lead)}); on {len(against)} others, GCN's mean is higher."
    )


# Each item of the list, as its sentences and what they assert.
_FINDINGS: list[dict[Callable[[Rows], str], str]] = [
    {
        _table_2: "our implementation reproduces GAT's accuracy in Table 2",
        _table_3: "its micro-F1 on PPI agrees with the paper's",
    },
    {
        _not_attention: "GAT leads GCN on Cora and Citeseer, but not through attention",
        _source_of_lead: "that lead comes from GAT's training and dropout",
        _reverses: "the lead reverses on random splits of Pubmed",
    },
    {
        _nearest: "the most similar training node beats GAT on PPI",
        _unseen_genes: "GAT is close to guessing on unseen genes",
    },
    {_output_skip: "an output skip takes most of attention's lead on PPI away"},
    {
        _amazon: "attention helps on Amazon Computers, while GAT can collapse on Photo",
        _tuned: "equal tuning leaves GAT ahead of GCN on Cora and Citeseer alone",
    },
]


def findings(evidence: Evidence, leaderboard: Sequence[Sequence[Tuned]]) -> str:
    """A numbered list in Markdown. Where the rows do not bear a sentence out, it says that instead."""

    def sentence(write: Callable[[Rows], str], assertion: str) -> str:
        try:
            return write(Rows(evidence, leaderboard)) or f"*The rows do not bear out that {assertion}.*"
        except MissingRowsError:
            return f"*Too few rows have the published settings to say whether {assertion}.*"

    items = (" ".join(itertools.starmap(sentence, each.items())) for each in _FINDINGS)
    return "\n".join(f"{number}. {text}" for number, text in enumerate(items, start=1))
