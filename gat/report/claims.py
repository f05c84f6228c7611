"""A paper's claims, each with the evidence of the rows. Rows are found by their settings, not by name."""

import itertools
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gat.config.params import Params
from gat.references.reference import Claim, Leads, LeadsWhenTuned, Reaches, Untestable
from gat.report import runs, stats
from gat.report.effects import HIGHER, LOWER, too_few
from gat.report.remarks import agrees
from gat.report.series import MODIFIED, NOT_CONVERGED, Series
from gat.report.table import Links, Table
from gat.report.tuned import Rival, rivals_of
from gat.report.wording import Unit, counted, listed, title_of

UNTESTED = "not tested yet"
AHEAD, LESS, BEHIND, LEVEL = "ahead", "ahead by less", "behind", "level"
_AGREES, _SOME_RIVALS = "agrees", "ahead of some rivals"

# How a claim's verdict words each outcome on some data sets, in the order in which it lists them.
_OUTCOMES = {
    "reproduced": "{model} reproduces the paper's score on {data}",
    "above": "{model} scores above the paper on {data}",
    "below": "{model} scores below the paper on {data}",
    _AGREES: "{model} agrees with the paper on {data}, but the interval is wider than the margin",
    stats.INCONCLUSIVE: "{model} differs from the paper on {data}, perhaps by less than the margin",
    AHEAD: "{model} is ahead on {data}",
    LESS: "{model} is ahead on {data}, but by less than the paper says",
    _SOME_RIVALS: "{model} is ahead of the rivals tried on {data}, but some were not tried",
    BEHIND: "{model} is behind on {data}",
    LEVEL: "{model} has no clear lead on {data}",
    too_few(by_split=False): "there are too few seeds on {data}",
    too_few(by_split=True): "there are too few splits on {data}",
    NOT_CONVERGED: "our cap on epochs stopped training before it had converged on {data}",
    MODIFIED: "the settings or code on {data} are not the paper's",
    UNTESTED: "it is not tested yet on {data}",
}
_FOR, _AGAINST = {"reproduced", "above", AHEAD}, {"below", LESS, BEHIND, LEVEL}


class Finding(NamedTuple):
    """On one data set."""

    dataset: str
    outcome: str = UNTESTED
    evidence: str = ""
    pages: Sequence[str] = ()


class Contest(NamedTuple):
    """A model's rows and its rival's on one data set, or as many of the two as there are."""

    sides: Sequence[Series]
    pairs: runs.Paired | None = None

    def is_fair(self, claim: Leads) -> bool:
        """Whether both trained for as long as the claim needs."""
        same_cap = len({series.settings.max_epochs for series in self.sides}) == 1
        return (claim.at_the_cap and same_cap) or all(series.converged for series in self.sides)

    def strength(self, claim: Leads) -> tuple[int, ...]:
        """What decides between several contests. It never depends on a score."""
        n = self.pairs.n if self.pairs else sum(len(series.scores) for series in self.sides)
        on_one_page = len(set(map(_page, self.sides))) == 1
        return bool(self.pairs), self.is_fair(claim), n, on_one_page


@dataclass(frozen=True)
class Evidence:
    params: Params
    folder: Path
    series: Sequence[Series]  # of the experiments, then of the studies
    is_written: Callable[[str], bool]  # whether the report has a page yet

    def table(self, claims: Sequence[Claim]) -> Table:
        return Table("The paper's claims", [self._row(claim) for claim in claims])

    def opening(self, claim: Reaches) -> str:
        """Whether a table holds, and what the paper's text alone gives."""
        findings, model = self._reaches(claim), title_of(claim.model)
        outcomes = {finding.outcome for finding in findings}
        table = f"The paper's {claim.table.title}"
        if outcomes == {UNTESTED}:
            return f"{table} is {UNTESTED}."
        state = "holds" if outcomes <= _FOR else "does not hold" if outcomes & _AGAINST else "is not settled"
        first = (
            f"{table} is not settled, because its settings or code were edited."
            if MODIFIED in outcomes
            else f"{table} {state} for {model} when it is trained as the authors' code and their "
            "replies to issues say."
        )
        parts = []
        for dataset in claim.table.datasets:
            found = self._matching(Params(), dataset, claim.model, {"recipe": claim.text_recipe})
            if found := [series for series in found if not runs.code_was_edited(series.records)]:
                series = max(found, key=lambda each: len(each.scores))
                theirs = claim.table.scores[dataset, claim.model]._replace(std=None)
                parts.append(
                    f"{_mean(series)} on {title_of(dataset)} "
                    f"({counted(len(series.scores), 'seed')}; the paper has {series.unit.as_printed(theirs)})"
                )
        if not parts:
            return f"{first} What the paper's text alone gives is {UNTESTED}."
        name = Unit.of(claim.table.datasets[0]).metric_name
        return f"{first} The paper's text alone gives a mean test {name} of {listed(parts)}."

    def _row(self, claim: Claim) -> dict[str, str]:
        if isinstance(claim, Untestable):
            evidence, verdict, pages = claim.evidence, claim.verdict, [claim.table.name]
        else:
            if isinstance(claim, Reaches):
                findings, other = self._reaches(claim), "the paper's mean"
            elif isinstance(claim, Leads):
                findings, other = self._leads(claim), title_of(claim.rival)
            else:
                findings, other = self._leads_when_tuned(claim), "its strongest rival"
            parts = [f"{title_of(each.dataset)}: {each.evidence}." for each in findings if each.evidence]
            evidence = " ".join([f"{title_of(claim.model)} minus {other}.", *parts]) if parts else ""
            verdict = _verdict(title_of(claim.model), findings)
            pages = [page for finding in findings for page in finding.pages]
        written = {Path(page).name: f"{page}.md" for page in pages if self.is_written(f"{page}.md")}
        return {
            "Claim": claim.text,
            "Evidence [95% interval]": evidence,
            "Verdict": verdict,
            "More": Links(written),
        }

    def _reaches(self, claim: Reaches) -> list[Finding]:
        findings = []
        for dataset in claim.table.datasets:
            wanted = (claim.table, dataset, claim.model)
            found = [s for s in self.series if not s.study and (s.table, s.dataset, s.model) == wanted]
            series = max(
                found,
                key=lambda s: (bool(s.scores), not s.modified, s.converged, len(s.scores)),
                default=None,
            )
            if series is None or series.difference is None:
                findings.append(Finding(dataset))
                continue
            outcome = _AGREES if series.verdict == stats.INCONCLUSIVE and agrees(series) else series.verdict
            evidence = _gap(series.unit, series.difference, len(series.scores))
            findings.append(Finding(dataset, outcome, evidence, [claim.table.name]))
        return findings

    def _leads(self, claim: Leads) -> list[Finding]:
        contests = {dataset: self._contest(claim, dataset) for dataset in claim.datasets}
        p = {dataset: each.pairs.difference.p for dataset, each in contests.items() if each.pairs}
        p_holm = dict(zip(p, stats.holm(list(p.values())), strict=True))
        return [_judged(claim, dataset, each, p_holm.get(dataset, 1)) for dataset, each in contests.items()]

    def _contest(self, claim: Leads, dataset: str) -> Contest:
        """The best evidence, with the settings of params.yaml if it has rows, or else with the paper's."""
        best = []
        for params in (self.params, Params()):
            ours, rivals = (
                self._matching(params, dataset, model, claim.changes_of(model), claim.random_splits)
                for model in (claim.model, claim.rival)
            )
            contests = [
                Contest(sides, runs.paired(sides[0].records, sides[1].records, claim.random_splits))
                for sides in itertools.product(ours, rivals)
            ] or [Contest([series]) for series in ours + rivals]
            best.append(max(contests, key=lambda each: each.strength(claim), default=Contest([])))
        return max(best, key=lambda each: len(each.sides))

    def _matching(
        self,
        params: Params,
        dataset: str,
        model: str,
        changes: Mapping[str, Any],
        random_splits: bool = False,
    ) -> list[Series]:
        return [
            series
            for series in self.series
            if (series.dataset, series.model) == (dataset, model)
            and series.scores
            and _on_many_splits(series) == random_splits
            and _fits(params, series, changes)
        ]

    def _leads_when_tuned(self, claim: LeadsWhenTuned) -> list[Finding]:
        found: dict[str, list[tuple[list[Rival], str]]] = {dataset: [] for dataset in claim.datasets}
        for page in (f"comparisons/{name}" for name in self.params.comparisons):
            for dataset, rivals in rivals_of(claim.model, self.folder / f"{page}.csv").items():
                public = dataset in found and dataset not in self.params.paths
                if public and rivals[0].unit == Unit.of(dataset):
                    found[dataset].append((rivals, page))

        def strength(candidate: tuple[list[Rival], str]) -> tuple[int, ...]:
            """What decides between several comparisons. It never depends on a score."""
            rivals, _ = candidate
            n = min(rival.n for rival in rivals)
            return n >= stats.MIN_SEEDS, -len(_untried(claim, rivals)), rivals[0].trials, n

        return [
            _against_tuned(claim, *max(candidates, key=strength)) if candidates else Finding(dataset)
            for dataset, candidates in found.items()
        ]


def _fits(params: Params, series: Series, changes: Mapping[str, Any]) -> bool:
    wanted = runs.asked_for(params, series.dataset, series.model, changes)
    return wanted is not None and not runs.departures(wanted, series.records[0], _on_many_splits(series))


def _judged(claim: Leads, dataset: str, contest: Contest, p_holm: float) -> Finding:
    sides, pages = contest.sides, [_page(series) for series in contest.sides]
    if contest.pairs is None:
        # Rows with a claim's own changes are in no table on this page, so their score is given here.
        alone = [
            f"{title_of(s.model)} scores {_mean(s)}, n = {len(s.scores)}"
            for s in sides
            if claim.changes_of(s.model)
        ]
        return (
            Finding(dataset, UNTESTED, f"no pair yet; {listed(alone)}", pages) if alone else Finding(dataset)
        )
    gap, n, _ = contest.pairs
    if not contest.is_fair(claim):
        outcome = NOT_CONVERGED
    elif n < stats.MIN_SEEDS:
        outcome = too_few(claim.random_splits)
    elif p_holm >= stats.LEVEL:
        outcome = LEVEL
    elif gap.mean < 0:
        outcome = BEHIND
    else:
        outcome = LESS if (gap.high or gap.mean) < claim.by.get(dataset, 0) else AHEAD
    evidence = _gap(sides[0].unit, gap, n) + (" splits" if claim.random_splits else "")
    if outcome == NOT_CONVERGED:
        evidence += "".join(f", with {title_of(s.model)} {s.cap}" for s in sides if not s.converged)
    if not runs.same_device(sides[0].records, sides[1].records):
        evidence += ", on different devices"
    if not all(_fits(Params(), series, claim.changes_of(series.model)) for series in sides):
        evidence += ", with settings changed in params.yaml"
    if any(runs.code_was_edited(series.records) for series in sides):
        evidence += ", with edited code"
    return Finding(dataset, outcome, evidence, pages)


def _untried(claim: LeadsWhenTuned, rivals: Sequence[Rival]) -> list[str]:
    return [model for model in claim.rivals if all(rival.model != model for rival in rivals)]


def _against_tuned(claim: LeadsWhenTuned, rivals: Sequence[Rival], page: str) -> Finding:
    strongest = min(rivals, key=lambda rival: rival.lead.mean)
    verdicts, untried = {rival.verdict for rival in rivals}, _untried(claim, rivals)
    if strongest.n < stats.MIN_SEEDS:
        outcome = too_few(strongest.by_split)
    elif verdicts == {HIGHER}:
        outcome = _SOME_RIVALS if untried else AHEAD
    else:
        outcome = BEHIND if LOWER in verdicts else LEVEL
    evidence = (
        f"{_gap(strongest.unit, strongest.lead, strongest.n)}{' splits' if strongest.by_split else ''}, "
        f"against {title_of(strongest.model)}, after {counted(strongest.trials, 'trial')} each"
    )
    if untried:
        evidence += f", without {listed([title_of(model) for model in untried])}"
    return Finding(strongest.dataset, outcome, evidence, [page])


def _verdict(model: str, findings: Sequence[Finding]) -> str:
    outcomes = {finding.outcome for finding in findings}
    if outcomes <= {UNTESTED}:
        return f"{UNTESTED.capitalize()}."
    if outcomes <= _FOR:
        opening = "It holds"
    elif outcomes & (_FOR | {LESS}):
        opening = "It holds in part" if outcomes & _AGAINST else "It holds so far"
    else:
        opening = "It is not supported" if outcomes & _AGAINST else "It is not settled"
    clauses = [
        words.format(
            model=model, data=listed([title_of(f.dataset) for f in findings if f.outcome == outcome])
        )
        for outcome, words in _OUTCOMES.items()
        if outcome in outcomes
    ]
    return f"{opening}: {'; '.join(clauses)}."


def _gap(unit: Unit, difference: stats.Difference, n: int) -> str:
    return (
        f"{unit.interval(difference, n)} {'points' if unit.in_percent else f'in {unit.metric_name}'}, n = {n}"
    )


def _mean(series: Series) -> str:
    return series.unit.in_a_sentence(statistics.fmean(series.scores))


def _page(series: Series) -> str:
    return f"studies/{series.study}" if series.study else series.table.name if series.table else "own"


def _on_many_splits(series: Series) -> bool:
    return len(set(map(runs.split_of, series.records))) > 1
