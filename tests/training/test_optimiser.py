"""Which parameters L2 covers, and its term in the validation loss, against sums by hand."""

import pytest
import torch

from tests.helpers import random_graph, training

BIASES = ("c", "r", "b_dst", "b_src")
REACH = [("all", True), ("all", False), ("first_layer", True), ("first_layer", False)]


def covered(name, on, biases):
    _, layer, tensor = name.split(".")
    return (on == "all" or layer == "0") and (biases or tensor not in BIASES)


@pytest.mark.parametrize(("on", "biases"), REACH)
@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_l2_moves_only_what_it_covers(backend, on, biases):
    run = training(random_graph(), backend, skip=[2], lr=0.125, weight_decay_on=on, decay_biases=biases)
    parameters = run.network.trainable()
    for name in parameters:
        run.weights[name].fill_(1)
    # With no other gradient, Adam's first step is lr towards zero.
    run.optimiser.step([torch.zeros_like(value) for value in parameters.values()])
    for name, value in parameters.items():
        expected = 0.875 if covered(name, on, biases) else 1
        torch.testing.assert_close(value.detach(), torch.full_like(value, expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("on", "biases"), REACH)
@pytest.mark.parametrize(("backend", "seeds"), [("numba", (0,)), ("torch", (0, 1))])
def test_the_validation_loss_can_include_the_l2_term(backend, seeds, on, biases):
    changes = {"lr": 0.2, "weight_decay": 0.1, "weight_decay_on": on, "decay_biases": biases}
    plain, with_l2 = (
        training(random_graph(), backend, seeds=seeds, l2_in_val_loss=flag, **changes)
        for flag in (False, True)
    )
    for run in (plain, with_l2, plain, with_l2):
        run.run_epoch()
    for index in range(len(seeds)):
        without, last = plain.progress[index].history[-1], with_l2.progress[index].history[-1]
        weights = [with_l2.weights[name] for name in with_l2.network.trainable() if covered(name, on, biases)]
        squares = sum(value**2 for weight in weights for value in weight[index].flatten().tolist())
        assert last.val_loss - without.val_loss == pytest.approx(0.1 / 2 * squares, rel=1e-5)
        assert last._replace(val_loss=0) == without._replace(val_loss=0)


@pytest.mark.slow
def test_a_users_biases_are_known_by_torchs_name_for_them():
    network = training(random_graph(), "torch", "torch_geometric.nn:GCNConv", decay_biases=False).network
    decayed = [name for name, value in network.named_parameters() if value in network.decayed()]
    assert decayed == ["layers.0.layer.lin.weight", "layers.1.layer.lin.weight"]
