"""Other people's ways to train. params.yaml spells out the same values."""

from gat.settings import Changes

_FIXED_200_EPOCHS: Changes = {"patience": None, "keep_on": "last", "max_epochs": 200}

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
