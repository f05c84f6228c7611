"""The authors' trained Cora weights, through our network."""

import numpy as np
import pytest
import torch

from gat.data.graph import TEST, TRAIN, VAL
from tests.helpers import BACKENDS, mirror_file, training


def check_authors_weights(cora, backend, device="cpu"):
    run = training(cora, backend, device=device)
    with np.load(mirror_file("reference/cora_weights.npz")) as authors:
        for name, weight in run.weights.items():
            _, index, part = name.split(".")
            theirs = torch.from_numpy(authors[f"layer{int(index) + 1}_{part}"])
            weight.copy_(theirs.transpose(0, 1) if part == "W" else theirs)
    for split, accuracy, loss in [
        (TRAIN, 138 / 140, 0.773703),
        (VAL, 0.818, 1.122340),
        (TEST, 0.844, 1.096165),
    ]:
        ((found, right, nodes),) = run.objective.evaluate(
            run.batches.for_nodes(cora.nodes_in(split))
        ).tolist()
        assert found == pytest.approx(loss, abs=2e-5)
        assert right / nodes == pytest.approx(accuracy)


@pytest.mark.parametrize("backend", BACKENDS)
def test_authors_weights_give_the_authors_scores(real, backend):
    check_authors_weights(real("cora"), backend)


@pytest.mark.parametrize(
    ("dataset", "count"), [("cora", 92_391), ("citeseer", 237_604), ("pubmed", 33_832), ("ppi", 2_901_150)]
)
@pytest.mark.slow
def test_parameter_counts(real, dataset, count):
    assert sum(parameter.numel() for parameter in training(real(dataset)).network.parameters()) == count
