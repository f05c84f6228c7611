"""One model against its rivals, in the results that `gat-bench compare` has published."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gat.report import stats
from gat.report.effects import HIGHER, LOWER, UNCLEAR, too_few
from gat.report.wording import Unit, counted, listed, title_of
from gat.store.rows import read_table


class Rival(NamedTuple):
    dataset: str
    model: str
    metric: str
    trials: int
    n: int
    by_split: bool
    lead: stats.Difference  # the model's over this rival, with a Holm-corrected p

    @property
    def unit(self) -> Unit:
        return Unit.of(self.dataset, self.metric)

    @property
    def verdict(self) -> str:
        """Of the model's score, beside this rival's."""
        if self.n < stats.MIN_SEEDS:
            return too_few(self.by_split)
        if self.lead.p >= stats.LEVEL:
            return UNCLEAR
        return LOWER if self.lead.mean < 0 else HIGHER


def rivals_of(model: str, path: Path) -> dict[str, list[Rival]]:
    """By data set. The file gives each rival minus the model, so the signs are turned here."""

    def parse(row: dict[str, str]) -> Rival | None:
        if not row.get(f"{model}_difference"):
            return None
        low, high = (-float(cell) if cell else None for cell in (row[f"{model}_high"], row[f"{model}_low"]))
        p = float(row[f"{model}_p_holm"] or 1)
        lead = stats.Difference(-float(row[f"{model}_difference"]), low, high, p)
        counts = int(row["trials"]), int(row["n"])
        return Rival(row["dataset"], row["model"], row["metric"], *counts, row["unit"] == "split", lead)

    found = defaultdict(list)
    for rival in filter(None, read_table(path, ("dataset", "model", "metric"), parse)):
        found[rival.dataset].append(rival)
    return found


def finding(model: str, rivals: Sequence[Rival]) -> str:
    """A paragraph on one data set."""
    first, name, groups = rivals[0], title_of(model), defaultdict(list)
    few = too_few(first.by_split)
    for rival in sorted(rivals, key=lambda each: -abs(each.lead.mean)):
        size = f" (by {rival.unit.gap(rival.lead.mean)})" if rival.verdict in (LOWER, HIGHER) else ""
        groups[rival.verdict].append(title_of(rival.model) + size)
    openings = {
        HIGHER: f"{name} is ahead of",
        LOWER: f"{name} is behind",
        UNCLEAR: f"{name} does not clearly differ from",
        few: f"There are {few} to set {name} against",
    }
    over = counted(max(rival.n for rival in rivals), "split" if first.by_split else "seed")
    start = (
        f"On {title_of(first.dataset)}, each model had {counted(first.trials, 'trial')}, "
        f"and test {first.unit.metric_name} is compared over {over}."
    )
    rest = [f"{opening} {listed(groups[key])}." for key, opening in openings.items() if groups[key]]
    return " ".join([start, *rest])
