"""One layer, as the authors' code computes it. docs/protocol.md explains the numbered steps.

Every tensor has an axis for S seeds that train at once, and one for H heads of width D.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from gat.backends.block import Block, Dropout, Dropouts
from gat.backends.plain import Backend
from gat.models.initial import initial_weights
from gat.models.shape import LayerShape, merge_heads
from gat.randomness import Purpose, draw, key
from gat.settings import DROPOUT_SITES, Experiment


class Layer(nn.Module):
    """GAT. The other models are the same layer with other edge weights, or with no edges."""

    W: Tensor  # (S, inputs, H, D)
    a_dst: Tensor  # (S, H, D), as is a_src
    a_src: Tensor
    b_dst: Tensor  # (S, H), as is b_src
    b_src: Tensor
    c: Tensor  # (S, H, D), or (S, 1, D) for one bias after averaging the heads
    R: Tensor  # the skip connection's weight and bias
    r: Tensor
    W_dst: Tensor  # GATv2's second projection, and its attention vector
    a: Tensor

    def __init__(
        self, experiment: Experiment, shape: LayerShape, seeds: np.ndarray, backend: Backend
    ) -> None:
        super().__init__()
        self.model, self.settings, self.shape, self.backend = (
            experiment.model,
            experiment.settings,
            shape,
            backend,
        )
        learned, fixed = initial_weights(experiment, shape, seeds)
        for name, values in learned.items():
            self.register_parameter(name, nn.Parameter(torch.tensor(values)))  # a copy, which torch aligns
        for name, values in fixed.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

        sites = DROPOUT_SITES[:1] if self.model in ("gcn64", "mlp") else DROPOUT_SITES
        self.rates = [self.settings.rate(site) for site in sites]
        self.reseed(seeds)

    def forward(self, block: Block, features: Tensor | Block, epoch: int | None) -> Tensor:
        """From the block's sources to (targets, S, outputs). `epoch` picks the dropout masks, if any."""
        backend, dropouts = self.backend, self.dropouts(epoch)
        out = z = backend.project(features, self.W, dropouts.input, block)  # steps 1 and 2
        if self.model != "mlp":
            alpha = self.edge_weights(block, features, z, dropouts)  # steps 3 and 4
            alpha = backend.drop(alpha[..., None], dropouts.attention, block, "edge_ids")[..., 0]  # step 5
            z = backend.drop(z, dropouts.value, block, "source_ids")  # step 6
            out = backend.aggregate(block, alpha, z)  # step 7
        out = out + self.c
        if self.shape.number in self.settings.skip:  # step 8
            out = out + (_targets(block, backend.project(features, self.R, dropouts.input, block)) + self.r)
        return merge_heads(out, self.shape)  # step 9

    def edge_weights(self, block: Block, features: Tensor | Block, z: Tensor, dropouts: Dropouts) -> Tensor:
        """The attention, (edges, S, H). Const-GAT's and GCN's weights come with the graph."""
        backend, slope = self.backend, self.settings.negative_slope
        if self.model == "gat":
            s = (_targets(block, z) * self.a_dst).sum(-1) + self.b_dst
            t = (z * self.a_src).sum(-1) + self.b_src
            return backend.softmax(block, leaky_relu(backend.add_ends(block, t, s), slope))
        if self.model == "gatv2":
            z_dst = _targets(block, backend.project(features, self.W_dst, dropouts.input, block))
            scores = (leaky_relu(backend.add_ends(block, z, z_dst), slope) * self.a).sum(-1)
            return backend.softmax(block, scores)
        return block.tensor("weights").view(-1, 1, 1)

    def attention(self, block: Block, features: Tensor | Block, epoch: int | None = None) -> Tensor:
        """The (edges, S, H) weights that `forward` uses, before their own dropout."""
        dropouts = self.dropouts(epoch)
        z = self.backend.project(features, self.W, dropouts.input, block)
        return self.edge_weights(block, features, z, dropouts).expand(-1, *z.shape[1:3])

    def reseed(self, seeds: np.ndarray) -> None:
        """Set the (site, seed, head) keys from which all dropout masks follow."""
        sites, heads = np.arange(len(DROPOUT_SITES))[:, None, None], np.arange(self.shape.heads)
        self.keys = key(seeds[:, None], Purpose.DROPOUT, self.shape.number, sites, heads)
        self.keys_ahead: dict[int, np.ndarray] = {}

    def dropouts(self, epoch: int | None) -> Dropouts:
        if epoch is None or not any(self.rates):
            return Dropouts()
        if epoch not in self.keys_ahead:  # a hundred epochs take no longer than one
            epochs = np.arange(epoch, epoch + 100)
            self.keys_ahead = dict(
                zip(epochs.tolist(), draw(self.keys, epochs[:, None, None, None]), strict=True)
            )
        keys = list(self.keys_ahead[epoch])
        if not self.settings.per_head_masks:
            keys[0] = keys[0][:, :1].copy()
        return Dropouts(
            *(Dropout(k, rate) if rate else None for k, rate in zip(keys, self.rates, strict=False))
        )


def _targets(block: Block, rows: Tensor) -> Tensor:
    return rows if len(rows) == block.num_targets else rows[: block.num_targets]
