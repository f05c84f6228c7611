"""An experiment's mean learning curves, and whether they had flattened when training ended."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from gat.report.published import read_published
from gat.store.record import Record

Curves = dict[str, list[float]]  # by column of reports/curves/NAME.csv

# A validation score whose best rose by less than this, on a scale of 0 to 1, counts as flat.
FLAT = 0.005


def read_curves(path: Path) -> Curves:
    """Empty if there is no such file, or it has no epochs."""
    rows = read_published(path, ("epoch", "seeds", "train_loss", "val_loss", "val_score"))
    return {name: [row[name] or 0.0 for row in rows] for name in (rows[0] if rows else ())}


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
