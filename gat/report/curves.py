"""An experiment's mean learning curves, and whether they had flattened when training ended."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from gat.store.record import Record
from gat.store.rows import read_table

Curves = dict[str, list[float]]  # by column of reports/curves/NAME.csv

# A validation score whose best rose by less than this, on a scale of 0 to 1, counts as flat.
FLAT = 0.005
_DRAWN = ("train_loss", "val_loss", "val_score")


def read_curves(path: Path) -> Curves:
    """Empty if there is no such file, or it has no epochs."""

    def parse(cells: dict[str, str]) -> dict[str, float]:
        spreads = {
            f"{name}_std": float(cells[f"{name}_std"] or 0) for name in _DRAWN if f"{name}_std" in cells
        }
        return {name: float(cells[name]) for name in ("epoch", "seeds", *_DRAWN)} | spreads

    rows = read_table(path, ("epoch", "seeds"), parse)
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def mean_validation_curve(records: Sequence[Record]) -> Curves:
    """From the seeds' own curves, which they have when they come from the store."""
    own = [record.result.curves["val_score"] for record in records if record.result.curves]
    epochs = range(1, max(map(len, own), default=0) + 1)
    means = [statistics.fmean(curve[epoch - 1] for curve in own if len(curve) >= epoch) for epoch in epochs]
    return {"epoch": list(epochs), "val_score": means} if own else {}


def late_rise(curves: Curves, epochs: int) -> float | None:
    """How far the best validation score rose in the last `epochs`. None if the curve is not that long."""
    if not curves:
        return None
    points = zip(curves["epoch"], curves["val_score"], strict=True)
    earlier = [score for epoch, score in points if epoch <= curves["epoch"][-1] - epochs]
    return max(curves["val_score"]) - max(earlier) if earlier else None
