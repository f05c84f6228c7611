"""Other people's ways to train. `recipes` in params.yaml adds to them, or changes them."""

from gat.settings import Changes

_FIXED_200_EPOCHS: Changes = {"patience": None, "keep_on": "last", "max_epochs": 200}

_USUAL: Changes = {"value_dropout": 0.0, "per_head_masks": False, "score_bias": False}
_CORAS_EVERYWHERE: Changes = {"heads": [8, 1], "lr": 0.005, "weight_decay": 5e-4}

_SHCHURS_GAT: Changes = {
    "hidden": [8],
    "heads": [8, 1],
    "activation": "elu",
    "dropout": 0.6,
    "attention_dropout": 0.3,
    "weight_decay": 0.01,
    "weight_decay_on": "all",
}
_SHCHURS_GCN: Changes = {
    "hidden": [64],
    "activation": "relu",
    "dropout": 0.8,
    "weight_decay": 0.001,
    "weight_decay_on": "first_layer",
    "self_loops": False,  # their released code means to add them, and by a slip does not
}

# Applied over the model's settings. Those under "models" come last, and only for the model named.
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
    # Kipf and Welling 2017, as in tkipf/gcn.
    "kipf": {
        "activation": "relu",
        "bias": "none",
        "skip": [],
        "dropout": 0.5,
        "feature_scaling": "row_sum",
        "lr": 0.01,
        "weight_decay": 5e-4,
        "weight_decay_on": "first_layer",
        "l2_in_val_loss": True,
        "patience": 10,
        "patience_on": "window",
        "keep_on": "last",
        "max_epochs": 200,
        "models": {"gcn": {"hidden": [16]}, "mlp": {"hidden": [16]}},
    },
    # Shchur et al. 2018, as in shchur/gnn-benchmark.
    "shchur": {
        "bias": "per_head",
        "skip": [],
        "feature_scaling": "binary",
        "lr": 0.01,
        "decay_biases": False,
        "l2_in_val_loss": True,
        "patience": 50,
        "patience_on": "loss",
        "keep_on": "loss",
        "ties_count": True,
        "max_epochs": 100_000,
        "models": {
            **dict.fromkeys(("gat", "const-gat", "gatv2"), _SHCHURS_GAT),
            **dict.fromkeys(("gcn", "gcn64"), _SHCHURS_GCN),
        },
    },
}
