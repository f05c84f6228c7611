"""Sparse features for a layer that takes a dense matrix, such as a user's."""

from torch import Tensor
from torch.nn import functional

from gat.backends.block import Block


def densify(features: Block, dropout: float = 0.0) -> Tensor:
    """A new (nodes, features) matrix after dropout, which torch's generator draws for the non-zeros only."""
    rows, columns, values = features.num_targets, features.num_sources, features.tensor("weights")
    places = features.cached(
        "places", lambda: features.tensor("targets").long() * columns + features.tensor("sources")
    )
    flat = values.new_zeros(rows * columns).index_copy_(0, places, functional.dropout(values, dropout))
    return flat.view(rows, columns)
