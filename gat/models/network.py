"""The layers in a row: hidden heads are concatenated, and the output heads averaged."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from gat.backends.block import Block
from gat.backends.plain import Backend
from gat.config.experiment import Experiment
from gat.models.initial import LayerShape
from gat.models.layer import Layer
from gat.models.own_layer import OwnLayer


class Network(nn.Module):
    def __init__(
        self, experiment: Experiment, inputs: int, classes: int, seeds: Sequence[int], backend: Backend
    ) -> None:
        super().__init__()
        self.settings, self.backend = experiment.settings, backend
        make_layer = OwnLayer if experiment.has_own_layer else Layer
        shapes = layer_shapes(experiment, inputs, classes)
        self.layers = nn.ModuleList(make_layer(experiment, shape, np.array(seeds), backend) for shape in shapes)

    def forward(self, blocks: Sequence[Block], features: Tensor | Block, epoch: int | None = None) -> Tensor:
        """Logits (targets, seeds, classes). `epoch` picks the dropout masks; None is evaluation."""
        *hidden_layers, output_layer = self.layers
        for layer, block in zip(hidden_layers, blocks, strict=False):
            features = self.next_features(layer(block, features, epoch))
        out = output_layer(blocks[-1], features, epoch)
        logits = out.squeeze(2) if out.shape[2] == 1 else out.mean(2)
        return self.backend.activate(logits, self.settings.output_activation)

    def next_features(self, out: Tensor) -> Tensor:
        return self.backend.activate(out.flatten(2), self.settings.activation)  # step 9


def layer_shapes(experiment: Experiment, inputs: int, classes: int) -> list[LayerShape]:
    widths = [*experiment.settings.hidden, classes]
    shapes = []
    for number, width in enumerate(widths, start=1):
        heads = 1 if experiment.model in ("gcn64", "mlp") else experiment.settings.heads[number - 1]
        shapes.append(LayerShape(number, inputs, heads, width, is_output=number == len(widths)))
        inputs = heads * width
    return shapes
