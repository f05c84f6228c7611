"""A model's layer as a torch module: its tensors for a stack of seeds, and its dropout keys."""

import numpy as np
import torch
from torch import Tensor, nn

from gat.backends.block import Block, Dropout, Dropouts, Stretch
from gat.backends.operations import Features, Operations
from gat.backends.plain import Backend
from gat.models import model_named
from gat.models.initial import initial_values
from gat.models.model import LayerShape
from gat.randomness import Purpose, draw, key
from gat.settings import DROPOUT_SITES, Experiment

EPOCHS_AHEAD = 16  # their keys take no longer to draw than those of one
NO_DROPOUT = Dropouts()


class LayerModule(nn.Module):
    def __init__(
        self, experiment: Experiment, shape: LayerShape, seeds: np.ndarray, backend: Backend
    ) -> None:
        super().__init__()
        model = model_named(experiment.model)
        self.settings, self.shape, self.backend = experiment.settings, shape, backend
        self.definition = model.layer(shape, self.settings)
        for name, weight in self.definition.weights().items():
            if weight is None:
                self.register_buffer(name, None)
                continue
            # A copy, which torch aligns.
            values = torch.tensor(initial_values(weight, shape, self.settings.init, seeds))
            if weight.start == "identity":
                self.register_buffer(name, values, persistent=False)
            else:
                self.register_parameter(name, nn.Parameter(values))
        self.rates = [0.0 if site in model.unused else self.settings.rate(site) for site in DROPOUT_SITES]
        self.reseed(seeds)

    def forward(self, block: Block, features: Features, epoch: int | None) -> Tensor:
        """From the block's sources to (targets, seeds, outputs). `epoch` picks the dropout masks, if any."""
        return self.definition.forward(Operations(self.backend, block, self.dropouts(epoch)), self, features)

    def attention(self, block: Block, features: Features, epoch: int | None = None) -> Tensor:
        """The (edges, seeds, heads) weights that `forward` uses, before their own dropout."""
        ops = Operations(self.backend, block, self.dropouts(epoch))
        z = ops.project(features, self.get_parameter("W"))
        return self.definition.attention(ops, self, features, z).expand(-1, *z.shape[1:3])

    def reseed(self, seeds: np.ndarray) -> None:
        """Set the (site, seed, head) keys from which all dropout masks follow."""
        sites, heads = np.arange(len(DROPOUT_SITES))[:, None, None], np.arange(self.shape.heads)
        self.keys = key(seeds[:, None], Purpose.DROPOUT, self.shape.number, sites, heads)
        self.ahead: dict[int, Dropouts] = {}

    def dropouts(self, epoch: int | None) -> Dropouts:
        if epoch is None or not any(self.rates):
            return NO_DROPOUT
        if epoch not in self.ahead:
            keys = draw(self.keys[:, None], np.arange(epoch, epoch + EPOCHS_AHEAD)[:, None, None])
            inputs = keys[0] if self.settings.per_head_masks else keys[0, ..., :1].copy()
            sites = [_ahead(*site) for site in zip((inputs, *keys[1:]), self.rates, strict=True)]
            self.ahead = dict(enumerate(map(Dropouts, *sites), start=epoch))
        return self.ahead[epoch]


def _ahead(keys: np.ndarray, rate: float) -> list[Dropout | None]:
    stretch = Stretch(keys, {})
    return [Dropout(own, rate, stretch, place) if rate else None for place, own in enumerate(keys)]
