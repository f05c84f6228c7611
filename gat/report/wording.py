"""How names and numbers are written, everywhere in the reports."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gat.analysis.stats import Difference
from gat.analysis.summary import summarise
from gat.data.dataset import Dataset
from gat.data.public import DATASET_NAMES, dataset_named, public_dataset
from gat.models import MODEL_NAMES, model_named
from gat.references.reference import Reported
from gat.settings import METRIC_TITLES
from gat.store.record import Record


def title_of(name: str) -> str:
    """The title of a data set or a model. A user's keeps its name."""
    if name in DATASET_NAMES:
        return dataset_named(name).title
    return model_named(name).title if name in MODEL_NAMES else name


def public_of(dataset: str, records: Sequence[Record] = ()) -> Dataset | None:
    """The public data set, or None for a user's graph. Only its rows tell two of the same name apart."""
    if records:
        return public_dataset(dataset, records[0].identity.fingerprint)
    return dataset_named(dataset) if dataset in DATASET_NAMES else None


class MetricFormat(NamedTuple):
    """A metric, written as its data set's field writes it: in percent, or as a fraction."""

    metric: str  # "auto" for the default of a user's graph, which the rows do not record
    in_percent: bool = True

    @classmethod
    def of(cls, dataset: str, metric: str = "auto", records: Sequence[Record] = ()) -> "MetricFormat":
        """A metric that the rows name comes before `metric`."""
        metric = records[0].identity.settings.get("metric", metric) if records else metric
        if public := public_of(dataset, records):
            return cls(public.metric if metric == "auto" else metric, public.in_percent)
        return cls(metric)

    @property
    def scale(self) -> int:
        return 100 if self.in_percent else 1

    @property
    def digits(self) -> int:
        return 2 if self.in_percent else 4

    @property
    def metric_name(self) -> str:
        return METRIC_TITLES.get(self.metric, "score")

    @property
    def name(self) -> str:
        return f"{self.metric_name} in %" if self.in_percent else self.metric_name

    def score(self, value: float, digits: int | None = None) -> str:
        return f"{value * self.scale:.{digits or self.digits}f}"

    def in_a_sentence(self, value: float) -> str:
        return self.score(value) + ("%" if self.in_percent else "")

    def gap(self, value: float) -> str:
        """The size of a difference, for a sentence."""
        return self.score(abs(value)) + (" points" if self.in_percent else "")

    def margin(self, value: float) -> str:
        size = f"{value * self.scale:g}"
        return f"{size} point{'s' * (size != '1')}" if self.in_percent else size

    def spread(self, scores: Sequence[float]) -> str:
        return " ± ".join(self.score(value) for value in summarise(scores)[1:] if value is not None)

    def as_printed(self, theirs: Reported) -> str:
        """A paper's number with its own digits, which are mostly one fewer than ours."""
        values = [value for value in theirs[:2] if value is not None]
        digits = self.digits - all(self.score(value).endswith("0") for value in values)
        numbers = (self.score(value, digits) for value in values)
        return " ± ".join(numbers) + (f" ({theirs.label})" if theirs.label else "")

    def signed(self, value: float) -> str:
        return f"{value * self.scale:+z.{self.digits}f}".replace("-", "−")

    def interval(self, difference: Difference, enough: bool) -> str:
        """The difference, and its interval if there are `enough` seeds and they have a spread."""
        mean, low, high, _ = difference
        if low is None or high is None or not enough:
            return self.signed(mean)
        return f"{self.signed(mean)} [{self.signed(low)}, {self.signed(high)}]"


def score_name(units: Iterable[MetricFormat]) -> str:
    names = {unit.name for unit in units}
    return names.pop() if len(names) == 1 else "score"


def places(records: Sequence[Record]) -> str:
    backends = sorted({record.identity.backend for record in records})
    machines = sorted({record.provenance.hardware for record in records})
    return f"the {listed(backends)} backend{'s' * (len(backends) > 1)} on {listed(machines)}"


def ran_on(records: Iterable[Record]) -> list[str]:
    """A sentence on where some seeds come from, or none if there are no seeds."""
    good = [record for record in records if not record.result.error]
    if not good:
        return []
    commits = sorted({record.provenance.commit for record in good})
    time, runs = duration(sum(record.result.seconds for record in good)), counted(len(good), "run")
    return [f"Trained with {places(good)}, at commit {listed(commits)}: {time}, summed over {runs}."]


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(parts: Sequence[str], most: int = 1000) -> str:
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def anchor(heading: str) -> str:
    """The id that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
