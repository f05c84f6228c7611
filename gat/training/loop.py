"""The training loop, for every model and backend. A GPU runs many seeds through it at once."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gat.backends.block import EpochNumber, to_device
from gat.backends.plain import Backend
from gat.models.network import Network, built_in_network
from gat.training import metrics
from gat.training.batches import Batch, Batches
from gat.training.cuda_graph import Replays
from gat.training.objective import Objective
from gat.training.optimiser import Adam
from gat.training.result import Epoch, SeedResult
from gat.training.stopping import Stopping
from gat.training.thresholds import test_scores


class Progress:
    """One seed's epochs so far."""

    def __init__(self, stopping: Stopping) -> None:
        self.stopping = stopping
        self.history: list[Epoch] = []
        self.diverged = False

    @property
    def done(self) -> bool:
        return self.diverged or self.stopping.done

    @property
    def capped(self) -> bool:
        """Whether only `max_epochs` stopped this seed, so that a higher cap would let it go on."""
        return not self.diverged and self.stopping.done and not self.stopping.out_of_patience

    @property
    def curves(self) -> dict[str, list[float]]:
        return dict(zip(Epoch._fields, np.round(self.history, 6).T.tolist(), strict=True))

    def observe(self, epoch: Epoch) -> bool:
        """Record an epoch, unless this seed only waits for others. Returns whether to keep its weights."""
        if self.done:
            return False
        self.history.append(epoch)
        self.diverged = not (math.isfinite(epoch.train_loss) and math.isfinite(epoch.val_loss))
        return not self.diverged and self.stopping.observe(epoch.val_score, epoch.val_loss)


class Training:
    def __init__(self, batches: Batches, seeds: Sequence[int], backend: Backend) -> None:
        graph, experiment = batches.graph, batches.experiment
        if len(seeds) > 1 and graph.graph_ids is not None:
            raise ValueError("Each seed shuffles the graphs differently, so they train one at a time.")
        started = time.perf_counter()
        self.batches, self.seeds = batches, list(seeds)
        self.network = self.build_network(batches, len(graph.class_names), seeds, backend).to(batches.device)
        self.scoring = metrics.Scoring(graph, experiment.settings)
        self.optimiser = self.build_optimiser()
        self._weights: dict[str, Tensor] = dict(self.network.state_dict())
        self.kept = _cloned(self.weights)
        self.progress = [Progress(Stopping(experiment.settings)) for _ in seeds]
        self.epoch = 0
        self.replays = Replays(batches) if backend.replays else None
        self.seconds = time.perf_counter() - started

    @staticmethod
    def build_network(batches: Batches, classes: int, seeds: Sequence[int], backend: Backend) -> Network:
        return built_in_network(batches.experiment, batches.graph.features.shape[1], classes, seeds, backend)

    @cached_property
    def objective(self) -> Objective:
        if not self.network.backend.is_fused:
            return Objective(self.network, self.scoring)
        from gat.training.fused import checked_objective

        return checked_objective(self.network, self.scoring, next(self.batches.training(self.seeds[0], 1)))

    def build_optimiser(self) -> Any:
        return Adam(self.network)

    @property
    def weights(self) -> dict[str, Tensor]:
        """The parameters and buffers, which change in place."""
        return self._weights

    def load_weights(self, last: dict[str, Tensor], kept: dict[str, Tensor]) -> None:
        """Restore the last epoch's weights, and those that early stopping has kept."""
        for targets, sources in ((self.weights, last), (self.kept, kept)):
            for name, target in targets.items():
                target.copy_(sources[name].view_as(target))

    def run(self, after_epoch: Callable[["Training"], None] = lambda _: None) -> list[SeedResult]:
        """Train until every seed has stopped, and test each."""
        with _arithmetic():
            while not self.done:
                self.run_epoch()
                after_epoch(self)
            return self.test()

    def first_epochs(self, epochs: int) -> list[dict[str, list[float]]]:
        """Train no further than epoch `epochs`, and test nothing. Returns each seed's curves so far."""
        with _arithmetic():
            while not self.done and self.epoch < epochs:
                self.run_epoch()
        return [seed.curves for seed in self.progress]

    @property
    def done(self) -> bool:
        return all(seed.done for seed in self.progress)

    def notes(self) -> Iterator[str]:
        """Yield warnings for the user. None names a seed, so that repeats can be dropped."""
        settings = self.batches.experiment.settings
        if any(seed.stopping.prolonged_by_ties for seed in self.progress):
            yield (
                f"a seed has not improved on validation for {settings.patience:,} epochs, but goes on "
                "because equalling its best counts as progress, as in the GAT authors' code. Ties may carry "
                f"it as far as epoch {settings.max_epochs:,}. If that takes too long, set ties_count=keep, "
                "with --set or in params.yaml."
            )
        if self.replays and (failure := self.replays.failure):
            yield f"its epochs run without a CUDA graph, more slowly ({failure})."

    def run_epoch(self) -> None:
        started = time.perf_counter()
        self.epoch += 1
        measures = self.update_and_validate()
        keep = []
        # Reading the measures is the epoch's only wait for the device.
        for seed, (*updates, validation) in zip(self.progress, measures.tolist(), strict=True):
            keep.append(seed.observe(Epoch(*self._pool(updates), *self._pool([validation]))))
        self.keep_weights(keep)
        self.seconds += time.perf_counter() - started

    def update_and_validate(self, batches: Sequence[Batch] = ()) -> Tensor:
        """Return each seed's measures of each training batch, by default the epoch's, then of validation."""
        chosen = batches or self.batches.training(self.seeds[0], self.epoch)
        updates = [self._run(self._update, batch) for batch in chosen]
        return torch.stack([*updates, self._run(self._validate, self.batches.validation)], 1)

    def _run(self, work: Callable[[Batch, EpochNumber], Tensor], batch: Batch) -> Tensor:
        return self.replays.run(work, batch, self.epoch) if self.replays else work(batch, self.epoch)

    def _update(self, batch: Batch, epoch: EpochNumber) -> Tensor:
        measures, gradients = self.objective.differentiate(batch, epoch)
        self.optimiser.step(gradients)
        return measures

    def _validate(self, batch: Batch, _: EpochNumber) -> Tensor:
        measures = self.objective.evaluate(batch)
        if not self.batches.experiment.settings.l2_in_val_loss:
            return measures
        losses = measures[:, 0] + self.optimiser.l2_term(len(self.seeds))
        return torch.column_stack([losses, measures[:, 1:]])

    def _pool(self, batches: list[list[float]]) -> tuple[float, float]:
        """Return the mean loss and the pooled score of some batches."""
        loss, *tallies = map(sum, zip(*batches, strict=True))
        return loss / len(batches), self.scoring.score(tallies)

    def keep_weights(self, keep: list[bool]) -> None:
        if all(keep):  # on a GPU, one launch for them all
            torch._foreach_copy_(list(self.kept.values()), list(self.weights.values()))
        elif any(keep):
            chosen = to_device(np.array(keep), self.batches.device)
            for name, kept in self.kept.items():
                torch.where(chosen.view(-1, *[1] * (kept.ndim - 1)), self.weights[name], kept, out=kept)

    def test(self) -> list[SeedResult]:
        """Test the kept weights, once. The last epoch's weights come back, so that training could go on."""
        started, batch = time.perf_counter(), self.batches.test
        if self.replays:
            self.replays.release()
        last = _cloned(self.weights)
        self.network.load_state_dict(self.kept)
        with torch.no_grad():
            logits = self.objective.logits(batch)
            of_val = partial(self.objective.logits, self.batches.validation)
            tested = test_scores(self.batches.graph, self.scoring, logits, batch.targets, of_val)
        self.network.load_state_dict(last)
        self.seconds += time.perf_counter() - started
        return list(map(self._result, self.seeds, self.progress, tested))

    def _result(self, seed: int, progress: Progress, tested: dict[str, Any]) -> SeedResult:
        epochs, seconds = len(progress.history), self.seconds / len(self.seeds)
        if progress.diverged:
            error = f"diverged: the loss was not finite in epoch {epochs}"
            return SeedResult(seed, epochs=epochs, seconds=seconds, error=error)
        kept = progress.history[progress.stopping.kept_epoch - 1]
        return SeedResult(
            seed,
            val=kept.val_score,
            val_loss=kept.val_loss,
            epochs=epochs,
            best_epoch=progress.stopping.kept_epoch,
            seconds=seconds,
            parameters=sum(value.numel() for value in self.network.trainable().values()) // len(self.seeds),
            curves=progress.curves,
            **tested,
        )


@contextmanager
def _arithmetic() -> Iterator[None]:
    # L2 drives unused weights towards zero, where denormal numbers make a CPU crawl.
    torch.set_flush_denormal(True)
    try:
        with np.errstate(all="ignore"):  # a diverging seed is reported once, by its loss
            yield
    finally:
        torch.set_flush_denormal(False)


def _cloned(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.clone() for name, weight in weights.items()}
