"""Copy seeds to MLflow in the background. MLflow is a view of the store, so training never waits for it."""

import logging
import re
import threading
import time
from collections import defaultdict

from gat.store.entries import Store
from gat.store.record import Record

BATCH_SECONDS = 20.0
SILENCE_SECONDS = 60.0

log = logging.getLogger(__name__)


class Tracker:
    def __init__(self, store: Store, enabled: bool) -> None:
        self.store = store
        self.pending: list[Record] = []
        self.added, self.failed = 0, False
        self.last_sign_of_life = time.monotonic()
        self.finishing = threading.Event()
        self.thread = threading.Thread(target=self._work, daemon=True)
        if enabled:
            self.thread.start()

    def add(self, record: Record) -> None:
        self.pending.append(record)

    def finish(self) -> None:
        """Wait for what is left, unless MLflow has stopped answering."""
        self._beat()
        self.finishing.set()
        while self.thread.is_alive():
            self.thread.join(0.5)
            if time.monotonic() - self.last_sign_of_life > SILENCE_SECONDS:
                self._give_up("it does not answer")
                return

    def _work(self) -> None:
        try:
            from gat.tracking.mlflow_view import MlflowView

            view, last_round = MlflowView(self.store, self._beat), False
            while not last_round:
                last_round = self.finishing.wait(BATCH_SECONDS)
                by_key = defaultdict(list)
                for record in [self.pending.pop(0) for _ in range(len(self.pending))]:
                    by_key[record.identity.key].append(record)
                for records in by_key.values():
                    self.added += view.fill_in(records)
        except Exception as error:  # whatever a server, a database or a missing package raises
            first_line = (str(error) or type(error).__name__).splitlines()[0]
            self._give_up(re.sub(r"://[^/\s]*@", "://", first_line)[:160])

    def _beat(self) -> None:
        self.last_sign_of_life = time.monotonic()

    def _give_up(self, reason: str) -> None:
        self.failed = True
        log.warning(
            "MLflow is unavailable (%s). No seed is lost: `gat-bench store sync` fills it in later.", reason
        )
