"""Kipf's and Shchur's protocols from the first epoch to the test score, against a plain dense version.

Dropout is off, so that both sides compute the same numbers from the same first weights.
"""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, elu, leaky_relu

from gat.data.graph import TEST, TRAIN, VAL
from tests.helpers import random_graph, training


@pytest.fixture(scope="module")
def graph():
    """Word counts that tell something of the class, so that the validation loss falls before it rises."""
    plain, random = random_graph(nodes=90, degree=1), np.random.default_rng(1)
    rates = 0.5 + 0.6 * (np.arange(12) % 3 == plain.labels[:, None])
    counts = random.poisson(rates) + (np.arange(12) == 0)
    return replace(plain, features=counts.astype(np.float32))


def links(graph, self_loops):
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    matrix[tuple(torch.tensor(graph.edges).long())] = 1
    return matrix.fill_diagonal_(self_loops)


def symmetric(matrix):
    roots = matrix.sum(1).clamp(min=1).sqrt()
    return matrix / roots / roots[:, None]


def convolution(matrix):
    def layer(w, h):
        return matrix @ h @ w["W"][:, 0] + w.get("c", 0)

    return lambda first, second, x: layer(second, layer(first, x).relu())


def attention(matrix):
    def head(w, h, k):
        z, scores = h @ w["W"][:, k], torch.zeros_like(matrix)
        if "a_dst" in w:
            into, out_of = (z @ w[f"a_{end}"][k] + w[f"b_{end}"][k] for end in ("dst", "src"))
            scores = leaky_relu(into[:, None] + out_of, 0.2)
        return scores.masked_fill(matrix == 0, -torch.inf).softmax(1) @ z + w["c"][k]

    return lambda first, second, x: head(second, elu(torch.hstack([head(first, x, k) for k in range(8)])), 0)


def first_weights(run):
    layers = [{}, {}]
    for name, value in run.network.trainable().items():
        _, layer, tensor = name.split(".")
        layers[int(layer)][tensor] = value.detach()[0].double().requires_grad_()
    return layers


def epochs(graph, features, network, layers, l2_term):
    """Each epoch's validation loss and test accuracy."""
    labels, x = torch.tensor(graph.labels).long(), torch.tensor(features).double()
    train, val, test = (torch.tensor(graph.split == part) for part in (TRAIN, VAL, TEST))
    adam = torch.optim.Adam([value for layer in layers for value in layer.values()], lr=0.01)
    while True:
        adam.zero_grad()
        (cross_entropy(network(*layers, x)[train], labels[train]) + l2_term()).backward()
        adam.step()
        logits = network(*layers, x)
        right = (logits.argmax(1) == labels)[test].double()
        yield (cross_entropy(logits[val], labels[val]) + l2_term()).item(), right.mean().item()


def assert_follows(result, losses, tested_epoch, score):
    assert result.curves["val_loss"] == pytest.approx(losses, abs=2e-4)
    assert (result.epochs, result.best_epoch) == (len(losses), tested_epoch)
    assert result.test == pytest.approx(score)


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("model", ["gcn", "mlp"])
def test_kipf(graph, model, backend):
    run = training(graph, backend, model, recipe="kipf", dropout=0)
    layers = first_weights(run)
    assert [{name: w.shape for name, w in each.items()} for each in layers] == [
        {"W": (12, 1, 16)},
        {"W": (16, 1, 3)},
    ]
    network = convolution(symmetric(links(graph, True)) if model == "gcn" else torch.eye(90).double())
    features, losses = graph.features / graph.features.sum(1, keepdims=True), []
    steps = epochs(graph, features, network, layers, lambda: 5e-4 / 2 * layers[0]["W"].square().sum())
    while len(losses) < 12 or losses[-1] <= np.mean(losses[-11:-1]):
        loss, score = next(steps)
        losses.append(loss)
    assert 12 < len(losses) < 200
    assert_follows(run.run()[0], losses, len(losses), score)


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize(
    ("model", "loops"), [("gat", True), ("const-gat", True), ("gcn", False), ("gcn", True)]
)
def test_shchur(graph, model, loops, backend):
    changes = {"attention_dropout": 0} if model != "gcn" else {"self_loops": True} if loops else {}
    run = training(graph, backend, model, recipe="shchur", dropout=0, **changes)
    layers = first_weights(run)
    if model == "gcn":
        network, strength, covered = convolution(symmetric(links(graph, loops))), 0.001, [layers[0]["W"]]
    else:
        network, strength = attention(links(graph, loops)), 0.01
        covered = [layer[name] for layer in layers for name in ("W", "a_dst", "a_src") if name in layer]

    def l2_term():
        return strength / 2 * sum(weight.square().sum() for weight in covered)

    steps, seen, best = epochs(graph, graph.features > 0, network, layers, l2_term), [], 0
    while len(seen) < best + 50:
        seen.append(next(steps))
        if seen[-1][0] <= min(loss for loss, _ in seen):
            best = len(seen)
    assert_follows(run.run()[0], [loss for loss, _ in seen], best, seen[best - 1][1])
