"""Classes as the two releases took them. Each has a model beside it that a release saved."""

from torch import nn
from torch_geometric.nn import GCNConv


class TwoLayers(nn.Module):
    """The second release stacked this whole model as a layer."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.last = GCNConv(in_channels, 4), GCNConv(4, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.first(x, edge_index).relu(), edge_index)


class OwnWidth(nn.Module):
    """No setting reached `hidden_dim`."""

    def __init__(self, inputs, num_classes, hidden_dim=5):
        super().__init__()
        self.first, self.last = GCNConv(inputs, hidden_dim), GCNConv(hidden_dim, num_classes)
        self.norm = nn.BatchNorm1d(hidden_dim)

    def forward(self, data):
        return self.last(self.norm(self.first(data.x, data.edge_index)).relu(), data.edge_index)
