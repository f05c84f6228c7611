"""The paper's GAT as PyG users write it: a whole model that does its own dropout."""

from torch import Tensor, nn
from torch.nn.functional import dropout, elu
from torch_geometric.nn import GATConv


class Gat(nn.Module):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.hidden = GATConv(in_channels, 8, heads=8, dropout=0.6)
        self.output = GATConv(64, num_classes, dropout=0.6)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        hidden = elu(self.hidden(dropout(x, 0.6, self.training), edge_index))
        return self.output(dropout(hidden, 0.6, self.training), edge_index)
