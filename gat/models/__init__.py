"""The registry of models. Importing it needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gat.errors import unknown_name
from gat.settings import Changes, is_own_layer


@dataclass(frozen=True)
class Model:
    title: str
    settings: Changes = field(default_factory=dict)  # applied over the data set's
    unused: Mapping[str, str] = field(default_factory=dict)  # the settings that it ignores, and why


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

_SCORES = ("score_bias", "negative_slope")
_ATTENTION = ("heads", "attention_dropout", "value_dropout", "per_head_masks", *_SCORES)
_OURS = ("bias", "skip", "init", "value_dropout", "per_head_masks", *_SCORES)

_MODELS = {
    "gat": Model("GAT"),
    "const-gat": Model("Const-GAT", {}, dict.fromkeys(_SCORES, "const-gat has no attention scores")),
    "gatv2": Model("GATv2", {}, {"score_bias": "gatv2 has no score biases"}),
    "gcn64": Model("GCN-64", {"hidden": [64], **_KIPF}, dict.fromkeys(_ATTENTION, "gcn64 has no attention")),
    "mlp": Model(
        "MLP",
        {"hidden": [16], **_KIPF},
        {**dict.fromkeys(_ATTENTION, "mlp has no attention"), "self_loops": "mlp does not use the graph"},
    ),
}
MODEL_NAMES = tuple(_MODELS)


def model_named(name: str) -> Model:
    """A built-in model, or a user's `module:Class`."""
    if is_own_layer(name):
        return Model(name, {}, dict.fromkeys(_OURS, "your own layer decides that"))
    if name not in _MODELS:
        raise unknown_name("model", name, [*_MODELS, "module:Class"])
    return _MODELS[name]
