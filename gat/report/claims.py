"""A paper's claims, each with the evidence of the rows. Rows are found by their settings, not by name."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gat.config.params import Params
from gat.references.reference import BeatsGuessing, Claim, Leads, LeadsWhenTuned, Reaches, Untestable
from gat.report import stats
from gat.report.comparisons import Tuned
from gat.report.experiments import MODIFIED, Reproduction
from gat.report.guessing import against_guessing, fall_from_control, scored_by
from gat.report.reading import asked_for, departures
from gat.report.sample import Contrast, Sample, contrasts, setting
from gat.report.stats import NOT_CONVERGED
from gat.report.table import Links, Table
from gat.report.wording import Unit, counted, listed, title_of

UNTESTED, _LESS, _AGREES, _SOME_RIVALS = "not tested yet", "ahead by less", "agrees", "ahead of some rivals"

# How a claim's verdict words each outcome on some data sets, in the order in which it lists them.
_OUTCOMES = {
    stats.REPRODUCED: "{model} reproduces the paper's score on {data}",
    stats.ABOVE: "{model} scores above the paper on {data}",
    stats.BELOW: "{model} scores below the paper on {data}",
    _AGREES: "{model} agrees with the paper on {data}, but the interval is wider than the margin",
    stats.INCONCLUSIVE: "{model} differs from the paper on {data}, perhaps by less than the margin",
    stats.AHEAD: "{model} is ahead on {data}",
    _LESS: "{model} is ahead on {data}, but by less than the paper says",
    _SOME_RIVALS: "{model} is ahead of the rivals tried on {data}, but some were not tried",
    stats.BEHIND: "{model} is behind on {data}",
    stats.SAME: "the two score the same on {data}",
    stats.NOT_SETTLED: "the difference is not settled on {data}",
    **{few: f"there are {few} on {{data}}" for few in stats.TOO_FEW.values()},
    NOT_CONVERGED: "our cap on epochs stopped training before it had converged on {data}",
    MODIFIED: "the settings or code on {data} are not the paper's",
    UNTESTED: "it is not tested yet on {data}",
}
_FOR, _AGAINST = {stats.REPRODUCED, stats.ABOVE, stats.AHEAD}, {stats.BELOW, _LESS, stats.BEHIND, stats.SAME}


class Finding(NamedTuple):
    """On one data set."""

    dataset: str
    outcome: str = UNTESTED
    gap: str = ""  # with its interval
    details: str = ""  # n, and whatever else a reader should know
    samples: Sequence[Sample] = ()


@dataclass(frozen=True)
class Evidence:
    params: Params
    samples: Sequence[Sample]  # of the experiments, then of the studies
    tuned: Sequence[Tuned]

    def table(self, claims: Sequence[Claim]) -> Table:
        rows = []
        for claim in claims:
            if isinstance(claim, Untestable):
                evidence, pages = claim.evidence, [claim.table.name]
            else:
                findings = self._findings(claim)
                other = "the paper's mean" if isinstance(claim, Reaches) else "the rival named"
                other = title_of(claim.rival) if isinstance(claim, Leads) else other
                other = "guessing" if isinstance(claim, BeatsGuessing) else other
                parts = [
                    f"{title_of(each.dataset)}: {each.gap} {each.details}." for each in findings if each.gap
                ]
                evidence = " ".join([f"{title_of(claim.model)} minus {other}.", *parts]) if parts else ""
                pages = [sample.page for finding in findings for sample in finding.samples]
            links = Links({Path(page).name: f"{page}.md" for page in pages})
            verdict = self.verdict(claim)
            rows.append(
                {"Claim": claim.text, "Evidence [95% interval]": evidence, "Verdict": verdict, "More": links}
            )
        return Table("The paper's claims", rows)

    def verdict(self, claim: Claim, with_gaps: bool = False) -> str:
        if isinstance(claim, Untestable):
            return claim.verdict

        def name(finding: Finding) -> str:
            title, sides = title_of(finding.dataset), finding.samples
            if not (with_gaps and finding.gap):
                return title
            brief = finding.gap.partition(" ")[0]
            brief += f" against {sides[1].title}" if isinstance(claim, LeadsWhenTuned) else ""
            flags = [flag for flag in sides[0].caveats if any(sample.caveats[flag] for sample in sides)]
            brief += f"; caveats: {', '.join(flags)}" if flags else ""
            return f"{title[:-1]}, {brief})" if title.endswith(")") else f"{title} ({brief})"

        findings = self._findings(claim)
        if (outcomes := {finding.outcome for finding in findings}) <= {UNTESTED}:
            return f"{UNTESTED.capitalize()}."
        if outcomes <= _FOR:
            opening = "It holds"
        elif outcomes & (_FOR | {_LESS}):
            opening = "It holds in part" if outcomes & _AGAINST else "It holds so far"
        else:
            opening = "It is not supported" if outcomes & _AGAINST else "It is not settled"
        clauses = [
            words.format(model=title_of(claim.model), data=listed(names))
            for outcome, words in _OUTCOMES.items()
            if (names := [name(finding) for finding in findings if finding.outcome == outcome])
        ]
        return f"{opening}: {'; '.join(clauses)}."

    def hardware(self, claims: Sequence[Claim]) -> list[str]:
        """What trained the runs on which the claims' verdicts rest."""
        found = (
            each for claim in claims if not isinstance(claim, Untestable) for each in self._findings(claim)
        )
        return sorted({r.provenance.hardware for each in found for s in each.samples for r in s.records})

    def opening(self, claim: Reaches) -> str:
        """Whether a table holds, and what the paper's text alone gives."""
        outcomes, table = {each.outcome for each in self._findings(claim)}, f"The paper's {claim.table.title}"
        if outcomes == {UNTESTED}:
            return f"{table} is {UNTESTED}."
        state = "holds" if outcomes <= _FOR else "does not hold" if outcomes & _AGAINST else "is not settled"
        first = (
            f"{table} is not settled, because its settings or code were edited."
            if MODIFIED in outcomes
            else f"{table} {state} for {title_of(claim.model)} when it is trained as the authors' code and "
            "their replies to issues say."
        )
        parts = []
        for dataset in claim.table.datasets:
            found = self._matching(Params(), dataset, claim.model, {"recipe": claim.text_recipe})
            if found := [sample for sample in found if not sample.caveats["edited"]]:
                sample = max(found, key=lambda each: len(each.scores))
                theirs = sample.unit.as_printed(claim.table.scores[dataset, claim.model]._replace(std=None))
                parts.append(
                    f"{sample.unit.in_a_sentence(statistics.fmean(sample.scores))} on {title_of(dataset)} "
                    f"({counted(len(sample.scores), 'seed')}; the paper has {theirs})"
                )
        if not parts:
            return f"{first} What the paper's text alone gives is {UNTESTED}."
        name = Unit.of(claim.table.datasets[0]).metric_name
        return f"{first} The paper's text alone gives a mean test {name} of {listed(parts)}."

    def _findings(self, claim: Reaches | Leads | LeadsWhenTuned | BeatsGuessing) -> list[Finding]:
        if isinstance(claim, BeatsGuessing):
            return [self._beats_guessing(claim)]
        if isinstance(claim, Reaches):
            return [self._reaches(claim, dataset) for dataset in claim.table.datasets]
        if isinstance(claim, LeadsWhenTuned):
            return [self._leads_when_tuned(claim, dataset) for dataset in claim.datasets]
        family = [pair for dataset in claim.datasets if (pair := self._pair(claim, dataset))]
        found = {each.ours.dataset: each for each in contrasts(family, self.params.tie_margin) if each}
        return [_lead(claim, found[name]) if name in found else Finding(name) for name in claim.datasets]

    def _reaches(self, claim: Reaches, dataset: str) -> Finding:
        rows = [
            Reproduction(sample, self.params.margin)
            for sample in self.samples
            if (sample.page, sample.dataset, sample.model) == (claim.table.name, dataset, claim.model)
            and sample.scores
        ]
        if not rows:
            return Finding(dataset)
        row = max(rows, key=lambda r: (r.verdict != MODIFIED, r.sample.converged, len(r.sample.scores)))
        outcome = _AGREES if row.verdict == stats.INCONCLUSIVE and row.agrees else row.verdict
        return Finding(
            dataset, outcome, row.interval, _details(len(row.sample.scores), row.sample), [row.sample]
        )

    def _beats_guessing(self, claim: BeatsGuessing) -> Finding:
        ours, controls = (
            self._matching(self.params, dataset, claim.model, {}, by_split=True)
            for dataset in (claim.dataset, claim.control)
        )
        for lead in filter(None, contrasts(map(against_guessing, ours[:1]), self.params.tie_margin)):
            details = _details(lead.n, lead.ours)
            details += fall_from_control(lead.ours, scored_by(controls[0], "tuned_f1")) if controls else ""
            return Finding(claim.dataset, lead.verdict, lead.interval, details, [lead.ours, *controls[:1]])
        return Finding(claim.dataset)

    def _pair(self, claim: Leads, dataset: str) -> tuple[Sample, Sample] | None:
        """With the settings of params.yaml if they have rows, or else the paper's. No score decides."""

        def strength(pair: tuple[Sample, Sample]) -> tuple[int, ...]:
            n = len(pair[0].by_unit.keys() & pair[1].by_unit.keys())
            return n > 0, _trained_enough(claim, *pair), n, pair[0].page == pair[1].page

        for params in (self.params, Params()):
            ours, rivals = (
                self._matching(params, dataset, model, claim.changes_of(model), claim.random_splits)
                for model in (claim.model, claim.rival)
            )
            if ours and rivals:
                return max(itertools.product(ours, rivals), key=strength)
        return None

    def _matching(
        self, params: Params, dataset: str, model: str, changes: Mapping[str, Any], by_split: bool = False
    ) -> list[Sample]:
        wanted = (dataset, model, by_split)
        found = (s for s in self.samples if (s.dataset, s.model, s.by_split) == wanted and s.scores)
        return [sample for sample in found if _fits(params, sample, changes)]

    def _leads_when_tuned(self, claim: LeadsWhenTuned, dataset: str) -> Finding:
        """Each comparison's own contrasts, turned round."""
        candidates = []
        on_graph = [e for e in self.tuned if e.sample.dataset == dataset and dataset not in self.params.paths]
        for ours in (
            e for e in on_graph if e.sample.model == claim.model and e.sample.unit == Unit.of(dataset)
        ):
            family = [(ours.sample, e.sample) for e in on_graph if e.sample.page == ours.sample.page]
            if leads := [each for each in contrasts(family, self.params.tie_margin) if each]:
                untried = [model for model in claim.rivals if model not in {e.theirs.model for e in leads}]
                candidates.append((leads, untried, len(ours.searches[0].trials)))
        if not candidates:
            return Finding(dataset)
        leads, untried, trials = max(
            candidates, key=lambda c: (all(each.enough for each in c[0]), -len(c[1]), c[2], c[0][0].n)
        )
        # One rival that is ahead, or else the same, settles it. To be ahead takes all of them.
        order = [
            stats.BEHIND,
            stats.SAME,
            *stats.TOO_FEW.values(),
            NOT_CONVERGED,
            stats.NOT_SETTLED,
            stats.AHEAD,
        ]
        lead = min(leads, key=lambda each: (order.index(each.verdict), each.difference.mean))
        details = _details(lead.n, lead.ours, lead.theirs)
        details += f", against {lead.theirs.title}, after {counted(trials, 'trial')} each"
        details += f", without {listed([title_of(model) for model in untried])}" if untried else ""
        outcome = _SOME_RIVALS if untried and lead.verdict == stats.AHEAD else lead.verdict
        return Finding(dataset, outcome, lead.interval, details, [lead.ours, lead.theirs])


def _fits(params: Params, sample: Sample, changes: Mapping[str, Any]) -> bool:
    wanted = asked_for(params, sample.dataset, sample.model, changes)
    return wanted is not None and not departures(wanted, sample)


def _trained_enough(claim: Leads, *sides: Sample) -> bool:
    same_cap = len({setting(sample.records[0], "max_epochs") for sample in sides}) == 1
    return (claim.at_the_cap and same_cap) or all(sample.converged for sample in sides)


def _lead(claim: Leads, lead: Contrast) -> Finding:
    sides, dataset, outcome = (lead.ours, lead.theirs), lead.ours.dataset, lead.verdict
    if not _trained_enough(claim, *sides):
        outcome = NOT_CONVERGED
    elif outcome == stats.AHEAD and (lead.difference.high or lead.difference.mean) < claim.by.get(dataset, 0):
        outcome = _LESS
    details = _details(lead.n, *sides) + ("" if lead.same_device else ", on different devices")
    if not all(_fits(Params(), sample, claim.changes_of(sample.model)) for sample in sides):
        details += ", with settings changed in params.yaml"
    return Finding(dataset, outcome, lead.interval, details, sides)


def _details(n: int, *sides: Sample) -> str:
    unit = sides[0].unit
    flags = "; ".join(f"{title_of(sample.model)}: {sample.flags}" for sample in sides if sample.flags)
    count = f"n = {n}{' splits' if sides[0].by_split else ''}{f' ({flags})' if flags else ''}"
    return f"{'points' if unit.in_percent else f'in {unit.metric_name}'}, {count}"
