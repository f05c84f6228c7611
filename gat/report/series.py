"""One experiment's seeds, set beside the paper's number."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gat import paper
from gat.config.params import Params, paper_experiment
from gat.config.study import describe
from gat.report import stats
from gat.report.wording import Unit, seed_count, title_of
from gat.runs.plan import experiment_rows_path
from gat.settings import Changes
from gat.store.record import Record
from gat.store.rows import read_rows


@dataclass(frozen=True)
class Series:
    name: str
    dataset: str
    model: str
    records: Sequence[Record]
    wanted: int
    margin: float | None = None  # None is the paper's standard deviation
    outdated: bool = False  # whether params.yaml has changed since these seeds ran

    @cached_property
    def scores(self) -> list[float]:
        return [record.result.test for record in self.records if record.result.test is not None]

    @property
    def reported(self) -> paper.Reported | None:
        return paper.MEASURED.get((self.dataset, self.model))

    @cached_property
    def modifications(self) -> Changes:
        if not self.records:
            return {}
        original = paper_experiment(self.dataset, self.model, inductive=True)
        return self.records[0].identity.experiment.settings.differences(original.settings)

    @cached_property
    def difference(self) -> stats.Difference | None:
        return (
            stats.welch_difference(self.scores, self.reported)
            if self.reported and len(self.scores) > 1
            else None
        )

    @property
    def verdict(self) -> str:
        if self.modifications:
            return "modified"
        if not (self.reported and self.difference):
            return ""
        return stats.verdict(self.difference, self.margin or self.reported.std)

    def shown(self) -> dict[str, str]:
        unit, reported = Unit.of(self.dataset), self.reported
        theirs, difference = "", ""
        if reported:
            theirs = " ± ".join(unit.score(value, unit.digits - 1) for value in reported[:2])
            if self.scores:
                lone = unit.signed(self.scores[0] - reported.mean)
                difference = unit.interval(self.difference) if self.difference else lone
        elif quoted := self.model == "mlp" and paper.quoted(self.dataset, "MLP"):
            theirs = f"{quoted} (quoted)"
            difference = (
                unit.signed(statistics.fmean(self.scores) - float(quoted) / unit.scale) if self.scores else ""
            )
        usual_name = self.name == f"{self.dataset}-{self.model}"
        return {
            "Model": title_of(self.model) + ("" if usual_name else f" ({self.name})"),
            "Data": title_of(self.dataset),
            "Ours": unit.spread(self.scores),
            "n": seed_count(self.records, self.wanted),
            "Paper": theirs,
            "Difference [95% interval]": difference,
            "Verdict": self.verdict,
        }

    def numbers(self) -> dict[str, Any]:
        reported, difference = self.reported, self.difference
        return {
            "experiment": self.name,
            "dataset": self.dataset,
            "model": self.model,
            "n": len(self.scores),
            "failed": len(self.records) - len(self.scores),
            "mean": statistics.fmean(self.scores) if self.scores else None,
            "std": statistics.stdev(self.scores) if len(self.scores) > 1 else None,
            "paper_mean": reported and reported.mean,
            "paper_std": reported and reported.std,
            "difference": difference and difference.mean,
            "low": difference and difference.low,
            "high": difference and difference.high,
            "verdict": self.verdict or None,
        }

    def remarks(self) -> list[str]:
        remarks = [f"{self.name} is modified: {describe(self.modifications)}."] if self.modifications else []
        if self.outdated:
            remarks.append(f"{self.name} was trained before the last edit to params.yaml.")
        failures = [record.result for record in self.records if record.result.error]
        if failures:
            seeds = ", ".join(str(result.seed) for result in failures)
            remarks.append(
                f"{self.name}: failed seeds are in no mean ({seeds}). The first: {failures[0].error}."
            )
        return remarks


def read_series(params: Params, reports: Path) -> list[Series]:
    """Every experiment of params.yaml, with its published rows."""
    found = []
    for name, request in params.experiments.items():
        records = [row.record for row in read_rows(experiment_rows_path(reports, name))]
        asked = params.experiment(request.dataset, request.model, request.changes, inductive=True)
        # The rows say what they are: an entry may have been pointed at another data set or model since.
        dataset, model = (
            (records[0].identity.dataset, records[0].identity.model)
            if records
            else (request.dataset, request.model)
        )
        outdated = bool(records) and (dataset, records[0].identity.experiment) != (request.dataset, asked)
        found.append(Series(name, dataset, model, records, request.seeds, params.margin, outdated))
    return found
