"""One model against its rivals, in the results that `gat-bench compare` has published."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from gat.report.published import read_published
from gat.report.stats import Difference


class Rival(NamedTuple):
    model: str
    metric: str
    n: int
    by_split: bool
    lead: Difference  # the model's over this rival, with a Holm-corrected p


def rivals_of(model: str, path: Path) -> dict[str, list[Rival]]:
    """By data set. The file gives each rival minus the model, so the signs are turned here."""
    texts = ("dataset", "model", "metric", "unit")
    numbers = [f"{model}_{part}" for part in ("difference", "low", "high", "p_holm")]
    found = defaultdict(list)
    for row in read_published(path, [*texts, "n", *numbers], texts):
        mean, low, high, p = (row[name] for name in numbers)
        if mean is not None:
            lead = Difference(-mean, high and -high, low and -low, 1 if p is None else p)
            rival = Rival(row["model"], row["metric"], int(row["n"] or 0), row["unit"] == "split", lead)
            found[row["dataset"]].append(rival)
    return found
