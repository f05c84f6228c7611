"""When to stop, and which epoch's weights to test."""

import math
from dataclasses import dataclass

from gat.settings import Settings


@dataclass
class Stopping:
    settings: Settings
    epoch: int = 0
    kept_epoch: int = 0
    waited: int = 0
    best_score: float = -math.inf
    best_loss: float = math.inf

    def observe(self, score: float, loss: float) -> bool:
        """Take one epoch's validation results. Returns whether to keep its weights."""
        ties = self.settings.ties_count
        best_score = score > self.best_score or (ties and score == self.best_score)
        best_loss = loss < self.best_loss or (ties and loss == self.best_loss)
        at_best = {
            "score": best_score,
            "loss": best_loss,
            "either": best_score or best_loss,
            "both": best_score and best_loss,
            "last": True,
        }
        self.epoch += 1
        self.best_score, self.best_loss = max(score, self.best_score), min(loss, self.best_loss)
        self.waited = 0 if at_best[self.settings.patience_on] else self.waited + 1
        if at_best[self.settings.keep_on]:
            self.kept_epoch = self.epoch
        return self.kept_epoch == self.epoch

    @property
    def done(self) -> bool:
        return self.waited == self.settings.patience or self.epoch == self.settings.max_epochs
