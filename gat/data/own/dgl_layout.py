"""A DGLGraph, read through its methods alone so that neither DGL nor torch has to be imported."""

from typing import Any

import numpy as np

from gat.data.graph import SPLITS, UNLABELLED, UNUSED, Graph
from gat.data.own.features import LARGEST
from gat.data.own.finish import Draft, finish_graph
from gat.data.own.labels import check_class_count
from gat.errors import InputError


def from_dgl(graph: Any, name: str = "graph", *, for_training: bool = True) -> Graph:
    """Convert a homogeneous DGLGraph. A batch of several graphs is an inductive task.

    `ndata` holds "feat", "label" (class ids with -1 for unlabelled, or a matrix of 0 and 1) and,
    optionally, "train_mask", "val_mask" and "test_mask".
    """
    source = f"DGLGraph {name!r}"
    if not getattr(graph, "is_homogeneous", False) or getattr(graph, "is_block", False):
        raise InputError(f"from_dgl needs a DGLGraph with one node type and one edge type: {name!r} is not.")
    if (for_training and "label" not in graph.ndata) or not graph.num_nodes():
        raise InputError(f'{source} needs nodes with ndata["label"].')
    given = _to_numpy(graph.ndata["label"]) if "label" in graph.ndata else np.full(graph.num_nodes(), -1)
    labels, num_classes = _read_labels(given, source)
    sizes = _to_numpy(graph.batch_num_nodes())
    draft = Draft(
        source=source,
        features=_read_features(_to_numpy(graph.ndata["feat"]), source) if "feat" in graph.ndata else None,
        edges=np.stack([_to_numpy(ends) for ends in graph.edges()]),
        labels=labels,
        class_names=tuple(map(str, range(num_classes))),
        split=_read_masks(graph, source),
        graph_ids=np.repeat(np.arange(np.count_nonzero(sizes)), sizes[sizes > 0]) if len(sizes) > 1 else None,
    )
    return finish_graph(draft, name, for_training=for_training)


def _to_numpy(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()  # NumPy has no bfloat16


def _read_features(values: np.ndarray, source: str) -> np.ndarray | None:
    features = values.reshape(len(values), -1).astype(np.float32)
    _refuse(~(np.abs(features) <= LARGEST), source, 'ndata["feat"] is not a finite 32-bit number')
    return features if features.size else None


def _read_labels(labels: np.ndarray, source: str) -> tuple[np.ndarray, int]:
    labels = labels.reshape(len(labels), -1).astype(np.float64)
    if labels.shape[1] == 1:
        is_class_id = np.isfinite(labels) & (labels == labels.round()) & (labels >= UNLABELLED)
        _refuse(~is_class_id, source, 'ndata["label"] is neither a class id nor -1')
        labels, num_classes = labels[:, 0], int(labels.max()) + 1
    else:
        unlabelled = (labels == UNLABELLED).all(axis=1, keepdims=True)
        _refuse(~(np.isin(labels, (0, 1)) | unlabelled), source, 'ndata["label"] is not a row of 0 and 1')
        num_classes = labels.shape[1]
    check_class_count(num_classes, source)
    return labels.astype(np.int32), num_classes


def _read_masks(graph: Any, source: str) -> np.ndarray | None:
    codes = {f"{name}_mask": code for name, code in SPLITS.items() if f"{name}_mask" in graph.ndata}
    split = np.full(graph.num_nodes(), UNUSED)
    for key, code in codes.items():
        mask = _to_numpy(graph.ndata[key])
        if mask.size != len(split) or not np.isin(mask, (0, 1)).all():
            raise InputError(f'{source}: ndata["{key}"] must hold one truth value for each node.')
        mask = mask.ravel().astype(bool)
        _refuse(mask & (split != UNUSED), source, "the node is in two masks")
        split[mask] = code
    return split if codes else None


def _refuse(wrong: np.ndarray, source: str, cause: str) -> None:
    if wrong.any():
        raise InputError(f"{source}, node {np.nonzero(wrong)[0][0]}: {cause}.")
