"""Which keys of a comparison reach which model, and whether a user's class fits."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace

from gat.config.comparison import Comparison
from gat.models import model_named
from gat.runs.job import Job
from gat.settings import Changes, is_own_layer


@dataclass(frozen=True)
class Contender:
    model: str
    ignored: dict[str, str]  # the keys that mean nothing to it, each with the reason
    has_heads: bool
    required: tuple[str, ...] = ()  # each `args.NAME` that has no default
    named: tuple[str, ...] = ()  # each `args.NAME` in its signature
    takes_any: bool = False  # whether it has **kwargs

    def heeded(self, changes: Changes) -> Changes:
        return {key: value for key, value in changes.items() if key not in self.ignored}


def contenders_of(comparison: Comparison) -> dict[str, Contender]:
    """An `args.NAME` goes to the classes that name it or, if none does, to those with **kwargs."""
    contenders = [_contender(model) for model in comparison.models]
    arguments = [key for key in [*comparison.changes, *comparison.space] if key.startswith("args.")]
    unnamed = [key for key in arguments if not any(key in each.named for each in contenders)]

    def with_arguments(each: Contender) -> Contender:
        taken = [*each.named, *(unnamed if each.takes_any else [])]
        others = {key: f"{each.model} takes no such argument" for key in arguments if key not in taken}
        return replace(each, ignored={**each.ignored, **others})

    return {each.model: with_arguments(each) for each in contenders}


def _contender(model: str) -> Contender:
    ignored = dict(model_named(model).unused)
    if not is_own_layer(model):
        return Contender(model, ignored, "heads" not in ignored)
    from gat.models.own_class import OwnClass

    own = OwnClass(model)
    ignored.update(own.unused)
    for key, argument in (("width", "hidden_channels"), ("depth", "num_layers")):
        if own.is_whole and argument not in own.takes:
            ignored[key] = f"{model} takes no {argument}"
    return Contender(
        model,
        ignored,
        has_heads=own.heads_argument is not None,
        required=tuple(f"args.{name}" for name, each in own.takes.items() if each.default is each.empty),
        named=tuple(f"args.{name}" for name in own.takes),
        takes_any=any(each.kind is each.VAR_KEYWORD for each in own.takes.values()),
    )


def try_out(jobs: Sequence[Job]) -> None:
    """Build a user's class for every trial and call it once, to name a misfit before any training."""
    import torch

    from gat.backends import get_backend
    from gat.models.network import Network
    from gat.training.batches import Batches

    graph, identity = jobs[0].graph, jobs[0].identity
    sizes = graph.features.shape[1], len(graph.class_names)
    with torch.no_grad(), torch.random.fork_rng(devices=[]), redirect_stdout(sys.stderr):
        for job in jobs:
            try:
                network = Network(job.identity.experiment, *sizes, job.seeds, get_backend("torch"))
                if job is jobs[0] and identity.device == "cpu":
                    batch = Batches(graph, identity.experiment, torch.device("cpu")).validation
                    network(batch.blocks, batch.features)
            except (MemoryError, RuntimeError):  # out of memory, which makes a trial lose and no more
                continue
