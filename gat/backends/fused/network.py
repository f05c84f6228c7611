"""A whole GAT as a chain of steps on NumPy views of its weights, with no torch call in between."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gat.backends.block import Block
from gat.backends.fused import kernels, steps
from gat.backends.fused.backend import as_matrix
from gat.backends.fused.kernels import Array

Gradients = dict[str, Array]
SCORER = ("a_dst", "b_dst", "a_src", "b_src")


def _or_zeros(weight: Tensor | None, size: int) -> Array:
    return np.zeros((1, size), np.float32) if weight is None else as_matrix(weight)


class _FusedLayer:
    """Computes what `layer.forward` does, for a `models.Layer` that holds one seed of GAT."""

    def __init__(self, layer: Any) -> None:
        self.shape, self.slope, self.dropouts = layer.shape, layer.settings.negative_slope, layer.dropouts
        self.W, self.c = as_matrix(layer.W, 1), _or_zeros(layer.c, self.shape.heads * self.shape.width)
        self.scorer = [_or_zeros(getattr(layer, name), self.shape.heads) for name in SCORER]
        self.skip = (as_matrix(layer.R, 1), _or_zeros(layer.r, 1)) if layer.R is not None else None
        self.names = [f"layers.{self.shape.number - 1}.{name}" for name in ("W", *SCORER, "c", "R", "r")]

    def forward(self, block: Block, features: Array | Block, epoch: int | None) -> steps.Step:
        shape, dropouts = self.shape, self.dropouts(epoch)
        how = (dropouts.input, block.source_ids, shape.number == 1)
        z, project_back = steps.project(features, self.W, *how)
        out, attend_back = steps.attend(block, z, self.scorer, self.slope, dropouts)
        if self.skip:
            skipped, skip_back = steps.project(features, self.skip[0], *how)
            out += skipped[: len(out)]
            out += self.skip[1]
        result, finish_back = steps.finish(out, self.c, shape.heads, shape.activation, shape.is_output)

        def backward(d_result: Array) -> tuple[Array | None, Gradients]:
            d_out, d_c = finish_back(d_result)
            d_z, d_scorer = attend_back(d_out)
            d_features, d_W = project_back(d_z)
            gradients = [d_W, *d_scorer, d_c]
            if self.skip:
                only_sources = len(d_z) - len(d_out)
                d_skipped, d_R = skip_back(
                    np.pad(d_out, ((0, only_sources), (0, 0))) if only_sources else d_out
                )
                gradients += [d_R, d_out.sum(axis=0)]
                if d_features is not None:
                    d_features += d_skipped
            return d_features, dict(zip(self.names, gradients, strict=False))

        return result, backward


class FusedGat:
    def __init__(self, layers: Iterable[Any]) -> None:
        self.layers = list(map(_FusedLayer, layers))

    def forward(self, blocks: Sequence[Block], features: Tensor | Block, epoch: int | None = None) -> Array:
        """Logits (targets, classes)."""
        out: Any = features if isinstance(features, Block) else as_matrix(features)
        for layer, block in zip(self.layers, blocks, strict=True):
            out = layer.forward(block, out, epoch)[0]
        return out

    def forward_and_backward(
        self, blocks: Sequence[Block], features: Tensor | Block, epoch: int
    ) -> tuple[Array, Callable[[Array], Gradients]]:
        """The logits, and a function from their gradient to those of the weights, by name."""
        out: Any = features if isinstance(features, Block) else as_matrix(features)
        backs = []
        for layer, block in zip(self.layers, blocks, strict=True):
            out, back = layer.forward(block, out, epoch)
            backs.append(back)

        def backward(d_out: Array) -> Gradients:
            gradients = {}
            while backs:  # popping frees a layer's activations
                d_out, own = backs.pop()(d_out)
                gradients.update(own)
            return gradients

        return out, backward

    @staticmethod
    def cross_entropy(logits: Array, targets: Tensor) -> tuple[Tensor, Array]:
        """The mean loss, the right answers and the nodes as one row, and the loss's gradient."""
        loss, right, gradient = kernels.cross_entropy()(logits, as_matrix(targets))
        return torch.from_numpy(np.array([[loss, right, len(logits)]])), gradient
