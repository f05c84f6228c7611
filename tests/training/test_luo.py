"""recipe=luo, against their protocol written out with PyG."""

from itertools import islice

import numpy as np
import pytest
import torch

from gat.config.params import Params
from gat.data.graph import TEST, TRAIN, VAL
from gat.data.resplit import with_split
from gat.errors import InputError
from gat.references import TABLES
from tests.helpers import losses, mirror_file, random_graph, training


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_the_split_is_the_one_that_their_code_draws_on_pygs_graph(real, name):
    from benchmarks import luo_in_pyg as pyg

    labels = pyg.read_planetoid_data(str(mirror_file("planetoid")), name).y
    graph = with_split(real(name), "luo")
    assert [graph.nodes_in(part).tolist() for part in (TRAIN, VAL, TEST)] == [
        sorted(nodes.tolist()) for nodes in pyg.their_split(labels)
    ]
    np.testing.assert_array_equal(graph.labels, labels)


@pytest.mark.parametrize(
    ("dataset", "model", "expected"),
    [
        ("cora", "gat", ((512,) * 3, (1, 2, 3), "none", 0.2, 0.001, 500, "luo")),
        ("pubmed", "const-gat", ((512,) * 2, (), "none", 0.5, 0.01, 500, "luo")),
        ("pubmed", "sage", ((512,) * 4, (), "none", 0.7, 0.005, 500, "luo")),
        ("chameleon-filtered", "gcn", ((512,) * 5, (), "none", 0.2, 0.005, 200, 0)),
        ("minesweeper", "gcn", ((64,) * 12, tuple(range(1, 13)), "batch", 0.2, 0.01, 2000, 0)),
    ],
)
def test_each_graph_and_model_has_its_own_network(dataset, model, expected):
    s = Params().experiment(dataset, model, {"recipe": "luo"}, inductive=False).settings
    assert (s.hidden, s.skip, s.norm, s.dropout, s.lr, s.max_epochs, s.split) == expected
    assert (s.self_loops, s.output_layer, s.feature_dropout, s.feature_scaling) == (True, True, 0, "none")


def test_it_covers_their_tables_and_nothing_else():
    for dataset, model in [*TABLES["luo"].scores, *TABLES["luo-platonov"].scores]:
        assert (
            Params().experiment(dataset, model, {"recipe": "luo"}, inductive=False).settings.patience is None
        )
    with pytest.raises(InputError, match="only for cora"):
        training(random_graph(), recipe="luo")
    with pytest.raises(InputError, match="only for cora"):
        training(random_graph(), split="luo")


@pytest.mark.slow
def test_the_weights_start_as_those_of_their_layers_do(real):
    from torch_geometric import nn as pyg

    torch.manual_seed(0)
    gat, gcn, sage = pyg.GATConv(512, 512), pyg.GCNConv(512, 512), pyg.SAGEConv(256, 256)
    skip, output = torch.nn.Linear(512, 512), torch.nn.Linear(512, 7)
    theirs = {
        "gat": {"1.W": gat.lin.weight, "1.a_src": gat.att_src, "1.R": skip.weight, "1.r": skip.bias},
        "gcn": {"1.W": gcn.lin.weight, "1.c": gcn.bias, "3.W": output.weight},
        "sage": {"1.W": sage.lin_l.weight, "1.c": sage.lin_l.bias, "1.W_self": sage.lin_r.weight},
    }
    for model, tensors in theirs.items():
        ours = training(real("cora"), "torch", model, recipe="luo").weights
        for name, tensor in tensors.items():
            found = ours[f"layers.{name}"]
            assert [found.std(), found.abs().max()] == pytest.approx(
                [tensor.std().item(), tensor.abs().max().item()], rel=0.12
            ), (model, name)


PYG_NAMES = {
    "gat": {"lin.weight": "W", "att_src": "a_src", "att_dst": "a_dst"},
    "gcn": {"lin.weight": "W", "bias": "c"},
    "sage": {"lin_l.weight": "W", "lin_l.bias": "c", "lin_r.weight": "W_self"},
}


@pytest.mark.slow
@pytest.mark.parametrize("model", PYG_NAMES)
@pytest.mark.parametrize(("dataset", "epochs"), [("cora", 6), ("pubmed", 2)])
def test_from_the_same_weights_and_without_dropout_it_trains_as_stock_pyg_does(real, dataset, epochs, model):
    from benchmarks import luo_in_pyg as pyg

    design = pyg.DESIGNS[dataset, model]
    data = pyg.read_planetoid_data(str(mirror_file("planetoid")), dataset)
    settings = Params().experiment(dataset, model, {"recipe": "luo"}, inductive=False).settings
    assert (settings.dropout, settings.max_epochs) == (design.dropout, pyg.EPOCHS)

    ours = training(real(dataset), model=model, recipe="luo", dropout=0.0)
    theirs = pyg.Network(model, design._replace(dropout=0), data.num_features, int(data.y.max()) + 1)
    names = {"layers": PYG_NAMES[model], "skips": {"weight": "R", "bias": "r"}}
    weights = ours.weights
    for path, tensor in theirs.state_dict().items():
        part, *rest = path.split(".", 2)
        if part == "output":
            name = f"{design.layers}.{'W' if rest == ['weight'] else 'c'}"
        else:
            name = f"{rest[0]}.{names[part][rest[1]]}"
        tensor.copy_(weights[f"layers.{name}"].squeeze().t())

    train, val, _ = pyg.their_split(data.y)
    expected = [
        torch.nn.functional.cross_entropy(logits[val], data.y[val]).item()
        for logits in islice(pyg.epochs(theirs, design, data, train), epochs)
    ]
    np.testing.assert_allclose(losses(ours, epochs)[0, :, 1], expected, rtol=1e-4)
