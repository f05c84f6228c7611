"""An example of a whole model: gat-bench --dataset cora --model layers.appnp:Appnp --set args.steps=5"""

from torch import Tensor, nn
from torch_geometric.nn import APPNP


class Appnp(nn.Module):
    """Predicts from each node's own features, then spreads the predictions (Gasteiger et al., 2019)."""

    def __init__(
        self, inputs: int, num_classes: int, hidden_channels: int = 64, dropout: float = 0.5, steps: int = 10
    ) -> None:
        super().__init__()
        hidden, output = nn.Linear(inputs, hidden_channels), nn.Linear(hidden_channels, num_classes)
        self.predict = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(dropout), output)
        self.spread = APPNP(K=steps, alpha=0.1)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        logits: Tensor = self.spread(self.predict(x), edge_index)
        return logits
