"""One experiment's seeds, set beside the paper's number."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gat.config.params import Params
from gat.references import table_of
from gat.references.reference import PaperTable, Reported
from gat.report import runs, stats
from gat.report.curves import FLAT, Curves, late_rise, mean_validation_curve, read_curves
from gat.report.wording import Unit, data_title, public_of, seed_count, title_of
from gat.runs.plan import classes_path, curves_path, experiment_rows_path
from gat.settings import Changes, Settings, is_own_layer
from gat.store.record import Record
from gat.store.rows import read_rows
from gat.training.classes import ClassResults

MODIFIED = "modified"
NOT_CONVERGED = "not converged"


@dataclass(frozen=True)
class Series:
    name: str
    dataset: str
    model: str
    records: Sequence[Record]
    wanted: int
    margin: float | None = None  # None is the paper's standard deviation
    outdated: bool = False  # whether params.yaml has changed since these seeds ran
    recipe: str | None = None
    metric: str = "auto"  # where the rows do not name it
    classes: ClassResults | None = None
    curves: Curves = field(default_factory=dict)
    set_aside: Sequence[Sequence[Record]] = ()  # smaller pools from the same file, such as another device's
    study: str = ""  # if `name` is that of a study's variant

    @cached_property
    def scores(self) -> list[float]:
        return runs.scores_of(self.records)

    @cached_property
    def settings(self) -> Settings:
        return self.records[0].identity.experiment.settings

    @property
    def unit(self) -> Unit:
        return Unit.of(self.dataset, self.metric, self.records)

    @property
    def data_title(self) -> str:
        return data_title(self.dataset, self.records)

    @cached_property
    def table(self) -> PaperTable | None:
        """No paper has a number for a user's graph or layer, or for another metric."""
        public = public_of(self.dataset, self.records)
        comparable = public and not is_own_layer(self.model) and self.unit.metric == public.metric
        return table_of(self.dataset, self.recipe) if comparable else None

    @property
    def reported(self) -> Reported | None:
        return self.table.scores.get((self.dataset, self.model)) if self.table else None

    @property
    def allowed_gap(self) -> float | None:
        """The verdict's margin. None if the paper gives too little for a verdict."""
        theirs = self.reported
        return (self.margin or theirs.std) if theirs and theirs.std and theirs.n else None

    @cached_property
    def modifications(self) -> Changes:
        """The settings that differ from the paper's protocol."""
        if not self.records:
            return {}
        recipe = {"recipe": self.table.recipe} if self.table and self.table.recipe else {}
        protocol = Params().experiment(self.dataset, self.model, recipe, inductive=True).settings
        return runs.departures(protocol, self.records[0], bool(self.table and self.table.random_splits))

    @property
    def modified(self) -> bool:
        return bool(self.modifications) or runs.code_was_edited(self.records)

    @cached_property
    def late_rise(self) -> float | None:
        """Of the best mean validation score, over as many epochs as patience would have waited."""
        return late_rise(self.curves or mean_validation_curve(self.records), self.settings.patience or 0)

    @cached_property
    def converged(self) -> bool:
        if 2 * runs.capped(self.records) <= len(self.scores):
            return True
        return self.late_rise is not None and self.late_rise < FLAT

    @cached_property
    def collapsed_and_rest(self) -> tuple[list[Record], list[Record]]:
        """The runs that score under half of what the model is known to reach, and those that score more."""
        known = max([*self.scores, self.reported.mean if self.reported else 0])
        fallen: list[Record] = []
        rest: list[Record] = []
        for record in self.records:
            if record.result.test is not None:
                (fallen if record.result.test < known / 2 else rest).append(record)
        return fallen, rest

    @property
    def collapsed(self) -> int:
        return len(self.collapsed_and_rest[0])

    @cached_property
    def difference(self) -> stats.Difference | None:
        return stats.welch_difference(self.scores, self.reported) if self.reported and self.scores else None

    @property
    def verdict(self) -> str:
        if self.modified:
            return MODIFIED
        if not (self.difference and self.allowed_gap):
            return ""
        if not self.converged:
            return NOT_CONVERGED
        if len(self.scores) < stats.MIN_SEEDS:
            return stats.TOO_FEW
        return stats.verdict(self.difference, self.allowed_gap)

    @property
    def title(self) -> str:
        """The model's, with the name from params.yaml or the cap that cut it short where that says more."""
        model, usual = title_of(self.model), f"{self.dataset}-{self.model}"
        if self.study and self.name.startswith(f"{model} "):
            return self.name
        if not self.modifications if self.study else self.name in (usual, f"{usual}-{self.recipe}"):
            return model
        return f"{model} ({self.cap if self.verdict == NOT_CONVERGED else self.name})"

    @property
    def cap(self) -> str:
        return f"capped at {self.settings.max_epochs:,} epochs"

    @property
    def long_title(self) -> str:
        return f"{self.title} on {self.data_title}"

    def same_runs(self, other: "Series") -> bool:
        ours, theirs = (
            {(record.identity.key, record.result.seed) for record in each.records} for each in (self, other)
        )
        return ours == theirs

    def shown(self) -> dict[str, str]:
        unit, theirs = self.unit, self.reported
        by_split = any(map(runs.split_of, self.records))
        return {
            "Model": self.title,
            "Data": self.data_title,
            "Ours": unit.spread(self.scores),
            "n": seed_count(self.records, self.wanted, "runs" if self.study and by_split else "seeds"),
            "Paper": unit.as_printed(theirs) if theirs else "",
            "Difference [95% interval]": unit.interval(self.difference, len(self.scores))
            if self.difference
            else "",
            "Verdict": self.verdict,
        }

    def numbers(self) -> dict[str, Any]:
        reported, difference = self.reported, self.difference
        return {
            "experiment": f"{self.study}/{self.dataset}/{self.name}" if self.study else self.name,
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


def planned(params: Params, name: str) -> Series:
    """An experiment of params.yaml without its rows. That is enough to tell which table shows it."""
    request = params.experiments[name]
    asked = runs.asked_for(params, request.dataset, request.model, request.changes) or Settings()
    recipe = request.changes.get("recipe")
    return Series(
        name,
        request.dataset,
        request.model,
        [],
        request.seeds,
        params.margin,
        recipe=recipe,
        metric=asked.metric,
    )


def read_series(params: Params, reports: Path, name: str) -> Series:
    """An experiment of params.yaml, with its published rows."""
    request, series = params.experiments[name], planned(params, name)
    if not (pools := runs.pools(row.record for row in read_rows(experiment_rows_path(reports, name)))):
        return series
    records, first = pools[0], pools[0][0]
    classes = ClassResults.read(classes_path(reports, name))
    # The rows say what they are: an entry may have been pointed at another data set or model since.
    return replace(
        series,
        dataset=first.identity.dataset,
        model=first.identity.model,
        records=records,
        outdated=first.identity.dataset != request.dataset
        or not runs.is_current(first, params, request.model, request.changes),
        metric=classes.metric if classes else "auto",
        curves=read_curves(curves_path(reports, name)),
        classes=classes,
        set_aside=pools[1:],
    )
