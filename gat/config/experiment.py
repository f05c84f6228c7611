"""A model with settings that have been checked against each other and against a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gat.config import presets
from gat.config.settings import DROPOUT_SITES, Settings, check_settings
from gat.errors import InputError, unknown_name


@dataclass(frozen=True)
class Experiment:
    """All that decides a seed's result, besides the graph and the backend."""

    model: str = "gat"
    settings: Settings = field(default_factory=Settings)

    @property
    def has_own_layer(self) -> bool:
        return is_own_layer(self.model)


def is_own_layer(model: str) -> bool:
    return ":" in model


def check_model(model: str) -> str:
    if not is_own_layer(model) and model not in presets.MODELS:
        raise unknown_name("model", model, [*presets.MODELS, "module:Class"])
    return model


def make_experiment(
    model: str, base: Settings, changes: Mapping[str, Any], *, inductive: bool = False, strict: bool = True
) -> Experiment:
    """Apply a user's `changes` to `base`. If `strict`, refuse one that could not change the result."""
    changes = check_settings(changes)
    settings = replace(base, **changes)
    unused = unused_settings(check_model(model), settings, inductive)
    for name, value in changes.items():
        if strict and name in unused and value != getattr(base, name):
            raise InputError(f"{name} has no effect here: {unused[name]}.")

    # One spelling for each behaviour, so that equal experiments share their stored seeds.
    same_as_dropout = [site for site in DROPOUT_SITES if getattr(settings, site) == settings.dropout]
    resets = {name: getattr(Settings, name) for name in [*same_as_dropout, *unused] if name != "dropout"}
    settings = replace(settings, **{"skip": tuple(sorted(set(settings.skip))), **resets})

    layers = len(settings.hidden) + 1
    if "heads" not in unused and len(settings.heads) != layers:
        raise InputError(
            f"heads needs {layers} entries, one for each hidden layer and one for the output, "
            f"but it is {list(settings.heads)} and hidden is {list(settings.hidden)}."
        )
    if any(layer > layers for layer in settings.skip):
        raise InputError(f"skip names layer {max(settings.skip)}, but the network has {layers}.")
    return Experiment(model, settings)


def unused_settings(model: str, settings: Settings, inductive: bool) -> dict[str, str]:
    """The settings that cannot change this experiment's result, each with the reason."""
    unused: dict[str, str] = {}

    def mark(applies: bool, reason: str, *names: str) -> None:
        unused.update({name: reason for name in names if applies and name not in unused})

    attention = (
        "heads",
        "attention_dropout",
        "value_dropout",
        "per_head_masks",
        "score_bias",
        "negative_slope",
    )
    ours = ("score_bias", "bias", "skip", "init", "value_dropout", "per_head_masks", "negative_slope")
    mark(model in ("gcn64", "mlp"), f"{model} has no attention", *attention)
    mark(model == "mlp", "mlp does not use the graph", "self_loops")
    mark(model == "const-gat", "const-gat has no attention scores", "score_bias", "negative_slope")
    mark(model == "gatv2", "gatv2 has no score biases", "score_bias")
    mark(is_own_layer(model), "your own layer decides that", *ours)

    one_output_head = "heads" in unused or settings.heads[-1:] == (1,)
    mark(settings.bias == "merged" and one_output_head, "there is one output head", "bias")
    mark(set(settings.heads) == {1}, "every layer has one head", "per_head_masks")
    mark(settings.rate("input_dropout") == 0, "there is no input dropout", "per_head_masks")
    sites = [site for site in DROPOUT_SITES if site not in unused]
    mark(all(getattr(settings, site) is not None for site in sites), "each site has its own rate", "dropout")
    mark(not settings.hidden, "there is no hidden layer", "activation", "weight_decay_on")
    mark(settings.weight_decay == 0, "weight_decay is 0", "weight_decay_on")
    mark(settings.patience is None, "patience is null", "patience_on")
    mark(settings.patience is None and settings.keep_on == "last", "no best epoch is sought", "ties_count")
    mark(not inductive, "the data set is a single graph", "batch_graphs")
    return unused


def paper_experiment(dataset: str, model: str, *, inductive: bool = False) -> Experiment:
    """The built-in settings, whatever params.yaml says."""
    base = Settings().updated(presets.DATASETS.get(dataset, {})).updated(presets.MODELS.get(model, {}))
    return make_experiment(model, base, {}, inductive=inductive)
