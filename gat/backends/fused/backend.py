"""The kernels as differentiable operations, for one seed at a time on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from gat.backends.block import Block, Dropout
from gat.backends.fused import kernels
from gat.backends.plain import BETAS, EPSILON, Backend


def _matrix(tensor: Tensor, rows: int) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(force=True)).reshape(rows, -1)


def _tensor(array: np.ndarray, *shape: int) -> Tensor:
    return torch.from_numpy(array.reshape(shape))


def _drop(values: np.ndarray, dropout: Dropout | None, ids: np.ndarray, width: int) -> np.ndarray:
    """Dropout is linear, so this also takes a gradient back through it."""
    if dropout is None:
        return values
    kernel = kernels.dropout(dropout.keys.shape[1], width, values.shape[1] == width)
    return kernel(values, ids, dropout.keys, dropout.threshold, dropout.scale)


class _FixedWeightSum(Function):
    """Sums along a block's own edge weights: the sparse projection, and layers without attention."""

    @staticmethod
    def forward(ctx: Any, block: Block, weights: np.ndarray, values: Tensor) -> Tensor:
        rows = _matrix(values, block.num_sources)
        ctx.sizes = (weights.shape[1], rows.shape[1] // weights.shape[1])
        ctx.inputs, ctx.shape = (block.offsets, block.sources, weights, rows), values.shape
        return _tensor(kernels.aggregate(*ctx.sizes)(*ctx.inputs), block.num_targets, 1, *values.shape[2:])

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        _, d_values = kernels.aggregate_gradient(*ctx.sizes, False)(_matrix(d_out, len(d_out)), *ctx.inputs)
        return None, None, _tensor(d_values, *ctx.shape)


class _DenseProjection(Function):
    """Through NumPy, whose BLAS is as fast as torch's on any x86 and a quarter faster on AMD's."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, dropout: Dropout | None, ids: np.ndarray) -> Tensor:
        nodes, (_, inputs, heads, width) = len(features), weight.shape
        masks = dropout.keys.shape[1] if dropout else 1
        # One matrix product for each mask: (masks, nodes, inputs) @ (masks, inputs, columns).
        x = _drop(_matrix(features, nodes), dropout, ids, inputs).reshape(nodes, masks, inputs).swapaxes(0, 1)
        w = _matrix(weight, inputs).reshape(inputs, masks, -1).swapaxes(0, 1)
        ctx.saved = (x, w, dropout, ids, weight.shape)
        return _tensor((x @ w).swapaxes(0, 1), nodes, 1, heads, width)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        x, w, dropout, ids, weight_shape = ctx.saved
        masks, nodes, inputs = x.shape
        d_z = _matrix(d_out, nodes).reshape(nodes, masks, -1).swapaxes(0, 1)
        d_weight = _tensor((x.mT @ d_z).swapaxes(0, 1), *weight_shape)
        if not ctx.needs_input_grad[0]:
            return None, d_weight, None, None
        d_x = _drop((d_z @ w.mT).swapaxes(0, 1).reshape(nodes, -1), dropout, ids, inputs)
        d_x = d_x if masks == 1 else d_x.reshape(nodes, masks, inputs).sum(axis=1)
        return _tensor(d_x, nodes, 1, inputs), d_weight, None, None


class _Attention(Function):
    @staticmethod
    def forward(
        ctx: Any, block: Block, slope: float, dropouts: Sequence[Dropout | None], *tensors: Tensor
    ) -> Tensor:
        nodes, _, heads, width = tensors[0].shape
        z = _matrix(tensors[0], nodes)
        a_dst, b_dst, a_src, b_src = (_matrix(tensor, 1) for tensor in tensors[1:])
        s = kernels.node_scores(heads, width)(z[: block.num_targets], a_dst, b_dst)
        t = kernels.node_scores(heads, width)(z, a_src, b_src)
        alpha = kernels.attention(heads)(block.offsets, block.sources, block.targets, s, t, slope)
        kept = (_drop(alpha, dropouts[0], block.edge_ids, 1), _drop(z, dropouts[1], block.source_ids, width))
        ctx.saved = (block, slope, dropouts, z, a_dst, a_src, s, t, alpha, kept)
        out = kernels.aggregate(heads, width)(block.offsets, block.sources, *kept)
        return _tensor(out, block.num_targets, 1, heads, width)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        block, slope, dropouts, z, a_dst, a_src, s, t, alpha, kept = ctx.saved
        targets, _, heads, width = d_out.shape
        edges = (block.offsets, block.sources)
        d_alpha, d_z = kernels.aggregate_gradient(heads, width, True)(_matrix(d_out, targets), *edges, *kept)
        d_alpha = _drop(d_alpha, dropouts[0], block.edge_ids, 1)
        d_z = _drop(d_z, dropouts[1], block.source_ids, width)
        d_s, d_t = kernels.attention_gradient(heads)(d_alpha, alpha, *edges, s, t, slope)
        d_parameters = []
        for d_scores, a in ((d_s, a_dst), (d_t, a_src)):
            d_a, d_b = kernels.node_scores_gradient(heads, width)(d_scores, z, a, d_z)
            d_parameters += [_tensor(d_a, 1, heads, width), _tensor(d_b, 1, heads)]
        return None, None, None, _tensor(d_z, len(z), 1, heads, width), *d_parameters


class _Elu(Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        out = _tensor(kernels.elu()(_matrix(values, 1)), *values.shape)
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Tensor:
        return ctx.saved_tensors[0].clamp_max(0).add_(1).mul_(d_out)


class NumbaBackend(Backend):
    fused_attention = staticmethod(_Attention.apply)

    def project(self, features: Tensor | Block, weight: Tensor, dropout: Dropout | None, block: Block) -> Tensor:
        if isinstance(features, Block):
            entries = _drop(features.weights.reshape(-1, 1), dropout, features.edge_ids, 1)
            return _FixedWeightSum.apply(features, entries, weight)
        return _DenseProjection.apply(features, weight, dropout, block.source_ids)

    def aggregate(self, block: Block, weights: Tensor, values: Tensor) -> Tensor:
        if weights.requires_grad or not len(weights):
            return super().aggregate(block, weights, values)
        return _FixedWeightSum.apply(block, _matrix(weights, len(weights)), values)

    def activate(self, values: Tensor, name: str) -> Tensor:
        return _Elu.apply(values) if name == "elu" and values.numel() >= 16 else super().activate(values, name)

    def adam_step(
        self,
        parameters: Sequence[Tensor],
        gradients: Sequence[Tensor],
        moments: Sequence[Tensor],
        step: int,
        lr: float,
        weight_decay: float,
    ) -> None:
        beta1, beta2 = BETAS
        corrections = (lr / (1 - beta1**step), (1 - beta2**step) ** -0.5)
        constants = np.array([*corrections, weight_decay, 1 - beta1, 1 - beta2, EPSILON], np.float32)
        for parameter, gradient, moment in zip(parameters, gradients, moments, strict=True):
            arrays = (parameter.numpy().ravel(), gradient.numpy().ravel(), moment.numpy().reshape(2, -1))
            kernels.adam()(*arrays, constants)
