"""The steps as differentiable torch operations, for one seed at a time on a CPU.

A citation graph's layer takes so little time that each torch call shows, so there are few of them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from gat.backends.block import Block, Dropout
from gat.backends.fused import kernels, steps
from gat.backends.plain import BETAS, EPSILON, Backend, Update


def _matrix(tensor: Tensor, axis: int = 0) -> np.ndarray:
    """The tensor with one row for each index along `axis`; axes before that one have length 1."""
    array = np.ascontiguousarray(tensor.numpy(force=True))
    return array.reshape(array.shape[axis], -1)


def _tensor(array: np.ndarray | None, shape: Sequence[int]) -> Tensor | None:
    return None if array is None else torch.from_numpy(array.reshape(shape))


def _project(features: Tensor | Block, weight: Tensor, dropout: Dropout | None, block: Block) -> steps.Step:
    if isinstance(features, Block):
        return steps.project(features, _matrix(weight, 1), dropout, block.source_ids, True)
    return steps.project(
        _matrix(features), _matrix(weight, 1), dropout, block.source_ids, not features.requires_grad
    )


class _Layer(Function):
    @staticmethod
    def forward(
        ctx: Any, block: Block, options: Any, features: Any, skip: Tensor | None, *weights: Tensor
    ) -> Any:
        dropouts, slope, activation, average = options
        *scorer, c = map(_matrix, weights[1:])
        z, project_back = _project(features, weights[0], dropouts.input, block)
        out, attend_back = steps.attend(block, z, scorer, slope, dropouts)
        if skip is not None:
            out += _matrix(skip)
        result, finish_back = steps.finish(out, c, scorer[1].size, activation, average)
        ctx.backs, ctx.shapes = (project_back, attend_back, finish_back), [weight.shape for weight in weights]
        return _tensor(result, (len(result), 1, -1))

    @staticmethod
    def backward(ctx: Any, d_result: Tensor) -> Any:
        project_back, attend_back, finish_back = ctx.backs
        d_out, d_c = finish_back(_matrix(d_result))
        d_z, d_scorer = attend_back(d_out)
        d_features, d_weight = project_back(d_z)
        d_skip = _tensor(d_out, (len(d_out), 1, *ctx.shapes[0][2:])) if ctx.needs_input_grad[3] else None
        d_weights = map(_tensor, (d_weight, *d_scorer, d_c), ctx.shapes)
        return None, None, _tensor(d_features, (len(d_z), 1, -1)), d_skip, *d_weights


class _Projection(Function):
    @staticmethod
    def forward(ctx: Any, features: Any, weight: Tensor, dropout: Dropout | None, block: Block) -> Any:
        z, ctx.back = _project(features, weight, dropout, block)
        ctx.shape = weight.shape
        return _tensor(z, (len(z), 1, *weight.shape[2:]))

    @staticmethod
    def backward(ctx: Any, d_z: Tensor) -> Any:
        d_features, d_weight = ctx.back(_matrix(d_z))
        return _tensor(d_features, (len(d_z), 1, -1)), _tensor(d_weight, ctx.shape), None, None


class _Aggregation(Function):
    @staticmethod
    def forward(ctx: Any, block: Block, weights: Tensor, values: Tensor) -> Any:
        edge_weights = _matrix(weights) if len(weights) else np.empty((0, weights.shape[2]), np.float32)
        out, ctx.back = steps.aggregate(block, edge_weights, _matrix(values), weights.requires_grad)
        ctx.shapes = weights.shape, values.shape
        return _tensor(out, (len(out), *values.shape[1:]))

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        return None, *map(_tensor, ctx.back(_matrix(d_out)), ctx.shapes)


class _Measure(Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> Any:
        loss, right, ctx.gradient = kernels.cross_entropy()(_matrix(logits), _matrix(targets))
        return torch.from_numpy(np.array([loss])), torch.from_numpy(np.array([[right, len(ctx.gradient)]]))

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor, _: Tensor) -> Any:
        return torch.from_numpy(ctx.gradient[:, None] * d_loss.item()), None


class NumbaBackend(Backend):
    fused_layer = staticmethod(_Layer.apply)
    fused_measure = staticmethod(_Measure.apply)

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

        def update(gradients: Sequence[Tensor], step: int) -> None:
            corrections = (lr / (1 - beta1**step), (1 - beta2**step) ** -0.5)
            constants = np.array([*corrections, weight_decay, 1 - beta1, 1 - beta2, EPSILON], np.float32)
            for value, gradient, state in zip(values, gradients, states, strict=True):
                kernel(value, gradient.numpy().ravel(), state, constants)

        return update
