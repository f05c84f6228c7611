"""A batch in the form that a user's class takes: dense features, and a DGL graph or PyG's edge_index."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, linear
from torch.overrides import TorchFunctionMode

from gat.backends import segments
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
        self.places, self.inwards, self.outwards, self.edge_index = block.cached("own order", self._order)

    def _order(self) -> tuple[np.ndarray, Tensor, Tensor, Tensor]:
        block = self.block
        order = np.argsort(block.source_ids) if self.reorders else np.arange(block.num_sources)
        places = np.argsort(order)  # of each of the batch's rows, in what the class sees
        ends = places[np.stack([block.sources, block.targets])]
        edges = to_device(np.ascontiguousarray(ends[:, np.lexsort(ends)]), block.device)
        return places, to_device(order, block.device), to_device(places, block.device), edges

    def features(self, features: Tensor | Block, rate: float) -> tuple[Tensor, AbstractContextManager[Any]]:
        """(nodes, features) after dropout, and the context in which to use them."""
        if not isinstance(features, Block):
            rows = features.squeeze(1)
            return dropout(rows.index_select(0, self.inwards) if self.reorders else rows, rate), nullcontext()
        # Dropping a zero changes nothing, so only the others are drawn for.
        values = dropout(features.tensor("weights"), rate)
        densify = partial(self._dense, features, values)
        x, version = densify() if rate else features.cached("own dense", densify)
        return x, _SkippingZeros(x, version, features, values, self.inwards)

    def _dense(self, features: Block, values: Tensor) -> tuple[Tensor, int]:
        nodes, columns = features.num_targets, features.num_sources
        if nodes * columns > MAX_DENSE_VALUES:
            raise InputError(f"{self.own.name} needs dense features: {nodes:,} x {columns:,} are too many.")

        def positions() -> Tensor:
            return to_device(self.places[features.targets] * columns + features.sources, features.device)

        x = values.new_zeros(nodes, columns).put_(features.cached("own positions", positions), values)
        return x, x._version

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


@dataclass(eq=False)
class _SkippingZeros(TorchFunctionMode):
    """Within this context, a linear layer on `x` multiplies the sparse features that `x` was made from."""

    x: Tensor
    version: int  # of `x` when it was made; torch counts the changes that are made in place
    features: Block
    values: Tensor
    inwards: Tensor

    def __torch_function__(
        self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        x = self.x
        on_x = function is linear and not kwargs and args[0] is x and args[1].shape[1:] == x.shape[1:]
        if not on_x or x._version != self.version or x.requires_grad:
            return function(*args, **(kwargs or {}))
        weight, bias = args[1], args[2] if len(args) > 2 else None
        product = segments.aggregate(self.features, self.values[:, None], weight.T[:, None])[:, 0]
        product = product.index_select(0, self.inwards)
        return product if bias is None else product + bias
