"""What to tell the user before and during a run that takes hours."""

import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path

from gat.data.public import public_dataset
from gat.store.record import Identity, Record
from gat.store.rows import read_rows

PUBLISHED = Path(__file__).with_name("published")  # in a checkout, a link to reports/seeds
LONG_RUN_SECONDS = 30 * 60


def published_seeds(identity: Identity) -> dict[Path, list[Record]]:
    """Return, by file, this network's published seeds on a slow data set, under its cap or a lower one."""

    def matches(record: Record) -> bool:
        same = record.identity.without_cap.key == identity.without_cap.key
        return same and _cap(record.identity) <= _cap(identity) and record.result.best_epoch > 0

    public = public_dataset(identity.dataset, identity.fingerprint)
    paths = sorted(PUBLISHED.glob(f"{identity.dataset}-*.csv")) if public and public.slow else []
    found = {path: [row.record for row in read_rows(path) if matches(row.record)] for path in paths}
    return {path: records for path, records in found.items() if records}


def published_advice(path: Path, records: Sequence[Record], metric: str) -> str:
    score, epochs, seconds = (
        statistics.fmean(getattr(each.result, name) for each in records)
        for name in ("test", "epochs", "seconds")
    )
    cap, machines = _cap(records[0].identity), sorted({each.provenance.hardware for each in records})
    capped = sum(each.result.epochs == cap for each in records)
    return (
        f"{records[0].identity.label} is published with max_epochs={cap}: mean test {metric} {score:.4f} "
        f"(n = {len(records)}, {capped} stopped by that cap). A seed took {epochs:,.0f} epochs and "
        f"{_duration(seconds)} on average, on {' and '.join(machines)}.\n"
        f"Runs with max_epochs={cap} take these seeds, without their weights, after: "
        + shlex.join(["gat-bench", "store", "import", str(path.resolve())])
    )


def time_advice(
    identity: Identity, epochs: float, epoch_seconds: float, left: float, *, checking: bool
) -> str:
    """Say how long the run may take. `left` is its remaining seconds, if each seed takes `epochs`."""
    estimate = (
        f"This may take about {_duration(left)}, at {_duration(epochs * epoch_seconds)} a seed "
        f"of {epochs:,.0f} epochs."
    )
    if checking:  # a check keeps no checkpoints, and its settings are those of the rows
        return estimate
    lines = [
        estimate,
        "Ctrl-C stops it at any time. Without --fresh, the same command goes on from its last checkpoint.",
        "For a quick look, add --seeds 1 --set max_epochs=20, or lower max_seeds in params.yaml.",
    ]
    if identity.device == "cpu":
        lines.append("On a machine with an NVIDIA GPU, --device cuda should be far faster.")
    return "\n".join(lines)


def _cap(identity: Identity) -> int:
    return identity.experiment.settings.max_epochs


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{max(seconds / 60, 1):.0f} min"
