"""Every backend against the protocol's steps, written with dense float64 matrices."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, elu, leaky_relu

from gat.data.graph import TRAIN
from gat.data.scaling import dense
from gat.randomness import Purpose, key, scramble
from tests.helpers import BACKENDS, random_graph, training

EPOCH = 7


def mask(seed, layer, site, head, counters, rate):
    bits = scramble(key(seed, Purpose.DROPOUT, layer, site, head, EPOCH), counters)
    return torch.from_numpy((bits >> 8 >= round(rate * 2**24)) / (1 - rate))


def dense_loss(graph, config, weights, seed):
    adjacency = torch.from_numpy(graph.adjacency(config.self_loops).toarray() > 0)
    edge_ids = (adjacency.flatten().cumsum(0) - 1).clamp(0).view_as(adjacency).numpy()
    h = torch.from_numpy(dense(graph.features)).double()
    for layer, heads in enumerate(config.heads, start=1):
        own = {
            name.split(".")[2]: value[0]
            for name, value in weights.items()
            if name.startswith(f"layers.{layer - 1}.")
        }
        outputs = []
        for k in range(heads):
            cells = np.arange(h.numel()).reshape(h.shape)
            dropped = h * mask(seed, layer, 0, k * config.per_head_masks, cells, config.dropout)
            z = dropped @ own["W"][:, k]
            s, t = z @ own["a_dst"][k] + own["b_dst"][k], z @ own["a_src"][k] + own["b_src"][k]
            scores = leaky_relu(s[:, None] + t[None, :], 0.2).masked_fill(~adjacency, -1e30)
            alpha = scores.softmax(1) * adjacency * mask(seed, layer, 1, k, edge_ids, config.dropout)
            z = z * mask(seed, layer, 2, k, np.arange(z.numel()).reshape(z.shape), config.dropout)
            out = alpha @ z + own["c"][k]
            if layer in config.skip:
                out = out + (dropped @ own["R"][:, k] + own["r"][k] if "R" in own else dropped)
            outputs.append(out)
        h = elu(torch.cat(outputs, 1)) if layer < len(config.heads) else torch.stack(outputs).mean(0)
    nodes = graph.nodes_in(TRAIN)
    return cross_entropy(h[nodes], torch.from_numpy(graph.labels[nodes]).long())


SHAPES = {
    "paper": {"hidden": [8], "heads": [8, 8]},
    "odd": {"hidden": [5, 1], "heads": [3, 1, 2], "skip": [1, 2, 3]},
    "wide": {"hidden": [70], "heads": [2, 1], "per_head_masks": False},
    "many heads": {"hidden": [12], "heads": [10, 1], "skip": [1]},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**31 - 1),
    nodes=st.integers(4, 40),
    degree=st.integers(1, 6),
    sparse=st.booleans(),
    self_loops=st.booleans(),
    dropout=st.sampled_from([0.0, 0.3, 0.6]),
)
def test_loss_and_gradients(backend, shape, seed, nodes, degree, sparse, self_loops, dropout):
    graph = random_graph(seed, nodes, degree=degree, **({"features": 80, "density": 0.1} if sparse else {}))
    changes = {**SHAPES[shape], "self_loops": self_loops, "dropout": dropout}
    if not dropout:
        changes.pop("per_head_masks", None)
    run = training(graph, backend, seeds=[seed], **changes)
    generator = torch.Generator().manual_seed(seed)
    for weight in run.weights.values():  # biases start at zero, where a missing one would not show
        weight += 0.1 * torch.randn(weight.shape, generator=generator)

    measures, gradients = run.objective.differentiate(next(run.batches.training(seed, EPOCH)), EPOCH)
    exact = {name: weight.double().requires_grad_() for name, weight in run.weights.items()}
    exact_loss = dense_loss(graph, run.network.settings, exact, seed)

    assert measures[0, 0].item() == pytest.approx(exact_loss.item(), rel=1e-5, abs=1e-6)
    wanted = torch.autograd.grad(exact_loss, list(exact.values()))
    scale = max(gradient.abs().max() for gradient in wanted)
    for name, ours, theirs in zip(exact, gradients, wanted, strict=True):
        ours = torch.as_tensor(ours).view_as(theirs)
        torch.testing.assert_close(ours.double(), theirs, rtol=1e-4, atol=1e-5 * scale + 1e-7, msg=name)
