"""Four graphs whose neighbours often differ in class, each with the ten splits of Platonov et al. (2023)."""

from pathlib import Path

import numpy as np

from gat.data.dataset import Dataset, Source
from gat.data.graph import Graph, make_graph
from gat.data.npz_layouts import read_layout

URL = "https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data"


def read_platonov(name: str, path: Path, metric: str) -> Graph:
    with np.load(path, allow_pickle=False) as arrays:
        parts = read_layout(arrays)
    assert parts.labels is not None and parts.split is not None
    return make_graph(
        name=name,
        features=parts.features,
        edges=parts.edges,
        labels=parts.labels,
        split=parts.split,
        scaling="none",
        class_names=tuple(map(str, range(parts.labels.max() + 1))),
        own_metric=metric,
    )


def _entry(
    name: str, *, title: str, metric: str, credit: str, sha256: str, fingerprint: str
) -> tuple[str, Dataset]:
    file = f"{name.replace('-', '_')}.npz"
    return name, Dataset(
        title,
        [Source(f"platonov/{file}", f"{URL}/{file}", sha256)],
        lambda folder: read_platonov(name, folder / file, metric),
        metric=metric,
        splits=10,
        credit=credit,
        fingerprint=fingerprint,
    )


_THEIR_OWN = "Platonov et al. 2023."
_WIKIPEDIA = "Rozemberczki et al. 2021, without duplicate nodes as prepared by Platonov et al. 2023."
DATASETS = dict(
    [
        _entry(
            "minesweeper",
            title="Minesweeper",
            metric="roc_auc",
            credit=_THEIR_OWN,
            sha256="e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
            fingerprint="390f69329f5b7358",
        ),
        _entry(
            "tolokers",
            title="Tolokers",
            metric="roc_auc",
            credit=_THEIR_OWN,
            sha256="dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667",
            fingerprint="13547ab36304ef4b",
        ),
        _entry(
            "chameleon-filtered",
            title="Chameleon (filtered)",
            metric="accuracy",
            credit=_WIKIPEDIA,
            sha256="bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5",
            fingerprint="0cae14833693e4a4",
        ),
        _entry(
            "squirrel-filtered",
            title="Squirrel (filtered)",
            metric="accuracy",
            credit=_WIKIPEDIA,
            sha256="f06370ffb3116c5de8b7a600005400b2293c025e0ce2f6916d8201a825505ac7",
            fingerprint="9cf71bb07e9808c0",
        ),
    ]
)
