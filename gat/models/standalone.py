"""Our layer for use in any torch model, called as DGL's layers are."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gat.backends import get_backend
from gat.backends.block import Block
from gat.models.model import Step
from gat.models.module import LayerModule
from gat.rules import whole
from gat.settings import Experiment, Settings


class GATLayer(nn.Module):
    """The authors' attention layer: `num_heads` heads of `out_feats`, with no activation.

    `feat_drop` applies to the input, with a mask for each head, and to the projected features.
    `attn_drop` applies to the attention. Weights and masks follow `torch.manual_seed`. The graph is
    used as it is: add self loops first if nodes should attend to themselves.
    """

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        num_heads: int = 1,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
    ) -> None:
        super().__init__()
        for name, size in (("in_feats", in_feats), ("out_feats", out_feats), ("num_heads", num_heads)):
            whole(1).check(name, size)
        settings = Settings().updated({"dropout": feat_drop, "attention_dropout": attn_drop})
        step = Step(1, in_feats, num_heads, out_feats, dropout=feat_drop)
        self.layer = LayerModule(Experiment("gat", settings), step, np.array([_draw()]), get_backend("dgl"))

    def forward(
        self, graph: Any, features: Tensor, get_attention: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Returns (nodes, heads, out_feats), and if asked the attention: (edges, heads), by edge id."""
        sources, targets = (ends.numpy(force=True) for ends in graph.edges())
        order = np.argsort(targets, kind="stable")
        block = Block(
            offsets=np.searchsorted(targets[order], np.arange(graph.num_dst_nodes() + 1)).astype(np.uint32),
            sources=sources[order].astype(np.uint32),
            weights=np.empty(0, np.float32),
            edge_ids=order.astype(np.uint32),
            source_ids=np.arange(graph.num_src_nodes(), dtype=np.uint32),
            device=features.device,
        )
        if self.training:
            self.layer.reseed(np.array([_draw()]))
        arguments = (block, features[:, None], 1 if self.training else None)
        out = self.layer(*arguments)[:, 0].unflatten(1, (self.layer.step.heads, -1))
        return (
            (out, self.layer.attention(*arguments)[torch.from_numpy(np.argsort(order)), 0])
            if get_attention
            else out
        )

    def head(self, index: int) -> dict[str, Tensor]:
        """One head's W, a_dst, b_dst, a_src, b_src and c, named as in docs/protocol.md."""
        return {
            name: value[0, :, index] if name == "W" else value[0, index]
            for name, value in self.layer.named_parameters()
        }


def _draw() -> int:
    return int(torch.randint(2**31, ()))
