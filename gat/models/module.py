"""One step of a network as a torch module: its tensors for a stack of seeds, and its dropout keys."""

import numpy as np
import torch
from torch import Tensor, nn

from gat.backends import masks
from gat.backends.block import Block, Dropout, Dropouts, EpochNumber, to_device
from gat.backends.operations import Features, Operations
from gat.backends.plain import Backend
from gat.models import model_named
from gat.models.initial import initial_values
from gat.models.model import Step
from gat.models.steps import wrapped_layer
from gat.randomness import Purpose, draw, key
from gat.settings import DROPOUT_SITES, Experiment

EPOCHS_AHEAD = 16  # their keys take no longer to draw than those of one
NO_DROPOUT = Dropouts()


class LayerModule(nn.Module):
    def __init__(self, experiment: Experiment, step: Step, seeds: np.ndarray, backend: Backend) -> None:
        super().__init__()
        self.settings, self.backend = experiment.settings, backend
        self.wrapper = wrapped_layer(experiment, step)
        self.step = self.wrapper.step
        for name, weight in self.wrapper.weights().items():
            if weight is None:
                self.register_buffer(name, None)
                continue
            # A copy, which torch aligns.
            values = torch.tensor(initial_values(weight, self.step, self.settings.init, seeds))
            if weight.learned:
                self.register_parameter(name, nn.Parameter(values))
            else:
                self.register_buffer(name, values, persistent=weight.role != "constant")
        unused = model_named(experiment.model).unused
        self.rates = [step.dropout]
        self.rates += [0.0 if site in unused else self.settings.rate(site) for site in DROPOUT_SITES[1:]]
        self.reseed(seeds)
        self.register_load_state_dict_pre_hook(_rename_old_weights)

    def operations(self, block: Block, epoch: EpochNumber | None) -> Operations:
        """`epoch` picks the dropout masks; None is evaluation."""
        return Operations(self.backend, block, self.dropouts(epoch), training=epoch is not None)

    def forward(self, block: Block, features: Features, epoch: EpochNumber | None) -> Tensor:
        """From the block's sources to (targets, seeds, outputs)."""
        return self.wrapper.forward(self.operations(block, epoch), self, features)

    def attention(self, block: Block, features: Features, epoch: EpochNumber | None = None) -> Tensor:
        """The (edges, seeds, heads) weights that `forward` uses, before their own dropout."""
        ops = self.operations(block, epoch)
        z = ops.project(features, self.get_parameter("W"))
        return self.wrapper.layer.attention(ops, self, features, z).expand(-1, *z.shape[1:3])

    def reseed(self, seeds: np.ndarray) -> None:
        """Set the (site, seed, head) keys from which all dropout masks follow."""
        sites, heads = np.arange(len(DROPOUT_SITES))[:, None, None], np.arange(self.step.heads)
        self.keys = key(seeds[:, None], Purpose.DROPOUT, self.step.number, sites, heads)
        self.device_keys: Tensor | None = None
        self.upcoming: dict[int, Dropouts] = {}

    def dropouts(self, epoch: EpochNumber | None) -> Dropouts:
        if epoch is None or not any(self.rates):
            return NO_DROPOUT
        if isinstance(epoch, Tensor):
            if self.device_keys is None:
                self.device_keys = to_device(self.keys, epoch.device)
            return self._sites(masks.draw(self.device_keys, epoch))
        if epoch not in self.upcoming:
            keys = draw(self.keys, np.arange(epoch, epoch + EPOCHS_AHEAD)[:, None, None, None])
            self.upcoming = dict(enumerate(map(self._sites, keys), start=epoch))
        return self.upcoming[epoch]

    def _sites(self, keys: np.ndarray | Tensor) -> Dropouts:
        """From one epoch's (site, seed, head) keys."""
        inputs = keys[0] if self.settings.per_head_masks else keys[0, :, :1]
        sites = zip((inputs, keys[1], keys[2]), self.rates, strict=True)
        return Dropouts(*(Dropout(own, rate) if rate else None for own, rate in sites))


def _rename_old_weights(module: LayerModule, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Older saved models of users' layers hold an nn.Linear and an nn.LayerNorm for the wrapper's weights."""
    names = {"R": "skip.weight", "r": "skip.bias", "norm_gain": "norm.weight", "norm_bias": "norm.bias"}
    for name, old in names.items():
        if prefix + old in state and (own := getattr(module, name, None)) is not None:
            state[prefix + name] = state.pop(prefix + old).t().reshape_as(own)
