"""Every setting that can change a result, with its valid values."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from gat.rules import FLAG, POSITIVE, RATE, Rule, check_keys, list_of, number, one_of, or_null, setting, whole

Changes = dict[str, Any]

METRIC_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "roc_auc": "ROC-AUC",
    "average_precision": "average precision",
}
RANKING_METRICS = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class Settings:
    """The defaults are the authors' for Cora. Never change one: the store records only differences."""

    # Width of one head in each hidden layer.
    hidden: tuple[int, ...] = setting((8,), list_of(whole(1, 4096)))
    # Heads in each layer. Hidden heads are concatenated; the last layer's are averaged.
    heads: tuple[int, ...] = setting((8, 1), list_of(whole(1, 256)))
    # After each hidden layer.
    activation: str = setting("elu", one_of("elu", "relu"))
    # On the logits.
    output_activation: str = setting("none", one_of("none", "elu"))
    # Of the LeakyReLU on attention scores.
    negative_slope: float = setting(0.2, number("from 0 to 1", lambda value: 0 <= value <= 1))
    # Learned scalars b added to both halves of an attention score.
    score_bias: bool = setting(True, FLAG)
    # The vector c added to the output: one for each head, one after merging them, or none.
    bias: str = setting("per_head", one_of("per_head", "merged", "none"))
    # Layers, counted from 1, that add their input to their output.
    skip: tuple[int, ...] = setting((), list_of(whole(1)))
    # Whether a skip is a linear layer even where the input could be added as it is.
    learned_skip: bool = setting(False, FLAG)
    # Of a hidden layer's output, before the activation: "layer" within each node, "batch" over all nodes.
    norm: str = setting("none", one_of("none", "layer", "batch"))
    # Whether a linear layer first brings the features to the size of the first hidden layer.
    input_layer: bool = setting(False, FLAG)
    # Whether the output layer is a linear one, which leaves the graph to the hidden layers.
    output_layer: bool = setting(False, FLAG)
    # Whose Glorot initialisation: they differ in fans, gain and distribution. "stock" is "pyg", but linear
    # layers, skips and GraphSAGE start as torch's Linear does.
    init: str = setting("authors", one_of("authors", "dgl", "pyg", "pygat", "stock"))
    # What a user's class is: one layer of the network, all of it, or a scikit-learn classifier. "auto" goes
    # by what the class does.
    kind: str = setting("auto", one_of("auto", "layer", "model", "classifier"))
    # For the baselines without a network: over how many edges they take the neighbours' mean features.
    hops: int = setting(2, whole(0, 8))

    # The rate at each of the three sites below that has none of its own.
    dropout: float = setting(0.6, RATE)
    # On a layer's input.
    input_dropout: float | None = setting(None, or_null(RATE))
    # On the attention weights.
    attention_dropout: float | None = setting(None, or_null(RATE))
    # On the projected features, after the scores were taken. The paper omits this site.
    value_dropout: float | None = setting(None, or_null(RATE))
    # On the features, in place of `input_dropout` for the network's first step.
    feature_dropout: float | None = setting(None, or_null(RATE))
    # Whether each head draws its own input mask.
    per_head_masks: bool = setting(True, FLAG)

    # Whether a node attends to itself.
    self_loops: bool = setting(True, FLAG)
    # Whether the edges' weights are used, where the graph has any.
    edge_weights: bool = setting(True, FLAG)
    # Whether a user's class gets the edges' features, where the graph has any.
    edge_features: bool = setting(True, FLAG)
    # "auto" is what the data set's reader chose. "binary" sets every feature that is not 0 to 1.
    feature_scaling: str = setting("auto", one_of("auto", "row_sum", "standard", "binary", "none"))
    # 0 is the data set's own split; 1, 2, ... are random ones of the same shape. "luo" is Luo et al.'s.
    split: int | str = setting(
        0, Rule("a whole number from 0, or luo", lambda v: v == "luo" or whole(0).accepts(v))
    )
    # Graphs in one update, for inductive tasks.
    batch_graphs: int = setting(2, whole(1))

    # "adam" adds L2's gradient to the loss's. "adamw" shrinks the weights apart from the gradient.
    optimizer: str = setting("adam", one_of("adam", "adamw"))
    # The learning rate.
    lr: float = setting(0.005, POSITIVE)
    # As in torch.optim.Adam and AdamW.
    weight_decay: float = setting(5e-4, number("from 0 to 1e30", lambda value: 0 <= value <= 1e30))
    # The parameters that weight decay covers.
    weight_decay_on: str = setting("all", one_of("all", "first_layer"))
    # Whether it covers the biases among them.
    decay_biases: bool = setting(True, FLAG)
    # Whether the validation loss includes the L2 term, weight_decay / 2 times the sum of squares.
    l2_in_val_loss: bool = setting(False, FLAG)

    # The score. "auto" is the graph's default.
    metric: str = setting("auto", one_of("auto", *METRIC_TITLES))
    # "balanced" gives every class the same weight in the loss, however few nodes it has.
    class_weights: str = setting("none", one_of("none", "balanced"))

    # Stop after this many epochs without progress; null never stops early.
    patience: int | None = setting(100, or_null(whole(1)))
    # Progress is a best-so-far validation score, loss, or either. "window" is Kipf and Welling's rule:
    # stop as soon as the validation loss exceeds its mean over the `patience` epochs before.
    patience_on: str = setting("either", one_of("either", "score", "loss", "window"))
    # Test the weights of the last epoch at which this was at its best so far.
    keep_on: str = setting("both", one_of("both", "score", "loss", "last"))
    # Whether equalling the best so far counts as a best. With "keep" it does so for the weights, but it is
    # no progress.
    ties_count: bool | str = setting(
        True, Rule("true, false or keep", lambda v: FLAG.accepts(v) or v == "keep")
    )
    # The cap on epochs.
    max_epochs: int = setting(100_000, whole(1))

    # Each `args.NAME` for a baseline or a user's model, as (NAME, value in JSON), so that it is hashable.
    args: tuple[tuple[str, str], ...] = ()

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self.args}

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        checked, args = check_settings(changes), dict(self.args)
        for name in [name for name in checked if name.startswith("args.")]:
            args[name.removeprefix("args.")] = json.dumps(checked.pop(name), sort_keys=True)
        return replace(self, **checked, args=tuple(sorted(args.items())))

    def differences(self, other: "Settings | None" = None) -> Changes:
        """The settings that differ from `other`'s, or from the defaults, as JSON values."""
        theirs = (other or Settings()).as_dict()
        return {name: value for name, value in self.as_dict().items() if (name, value) not in theirs.items()}

    def as_dict(self) -> Changes:
        plain = {name: value for name, value in vars(self).items() if name != "args"}
        return {
            **{name: list(value) if isinstance(value, tuple) else value for name, value in plain.items()},
            **{f"args.{name}": value for name, value in self.arguments.items()},
        }

    def rate(self, site: str) -> float:
        """The dropout rate at one site."""
        rate = getattr(self, site)
        return self.dropout if rate is None else rate


@dataclass(frozen=True)
class Experiment:
    """All that decides a seed's result, besides the graph and the backend."""

    model: str = "gat"
    settings: Settings = field(default_factory=Settings)


class Metric(NamedTuple):
    name: str  # as in settings and JSON
    title: str  # as in sentences and tables


def metric_of(settings: Settings, default_metric: str) -> Metric:
    """What an experiment is scored by, on a graph whose default is `default_metric`."""
    name = default_metric if settings.metric == "auto" else settings.metric
    return Metric(name, METRIC_TITLES[name])


def is_user_model(model: str) -> bool:
    return ":" in model


def _is_plain(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False, sort_keys=True)
    except (TypeError, ValueError):
        return False
    return True


RULES: dict[str, Rule] = {
    **{each.name: each.metadata["rule"] for each in fields(Settings) if each.metadata},
    "args.*": Rule("a number, text, true, false, null or a list of those", _is_plain),
}
DROPOUT_SITES = ("input_dropout", "attention_dropout", "value_dropout")


def check_settings(changes: Mapping[str, Any], rules: Mapping[str, Rule] = RULES) -> Changes:
    """`args: {NAME: 1}` is another way to write `args.NAME: 1`."""
    flat = dict(changes)
    if isinstance(flat.get("args"), dict):
        flat.update({f"args.{name}": value for name, value in flat.pop("args").items()})
    return check_keys(flat, rules)
