"""How names and numbers are written, everywhere in the reports."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gat.report.stats import Difference
from gat.store.record import Record

_NAMES = {
    **{"cora": "Cora", "citeseer": "Citeseer", "pubmed": "Pubmed", "ppi": "PPI", "karate": "Karate"},
    **{"gat": "GAT", "const-gat": "Const-GAT", "gatv2": "GATv2", "gcn64": "GCN-64", "mlp": "MLP"},
}


def title_of(name: str) -> str:
    return _NAMES.get(name, name)


@dataclass(frozen=True)
class Unit:
    """As in the paper: accuracy in percent, and PPI's micro-F1 as a fraction."""

    scale: float
    digits: int

    @classmethod
    def of(cls, dataset: str) -> "Unit":
        return cls(1, 4) if dataset == "ppi" else cls(100, 2)

    def score(self, value: float, digits: int | None = None) -> str:
        return f"{value * self.scale:.{digits or self.digits}f}"

    def spread(self, scores: Sequence[float]) -> str:
        if len(scores) < 2:
            return self.score(scores[0]) if scores else ""
        return f"{self.score(statistics.fmean(scores))} ± {self.score(statistics.stdev(scores))}"

    def signed(self, value: float) -> str:
        return f"{value * self.scale:+z.{self.digits}f}".replace("-", "−")

    def interval(self, difference: Difference) -> str:
        return (
            f"{self.signed(difference.mean)} [{self.signed(difference.low)}, {self.signed(difference.high)}]"
        )


def seed_count(records: Sequence[Record], wanted: int) -> str:
    """The n behind a mean, with anything that makes it less than was asked for."""
    failed = sum(bool(record.result.error) for record in records)
    good = len(records) - failed
    if not records:
        return "not run"
    count = str(good) if good >= wanted and not failed else f"{good} of {max(wanted, len(records))} seeds"
    return f"{count}, {failed} failed" if failed else count


def ran_on(records: Iterable[Record]) -> list[str]:
    """A sentence on where some seeds come from, or none if there are no seeds."""
    good = [record for record in records if not record.result.error]
    if not good:
        return []
    places = sorted(
        {f"the {record.identity.backend} backend on {record.provenance.hardware}" for record in good}
    )
    commits = sorted({record.provenance.commit for record in good})
    seconds = sum(record.result.seconds for record in good)
    time = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    runs = counted(len(good), "run")
    return [f"Trained with {listed(places)}, at commit {listed(commits)}: {time}, summed over {runs}."]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
