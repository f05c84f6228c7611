"""A saved model applied to a graph, which need not be the one that it was trained on."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from gat.backends import get_backend
from gat.data.graph import Graph
from gat.errors import InputError
from gat.models.layer import Layer
from gat.models.network import Network
from gat.settings import Experiment
from gat.training.batches import Batches
from gat.training.saved_model import SavedModel

log = logging.getLogger(__name__)


class Attention(NamedTuple):
    sources: np.ndarray  # (edges,) rows of the graph
    targets: np.ndarray
    weights: np.ndarray  # (edges, heads)


class Inference:
    def __init__(self, model: SavedModel, graph: Graph) -> None:
        self.model, self.graph = model, graph
        experiment = Experiment(model.experiment.model, replace(model.experiment.settings, split=0))
        backend = get_backend("dgl" if experiment.has_own_layer else "torch")
        self.network = Network(experiment, model.num_features, len(model.class_names), [model.seed], backend)
        try:
            self.network.load_state_dict(
                {name: torch.from_numpy(array) for name, array in model.weights.items()}
            )
        except RuntimeError as error:
            raise InputError(f"The saved weights do not fit {experiment.model} as it is now.") from error
        self.batches = Batches(
            _with_the_models_columns(graph, model), experiment, torch.device("cpu"), model.scaler
        )

    @torch.no_grad()
    def probabilities(self) -> np.ndarray:
        """(nodes, classes)."""
        batch = self.batches.for_nodes(np.arange(self.graph.num_nodes))
        logits = self.network(batch.blocks, batch.features)[:, 0]
        return (logits.sigmoid() if self.model.multilabel else logits.softmax(1)).numpy()

    @torch.no_grad()
    def look_inside(self, nodes: np.ndarray) -> tuple[list[Attention], np.ndarray]:
        """Each layer's attention, and the first layer's output, for nodes that form whole graphs."""
        if (kind := self.model.experiment.model) not in ("gat", "gatv2", "const-gat"):
            raise InputError(f"explain needs a gat, gatv2 or const-gat model, and this one is {kind}.")
        batch = self.batches.for_nodes(nodes)
        features, attention, outputs = batch.features, [], []
        for layer, block in zip(self.network.layers, batch.blocks, strict=True):
            assert isinstance(layer, Layer)
            attention.append(
                Attention(
                    nodes[block.sources], nodes[block.targets], layer.attention(block, features)[:, 0].numpy()
                )
            )
            features = layer.forward(block, features, None)
            outputs.append(features[:, 0].numpy())
        return attention, outputs[0]


def _with_the_models_columns(graph: Graph, model: SavedModel) -> Graph:
    wanted, present = model.feature_names, graph.feature_names
    if wanted and present and wanted != present:
        column = {name: index for index, name in enumerate(present)}
        if missing := [name for name in wanted if name not in column]:
            raise InputError(
                f"{graph.name} lacks {len(missing)} of the model's feature columns, such as {missing[0]!r}."
            )
        if len(present) > len(wanted):
            log.info("Ignoring %d columns that the model was not trained on.", len(present) - len(wanted))
        return replace(graph, features=graph.features[:, [column[name] for name in wanted]])
    if (count := graph.features.shape[1]) != model.num_features:
        raise InputError(f"The model takes {model.num_features:,} features, but {graph.name} has {count:,}.")
    return graph


def prediction_table(model: SavedModel, graph: Graph) -> dict[str, list[str] | np.ndarray]:
    """Columns: the node's id, its predicted label or labels, and each class's probability."""
    probabilities, names = Inference(model, graph).probabilities(), np.array(model.class_names)
    if model.multilabel:
        labels = ["|".join(names[row > 0.5]) for row in probabilities]
    else:
        labels = names[probabilities.argmax(axis=1)].tolist()
    columns = {
        f"p({name})": column.astype(float).round(6)
        for name, column in zip(names, probabilities.T, strict=True)
    }
    return {"id": list(graph.ids), "label": labels, **columns}
