"""The registry of public graphs. A graph's file is imported only when the graph is asked for."""

import importlib

from gat.data.dataset import Dataset

_FILES = {
    "cora": "planetoid",
    "citeseer": "planetoid",
    "pubmed": "planetoid",
    "ppi": "ppi",
    "karate": "karate",
}
DATASET_NAMES = tuple(_FILES)


def dataset_named(name: str) -> Dataset:
    return importlib.import_module(f"gat.data.public.{_FILES[name]}").DATASETS[name]
