"""What moved one node's prediction, by integrated gradients (Sundararajan, Taly and Yan 2017).

The features of all nodes grow from zero to their values. The gradient along the way, times a value, is that
value's share of the change in the prediction, and the shares add up to the whole change.
"""

from typing import NamedTuple

import numpy as np
import torch

from gat.data.scaling import dense
from gat.insight.inference import Inference

STEPS = 32


class Attribution(NamedTuple):
    """Shares of the top logit's lead over the mean logit, or with many labels, of the top logit itself."""

    nodes: np.ndarray  # the rows of the graph that have a share, the largest in size first
    by_node: np.ndarray  # their shares, each summed over the features
    by_feature: np.ndarray  # (features,), each summed over the nodes


def attribute(inference: Inference, node: int) -> Attribution:
    batch = inference.batches.for_nodes(np.array([node]))
    nodes, predicted = batch.blocks[0].source_ids, int(inference.logits[node].argmax())
    features = torch.tensor(dense(inference.batches.features[nodes]))[:, None]
    mean_gradient = torch.zeros_like(features)
    points, weights = np.polynomial.legendre.leggauss(STEPS)  # on the interval from -1 to 1
    for point, weight in zip(points, weights, strict=True):
        partway = (features * (point + 1) / 2).requires_grad_()
        # A user's class may change its input in place.
        logits = inference.network(batch.blocks, partway.clone())[0, 0]
        lead = logits[predicted] - (0 if inference.model.multilabel else logits.mean())
        if lead.requires_grad:
            mean_gradient += weight / 2 * torch.autograd.grad(lead, partway, materialize_grads=True)[0]
    shares = (mean_gradient * features)[:, 0].double().numpy()
    by_node = shares.sum(1)
    order = np.argsort(-np.abs(by_node), kind="stable")[: np.count_nonzero(by_node)]
    return Attribution(nodes[order].astype(int), by_node[order], shares.sum(0))
