"""The steps as differentiable torch operations, for one seed at a time on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from gat.backends.block import Block, Dropout
from gat.backends.fused import kernels, steps
from gat.backends.plain import BETAS, EPSILON, Backend, Gradient, Update


def as_matrix(tensor: Tensor, axis: int = 0) -> np.ndarray:
    """The tensor with one row for each index along `axis`; axes before that one have length 1."""
    array = np.ascontiguousarray(tensor.numpy(force=True))
    return array.reshape(array.shape[axis], -1)


def _tensor(array: np.ndarray | None, shape: Sequence[int]) -> Tensor | None:
    return None if array is None else torch.from_numpy(array.reshape(shape))


def _project(features: Tensor | Block, weight: Tensor, dropout: Dropout | None, block: Block) -> steps.Step:
    if isinstance(features, Block):
        return steps.project(features, as_matrix(weight, 1), dropout, block.source_ids, True)
    return steps.project(
        as_matrix(features), as_matrix(weight, 1), dropout, block.source_ids, not features.requires_grad
    )


class _Projection(Function):
    @staticmethod
    def forward(ctx: Any, features: Any, weight: Tensor, dropout: Dropout | None, block: Block) -> Any:
        z, ctx.back = _project(features, weight, dropout, block)
        ctx.shape = weight.shape
        return _tensor(z, (len(z), 1, *weight.shape[2:]))

    @staticmethod
    def backward(ctx: Any, d_z: Tensor) -> Any:
        d_features, d_weight = ctx.back(as_matrix(d_z))
        return _tensor(d_features, (len(d_z), 1, -1)), _tensor(d_weight, ctx.shape), None, None


class _Aggregation(Function):
    @staticmethod
    def forward(ctx: Any, block: Block, weights: Tensor, values: Tensor) -> Any:
        edge_weights = as_matrix(weights) if len(weights) else np.empty((0, weights.shape[2]), np.float32)
        out, ctx.back = steps.aggregate(block, edge_weights, as_matrix(values), weights.requires_grad)
        ctx.shapes = weights.shape, values.shape
        return _tensor(out, (len(out), *values.shape[1:]))

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        return None, *map(_tensor, ctx.back(as_matrix(d_out)), ctx.shapes)


class NumbaBackend(Backend):
    fuses_gat = True

    def project(
        self, features: Tensor | Block, weight: Tensor, dropout: Dropout | None, block: Block
    ) -> Tensor:
        return _Projection.apply(features, weight, dropout, block)

    def aggregate(self, block: Block, weights: Tensor, values: Tensor) -> Tensor:
        return _Aggregation.apply(block, weights, values)

    def adam(
        self, parameters: Sequence[Tensor], moments: Sequence[Tensor], lr: float, weight_decay: float
    ) -> Update:
        (beta1, beta2), kernel = BETAS, kernels.adam()
        values = [parameter.view(-1).numpy() for parameter in parameters]
        states = [moment.view(2, -1).numpy() for moment in moments]

        def update(gradients: Sequence[Gradient], step: int) -> None:
            corrections = (lr / (1 - beta1**step), (1 - beta2**step) ** -0.5)
            constants = np.array([*corrections, weight_decay, 1 - beta1, 1 - beta2, EPSILON], np.float32)
            for value, gradient, state in zip(values, gradients, states, strict=True):
                kernel(value, np.asarray(gradient).ravel(), state, constants)

        return update
