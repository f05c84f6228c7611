"""The six graphs of Shchur et al. (2018), prepared and split as in their benchmark."""

from pathlib import Path

import numpy as np
from scipy import sparse

from gat.data.dataset import Dataset, Source
from gat.data.graph import Graph, make_graph
from gat.data.npz_layouts import read_layout
from gat.data.resplit import draw_split

URL = "https://github.com/shchur/gnn-benchmark/raw/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz"
TRAIN_PER_CLASS, VAL_PER_CLASS = 20, 30


def read_shchur(name: str, path: Path) -> Graph:
    """The largest connected component. The files hold no split, so split 0 is drawn like any other."""
    from scipy.sparse.csgraph import connected_components

    with np.load(path, allow_pickle=False) as arrays:
        parts = read_layout(arrays)
    assert parts.features is not None and parts.labels is not None
    adjacency = sparse.csr_array((np.ones(parts.edges.shape[1]), tuple(parts.edges)), (parts.num_nodes,) * 2)
    _, component = connected_components(adjacency, directed=False)
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    labels, classes = parts.labels[kept], int(parts.labels.max()) + 1
    return make_graph(
        name=name,
        features=parts.features[kept],
        edges=np.array(adjacency[kept][:, kept].nonzero()),
        labels=labels,
        split=draw_split(labels, 0, [TRAIN_PER_CLASS] * classes, [VAL_PER_CLASS] * classes),
        val_per_class=True,
        scaling="binary",
        class_names=parts.class_names or tuple(map(str, range(classes))),
        node_ids=tuple(parts.node_ids[node] if parts.node_ids else str(node) for node in kept),
    )


def _entry(
    name: str, *, title: str, file: str, credit: str, contents: str, fingerprint: str
) -> tuple[str, Dataset]:
    return name, Dataset(
        title,
        [Source(f"shchur/{file}", f"{URL}/{file}", contents=contents)],
        lambda folder: read_shchur(name, folder / file),
        scaling="binary",
        credit=f"{credit}, as prepared by Shchur et al. 2018.",
        fingerprint=fingerprint,
    )


DATASETS = dict(
    [
        _entry(
            "cora-lcc",
            title="Cora (largest component)",
            file="cora.npz",
            credit="Sen et al. 2008",
            contents="f5d72428ec8b641f79ebc1fdc632fcfc9b7a68117fceb57ca2b50333a4730913",
            fingerprint="38bcea77f4020f45",
        ),
        _entry(
            "citeseer-lcc",
            title="Citeseer (largest component)",
            file="citeseer.npz",
            credit="Sen et al. 2008",
            contents="809678de7a56219c94733aedfb5c40c6ee28a59d5dcbac1a4924e25349507672",
            fingerprint="678828c8d131521a",
        ),
        _entry(
            "coauthor-cs",
            title="Coauthor CS",
            file="ms_academic_cs.npz",
            credit="The Microsoft Academic Graph",
            contents="ef1c3c71bdbe0d53744c0f12b89648d4c741791f9fbbdd6396651fe7d2fae49a",
            fingerprint="c2b1e3871e42596a",
        ),
        _entry(
            "coauthor-physics",
            title="Coauthor Physics",
            file="ms_academic_phy.npz",
            credit="The Microsoft Academic Graph",
            contents="c1941b3af962c3eb2820c8f33091777e789de9b226164804f4ccc72c9506cb0b",
            fingerprint="ecf122798ca4db46",
        ),
        _entry(
            "amazon-computers",
            title="Amazon Computers",
            file="amazon_electronics_computers.npz",
            credit="McAuley et al. 2015",
            contents="b3fdd4456dd20a3b0f210cc0a28f7ffde39d2f6fa1246cc13ca59cf6d3094fed",
            fingerprint="5785cf033e0e0f8c",
        ),
        _entry(
            "amazon-photo",
            title="Amazon Photo",
            file="amazon_electronics_photo.npz",
            credit="McAuley et al. 2015",
            contents="977c729c2ccb593021528c9090b76fe6826dbcd34611a9a31ea361ee2ca464be",
            fingerprint="959cdb98df1559ad",
        ),
    ]
)
