"""What the user sees on stderr while seeds train."""

import io
import statistics
import sys

from gat.launch.task import EpochDone
from gat.store.record import Record


class _WholeLines(io.StringIO):
    """For a log file: each drawing of the bar on a line of its own, and nothing that erases one."""

    def write(self, text: str) -> int:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
        return len(text)


class ProgressBar:
    def __init__(self, total: int, metric: str, verbose: bool) -> None:
        from tqdm import tqdm

        self.metric, self.verbose = {"micro_f1": "F1"}.get(metric, metric), verbose
        self.scores: dict[str, list[float]] = {}
        self.mean = ""
        # A log file gets an update every half minute, where a terminal gets them as they come.
        file, pause = (sys.stderr, 0.2) if sys.stderr.isatty() else (_WholeLines(), 30)
        self.bar = tqdm(
            total=total, file=file, unit="seed", mininterval=pause, maxinterval=pause, miniters=0, smoothing=0
        )

    def show_stored(self, record: Record) -> None:
        if record.result.test is not None:
            self.scores.setdefault(record.identity.key, []).append(record.result.test)

    def show_finished(self, record: Record) -> None:
        self.show_stored(record)
        if record.result.error:
            self.write(f"{record.identity.label}: seed {record.result.seed} failed: {record.result.error}")
        if scores := self.scores.get(record.identity.key):
            self.mean = f"mean test {self.metric} {statistics.fmean(scores):.4f}"
        self.bar.set_description_str(record.identity.label, refresh=False)
        self.bar.set_postfix_str(self.mean, refresh=False)
        self.bar.update()

    def show_epoch(self, event: EpochDone) -> None:
        seed, number, (train_loss, train_score, val_loss, val_score), seconds = event
        if self.verbose:
            self.write(
                f"seed {seed} epoch {number:4d}  train loss {train_loss:.4f} {self.metric} {train_score:.4f}"
                f"  val loss {val_loss:.4f} {self.metric} {val_score:.4f}"
            )
        now = f"seed {seed} epoch {number}, val {self.metric} {val_score:.4f}, {seconds:.2g} s/epoch"
        self.bar.set_postfix_str(", ".join(filter(None, [self.mean, now])), refresh=False)
        self.bar.update(0)

    def write(self, text: str) -> None:
        self.bar.clear()  # the next update draws it again
        print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        self.bar.close()
