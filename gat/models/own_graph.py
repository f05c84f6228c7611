"""A batch in the form that a user's class takes: dense features, and a DGL graph or PyG's edge_index."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout

from gat.backends.block import Block, to_device
from gat.backends.message_passing import as_dgl_graph, import_dgl
from gat.data.scaling import MAX_DENSE_VALUES
from gat.errors import InputError
from gat.models.own_class import OwnClass


class OwnGraph:
    """Batches put the scored nodes first, so training and validation number the nodes differently.

    A class that remembers anything about them, such as GCNConv(cached=True) or an embedding for each node,
    needs the graph's own order. DGL layers keep the batch's, on which their stored seeds depend.
    """

    def __init__(self, own: OwnClass, block: Block) -> None:
        self.own, self.block = own, block
        self.reorders = own.is_pyg or own.is_whole
        order = np.argsort(block.source_ids) if self.reorders else np.arange(block.num_sources)
        self.places = np.argsort(order)  # of each of the batch's rows, in what the class sees
        self.inwards, self.outwards = to_device(order, block.device), to_device(self.places, block.device)
        ends = self.places[np.stack([block.sources, block.targets])]
        self.edge_index = to_device(np.ascontiguousarray(ends[:, np.lexsort(ends)]), block.device)

    @classmethod
    def of(cls, own: OwnClass, block: Block) -> "OwnGraph":
        return block.cached("own graph", lambda: cls(own, block))

    def features(self, features: Tensor | Block, rate: float) -> Tensor:
        """(nodes, features), after dropout. Dropping a zero changes nothing, so sparse ones draw for none."""
        if not isinstance(features, Block):
            rows = features.squeeze(1)
            return dropout(rows.index_select(0, self.inwards) if self.reorders else rows, rate)
        if rate:
            return self._dense(features, dropout(features.tensor("weights"), rate))
        return features.cached("own dense", lambda: self._dense(features, features.tensor("weights")))

    def _dense(self, features: Block, values: Tensor) -> Tensor:
        def positions() -> Tensor:
            rows = self.places[features.targets]
            return to_device(rows * features.num_sources + features.sources, features.device)

        nodes, columns = features.num_targets, features.num_sources
        if nodes * columns > MAX_DENSE_VALUES:
            raise InputError(
                f"{self.own.name} needs dense features, and {nodes:,} x {columns:,} are too many."
            )
        dense = values.new_zeros(nodes, columns)
        return dense.put_(features.cached("own positions", positions), values)

    def inputs(self, x: Tensor) -> tuple[Any, ...]:
        """The arguments of the class's `forward`."""
        if self.own.takes_data:
            from torch_geometric.data import Data

            return (Data(x=x, edge_index=self.edge_index),)
        if self.own.is_pyg:
            return (self.edge_index, x) if self.own.takes_edges_first else (x, self.edge_index)
        return self._dgl_graph().local_var(), x

    def _dgl_graph(self) -> Any:
        if not self.reorders:
            return as_dgl_graph(self.block)
        return self.block.cached(
            "own dgl graph",
            lambda: import_dgl().graph(torch.unbind(self.edge_index), num_nodes=self.block.num_sources),
        )

    def in_batch_order(self, out: Tensor) -> Tensor:
        return out.index_select(0, self.outwards) if self.reorders else out
