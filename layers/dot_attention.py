"""An example of your own layer: gat-bench --dataset cora --model layers.dot_attention:DotAttention"""

import dgl
from torch import Tensor, nn


class DotAttention(nn.Module):
    """Scores an edge by the scaled dot product of its ends, as a Transformer does."""

    def __init__(self, in_feats: int, out_feats: int, num_heads: int, attn_drop: float) -> None:
        super().__init__()
        self.project = nn.Linear(in_feats, num_heads * out_feats, bias=False)
        self.dropout = nn.Dropout(attn_drop)
        self.num_heads = num_heads

    def forward(self, graph: dgl.DGLGraph, features: Tensor) -> Tensor:
        z = self.project(features).unflatten(1, (self.num_heads, -1))
        scores = dgl.ops.u_dot_v(graph, z, z) / z.shape[-1] ** 0.5
        attention = self.dropout(dgl.ops.edge_softmax(graph, scores))
        return dgl.ops.u_mul_e_sum(graph, z, attention)
