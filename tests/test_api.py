"""The Python interface, and looking inside a saved model."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import gat
from gat.backends.message_passing import import_dgl
from gat.insight.explain import relative_entropy
from gat.insight.inference import Attention
from tests.helpers import gat_bench, gat_json, mlflow_runs

dgl = import_dgl()


def write_graph(folder, seed, nodes=60):
    """Two rings whose first feature gives the class away, on a scale that needs standardising."""
    random, sign = np.random.default_rng(seed), np.arange(nodes) % 2 * 2 - 1
    table = pd.DataFrame(
        {
            "id": [f"00{seed}{node}" for node in range(nodes)],
            "label": np.where(sign > 0, "spam, tinned", "ham"),
            "split": np.repeat(["train", "val", "test"], nodes // 3),
            "signal": 500 + 100 * sign + random.normal(0, 20, nodes),
            "noise": random.normal(size=nodes),
        }
    )
    Path(folder).mkdir()
    table.to_csv(f"{folder}/nodes.csv", index=False)
    pd.DataFrame({"source": table.id, "target": np.roll(table.id, 2)}).to_csv(
        f"{folder}/edges.csv", index=False
    )
    return table


def test_the_public_names():
    wanted = "GATLayer GatBenchError Graph InputError Results compare explain load predict run train"
    assert set(wanted.split()) <= set(gat.__all__)
    assert all(inspect.getdoc(getattr(gat, name)) for name in gat.__all__)


@pytest.mark.slow
def test_run_gives_seeds_and_the_comparison():
    found = gat.run("cora", seeds=2, first_seed=5, workers=1, max_epochs=5)
    assert found.seeds.seed.tolist() == [5, 6]
    assert found.seeds.test.tolist() == [
        run["test"] for run in gat.train("cora", seeds=2, first_seed=5, max_epochs=5)
    ]
    assert found.comparison["difference"] == pytest.approx(found.seeds.test.mean() - 0.83)
    assert found.comparison["verdict"] == "modified"
    with pytest.raises(gat.InputError, match="dropout"):
        gat.run("cora", droput=0.1)


@pytest.mark.slow
def test_a_dgl_graph_trains():
    graph = dgl.graph((torch.arange(40), (torch.arange(40) + 2) % 40))
    graph.ndata["label"] = torch.arange(40) % 2
    graph.ndata["feat"] = torch.eye(2)[graph.ndata["label"]]
    assert gat.train(graph, max_epochs=100)[0]["test"] == 1


def test_columns_may_be_named_by_numbers():
    table = write_graph("numbered", 1)
    table.rename(columns={"label": 3, "noise": 4}).to_csv("numbered/nodes.csv", index=False)
    graph = gat.load("numbered", columns={"label": 3}, ignore=[4])
    assert (graph.class_names, graph.features.shape) == (("ham", "spam, tinned"), (60, 1))


def test_the_layer_alone_is_the_formula():
    torch.manual_seed(0)
    sources, targets = torch.tensor([[2, 0, 1, 3, 0], [1, 2, 1, 2, 1]])
    graph, h = dgl.graph((sources, targets)), torch.randn(4, 5)
    layer = gat.GATLayer(5, 3, num_heads=2, feat_drop=0.5, attn_drop=0.5)
    assert not torch.equal(layer(graph, h), layer(graph, h))

    out, attention = layer.eval()(graph, h, get_attention=True)
    head = layer.head(1)
    z = h @ head["W"]
    powers = torch.nn.functional.leaky_relu(
        z[targets] @ head["a_dst"] + z[sources] @ head["a_src"], 0.2
    ).exp()
    alpha = powers / torch.zeros(4).index_add(0, targets, powers)[targets]
    torch.testing.assert_close(attention[:, 1], alpha)
    torch.testing.assert_close(
        out[:, 1], torch.zeros(4, 3).index_add(0, targets, alpha[:, None] * z[sources])
    )
    out.square().sum().backward()
    assert all(weight.grad is not None for weight in layer.parameters())


@pytest.mark.slow
def test_a_saved_model_predicts_and_explains(home):
    seen, unseen = write_graph("seen", 1), write_graph("unseen", 2, nodes=30)
    summary = gat_json(
        "--dataset seen --seeds 1 --set max_epochs=60 --save models",
        env={"GAT_BENCH_TRACKING": "on"},
    )
    model = Path("models/seen-gat-seed0.npz")
    client, _, (child,) = mlflow_runs(f"sqlite:///{home}/mlflow.db")
    assert [file.file_size for file in client.list_artifacts(child.info.run_id)] == [model.stat().st_size]

    predicted = gat.predict(model, "seen")
    assert (predicted.label == seen.label)[seen.split == "test"].mean() == summary["mean"]
    chances = np.where(seen.label == "ham", predicted["p(ham)"], predicted["p(spam, tinned)"])
    assert -np.log(chances[seen.split == "val"]).mean() == pytest.approx(
        summary["runs"][0]["val_loss"], abs=1e-5
    )

    unseen[["noise", "id", "signal"]].to_csv("unseen/nodes.csv", index=False)
    gat_bench("predict --dataset unseen --out out.csv", model)
    assert pd.read_csv("out.csv", dtype=str)[["id", "label"]].equals(unseen[["id", "label"]].astype(str))
    assert "takes 2 features" in gat_bench("predict --dataset karate", model, code=2).stderr

    gat_bench("explain --dataset seen --node 0017", model)
    attention = pd.read_csv("explanation/attention-layer1.csv", dtype={"source": str, "target": str})
    assert set(attention.source[attention.target == "0017"]) == {"0015", "0017", "0019"}
    np.testing.assert_allclose(
        attention.groupby("target").sum(numeric_only=True), np.ones((60, 8)), atol=1e-5
    )
    pictures = {path.stem for path in Path("explanation").glob("*.png")}
    assert pictures == {"entropy", "neighbourhood", "prediction", "self-attention", "tsne"}
    with pytest.raises(gat.InputError, match="no node '17'"):
        gat.explain(model, "seen", "out", node=17)


def test_entropy_against_uniform():
    weights = np.array([[0.5, 1], [0.5, 0], [1, 1]])  # the second node has one edge, and so no choice
    np.testing.assert_allclose(relative_entropy(Attention(None, np.array([0, 0, 1]), weights)), [[1, 0]])
