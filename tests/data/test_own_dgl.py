"""Users' own graphs as DGLGraphs."""

import os

import pytest
import torch

from gat.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VAL
from gat.data.own import from_dgl, read_own_graph
from gat.errors import InputError

os.environ.setdefault("DGLBACKEND", "pytorch")
dgl = pytest.importorskip("dgl")

LABELS = [0, 1, 0, 1, 0, -1]


def chain(**ndata):
    graph = dgl.graph((torch.arange(5), torch.arange(1, 6)))
    for key, values in {"feat": [[node - 2.0] for node in range(6)], "label": LABELS, **ndata}.items():
        graph.ndata[key] = torch.as_tensor(values)
    return graph


def mask(*nodes):
    return [node in nodes for node in range(6)]


def test_gives_the_same_graph_as_files(tmp_path):
    rows = [f"{node},{'' if label < 0 else label},{node - 2}\n" for node, label in enumerate(LABELS)]
    (tmp_path / "nodes.csv").write_text("id,label,x\n" + "".join(rows))
    (tmp_path / "edges.csv").write_text("source,target\n0,1\n1,2\n2,3\n3,4\n4,5\n")
    graph, from_files = from_dgl(chain(), "chain"), read_own_graph(tmp_path)
    assert (graph.name, graph.class_names, graph.scaling) == ("chain", ("0", "1"), "standard")
    assert (graph.fingerprint, graph.notes) == (from_files.fingerprint, from_files.notes)


def test_masks_and_other_tensor_types():
    masks = {"train_mask": mask(0, 1, 5), "val_mask": mask(2), "test_mask": mask(3)}
    features = torch.arange(6, dtype=torch.bfloat16, requires_grad=True)
    graph = from_dgl(chain(feat=features, label=[[label] for label in LABELS], **masks))
    assert graph.split.tolist() == [TRAIN, TRAIN, VAL, TEST, UNUSED, UNUSED]
    assert (graph.labels.tolist(), graph.features.ravel().tolist()) == (LABELS, [0, 1, 2, 3, 4, 5])


def test_a_batch_with_a_label_matrix_is_inductive():
    labels = [[1, 0], [1, 1], [0, 0], [0, 1], [1, 0], [UNLABELLED, UNLABELLED]]
    graph = from_dgl(dgl.batch([chain(label=labels) for _ in range(3)]))
    assert graph.labels.tolist() == labels * 3
    assert graph.graph_ids.tolist() == [0] * 6 + [1] * 6 + [2] * 6
    assert sorted(graph.split.reshape(3, 6).tolist()) == [
        [code] * 5 + [UNUSED] for code in (TRAIN, VAL, TEST)
    ]


@pytest.mark.parametrize(
    ("ndata", "message"),
    [
        ({"feat": [0, 1, float("nan"), 3, 4, 5]}, "node 2: .*not a finite"),
        ({"label": [0, 0.5, 1, 1, 1, 1]}, "node 1: .*neither a class id nor -1"),
        ({"label": [[0, 2]] * 6}, "node 0: .*not a row of 0 and 1"),
        ({"label": [1] * 6}, "at least two classes"),
        ({"label": [0] * 5 + [2**40]}, "more than the limit"),
        ({"train_mask": mask(0, 1), "val_mask": mask(1)}, "node 1: the node is in two masks"),
        ({"train_mask": mask(0, 1), "test_mask": mask(2)}, "the val split is empty"),
        ({"train_mask": [mask(0)] * 6}, "one truth value for each node"),
    ],
)
def test_wrong_node_data_is_refused(ndata, message):
    with pytest.raises(InputError, match=message):
        from_dgl(chain(**ndata))


def test_other_objects_are_refused():
    for other in ("cora", dgl.heterograph({("user", "rates", "film"): ([0], [0])})):
        with pytest.raises(InputError, match="one node type and one edge type"):
            from_dgl(other)
    with pytest.raises(InputError, match="label"):
        from_dgl(dgl.graph(([0], [1])))
