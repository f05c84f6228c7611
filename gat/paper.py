"""Numbers that other people report, in 0..1. None of them comes from this code."""

from typing import NamedTuple

CITATION_GRAPHS = ("cora", "citeseer", "pubmed")


class Reported(NamedTuple):
    mean: float
    std: float
    n: int


# What the paper's authors ran themselves, by data set and model.
MEASURED = {
    ("cora", "gat"): Reported(0.830, 0.007, 100),
    ("citeseer", "gat"): Reported(0.725, 0.007, 100),
    ("pubmed", "gat"): Reported(0.790, 0.003, 100),
    ("cora", "gcn64"): Reported(0.814, 0.005, 100),
    ("citeseer", "gcn64"): Reported(0.709, 0.005, 100),
    ("pubmed", "gcn64"): Reported(0.790, 0.003, 100),
    ("ppi", "gat"): Reported(0.973, 0.002, 10),
    ("ppi", "const-gat"): Reported(0.934, 0.006, 10),
}

# What the paper quotes from earlier work, as it prints them.
QUOTED_TABLE_2: dict[str, tuple[str, ...]] = {
    "MLP": ("55.1", "46.5", "71.4"),
    "ManiReg": ("59.5", "60.1", "70.7"),
    "SemiEmb": ("59.0", "59.6", "71.7"),
    "LP": ("68.0", "45.3", "63.0"),
    "DeepWalk": ("67.2", "43.2", "65.3"),
    "ICA": ("75.1", "69.1", "73.9"),
    "Planetoid": ("75.7", "64.7", "77.2"),
    "Chebyshev": ("81.2", "69.8", "74.4"),
    "GCN": ("81.5", "70.3", "79.0"),
    "MoNet": ("81.7 ± 0.5", "", "78.8 ± 0.3"),
}
QUOTED_TABLE_3: dict[str, tuple[str, ...]] = {
    "Random": ("0.396",),
    "MLP": ("0.422",),
    "GraphSAGE-GCN": ("0.500",),
    "GraphSAGE-mean": ("0.598",),
    "GraphSAGE-LSTM": ("0.612",),
    "GraphSAGE-pool": ("0.600",),
    "GraphSAGE*": ("0.768",),
}

# What each recipe's authors or users report, by recipe and data set.
RECIPE_REPORTS = {
    "dgl-example": {"cora": "82.1", "citeseer": "71.0", "pubmed": "78.0"},
    "pyg-example": {"citeseer": "70.8 (users)", "pubmed": "78.5 (users)"},
    "pygat-tutorial": {"cora": "84.2–85.3 (pyGAT: another split, patience 100)"},
}


def quoted(dataset: str, method: str) -> str:
    if dataset in CITATION_GRAPHS and method in QUOTED_TABLE_2:
        return QUOTED_TABLE_2[method][CITATION_GRAPHS.index(dataset)]
    return QUOTED_TABLE_3[method][0] if dataset == "ppi" and method in QUOTED_TABLE_3 else ""
