"""One model against its rivals, in the results that `gat-bench compare` has published."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from gat.report.stats import Difference
from gat.store.rows import read_table


class Rival(NamedTuple):
    dataset: str
    model: str
    metric: str
    n: int
    by_split: bool
    lead: Difference  # the model's over this rival, with a Holm-corrected p


def rivals_of(model: str, path: Path) -> dict[str, list[Rival]]:
    """By data set. The file gives each rival minus the model, so the signs are turned here."""

    def parse(row: dict[str, str]) -> Rival | None:
        if not row.get(f"{model}_difference"):
            return None
        low, high = (-float(cell) if cell else None for cell in (row[f"{model}_high"], row[f"{model}_low"]))
        lead = Difference(-float(row[f"{model}_difference"]), low, high, float(row[f"{model}_p_holm"] or 1))
        return Rival(row["dataset"], row["model"], row["metric"], int(row["n"]), row["unit"] == "split", lead)

    found = defaultdict(list)
    for rival in filter(None, read_table(path, ("dataset", "model", "metric"), parse)):
        found[rival.dataset].append(rival)
    return found
