"""The paper's settings and other people's recipes. params.yaml spells out the same values."""

from typing import Any

Changes = dict[str, Any]

# Differences from the defaults, which are Cora's.
DATASETS: dict[str, Changes] = {
    "cora": {},
    "citeseer": {"patience_on": "score", "keep_on": "score"},
    "pubmed": {"heads": [8, 8], "lr": 0.01, "weight_decay": 1e-3, "keep_on": "loss"},
    "ppi": {
        "hidden": [256, 256],
        "heads": [4, 4, 6],
        "skip": [2],
        "dropout": 0.0,
        "weight_decay": 0.0,
        "keep_on": "score",
        "max_epochs": 500,
    },
    # Ten training nodes never stop improving the loss, so a quick start needs a cap.
    "karate": {"max_epochs": 200},
}

_FIXED_200_EPOCHS: Changes = {"patience": None, "keep_on": "last", "max_epochs": 200}

# The paper gives only GCN-64's 64 ReLU units. The rest is assumed, from Kipf and Welling (2017).
_KIPF: Changes = {
    "activation": "relu",
    "bias": "none",
    "skip": [],
    "dropout": 0.5,
    "lr": 0.01,
    "weight_decay": 5e-4,
    "weight_decay_on": "first_layer",
    **_FIXED_200_EPOCHS,
}

# Applied over the data set's settings.
MODELS: dict[str, Changes] = {
    "gat": {},
    "const-gat": {},
    "gatv2": {},
    "gcn64": {"hidden": [64], **_KIPF},
    "mlp": {"hidden": [16], **_KIPF},
}

_USUAL: Changes = {"value_dropout": 0.0, "per_head_masks": False, "score_bias": False}
_CORAS_EVERYWHERE: Changes = {"heads": [8, 1], "lr": 0.005, "weight_decay": 5e-4}

# Applied over the model's settings.
RECIPES: dict[str, Changes] = {
    "paper-text": {**_USUAL, "bias": "none", "patience_on": "either", "keep_on": "both"},
    "dgl-example": {**_USUAL, **_CORAS_EVERYWHERE, **_FIXED_200_EPOCHS, "init": "dgl"},
    "pyg-example": {
        **_USUAL,
        **_CORAS_EVERYWHERE,
        **_FIXED_200_EPOCHS,
        "init": "pyg",
        "bias": "merged",
        "keep_on": "score",
        "ties_count": False,
    },
    "pygat-tutorial": {
        **_USUAL,
        **_CORAS_EVERYWHERE,
        **_FIXED_200_EPOCHS,
        "init": "pygat",
        "bias": "none",
        "output_activation": "elu",
    },
}
