"""An example of a graph layer. A layer or a whole model of PyG or DGL can take its place."""

import torch
from torch import Tensor, nn


class MyLayer(nn.Module):
    """Mixes a node with the mean of its neighbours, in a proportion that it learns for each channel."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(in_channels, out_channels)
        self.gate = nn.Parameter(torch.zeros(out_channels))

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        sources, targets = edge_index
        z = self.project(x)
        degrees = torch.bincount(targets, minlength=len(x)).clamp(min=1)
        means = torch.zeros_like(z).index_add(0, targets, z.index_select(0, sources)) / degrees[:, None]
        return torch.lerp(z, means, self.gate.sigmoid())
