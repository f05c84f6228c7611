"""The settings that a model tries, in order."""

from dataclasses import dataclass, field
from typing import Any

from gat.config.comparison import SHAPE_RULES, Comparison, Space
from gat.settings import Changes, Settings

# The model's own defaults may wait 100,000 epochs, and a validation score of 100% ties for ever.
FIRST_TRIAL_EPOCHS = 1000

# Every later trial shares these, so that no model keeps a handicap or an advantage from its own paper.
SEARCHED_TRIALS: Changes = {
    "bias": "per_head",
    "weight_decay_on": "all",
    "patience": 30,
    "patience_on": "either",
    "keep_on": "score",
    "ties_count": False,
    "max_epochs": 200,
}


@dataclass(frozen=True)
class Contender:
    """What a search needs to know of a model."""

    model: str
    ignored: dict[str, str]  # the keys that mean nothing to it, each with the reason
    has_heads: bool
    lacks: tuple[str, ...] = ()  # the kinds of edge data that it cannot take
    first: Changes = field(default_factory=dict)  # for the first trial: the arguments that have no default
    fixed: Changes = field(default_factory=dict)  # for all of its jobs

    def heeded(self, changes: Changes) -> Changes:
        return {key: value for key, value in changes.items() if key not in self.ignored}


def sobol_points(space: Space, count: int) -> list[dict[str, Any]]:
    """The start of one fixed sequence, so a larger `count` only adds points."""
    from scipy.stats import qmc

    shares = qmc.Sobol(len(space), seed=0).random_base2(count.bit_length())[:count]
    return [
        {key: values.at(float(share)) for (key, values), share in zip(space.items(), row, strict=True)}
        for row in shares
    ]


def trials_of(comparison: Comparison, contender: Contender, own: Settings) -> list[Changes]:
    """Each trial's changes to `own`, which are the model's defaults."""
    first = {key: value for key, value in contender.first.items() if key not in own.as_dict()}
    first.update(ties_count=False, max_epochs=min(own.max_epochs, FIRST_TRIAL_EPOCHS))
    later = [{**SEARCHED_TRIALS, **point} for point in sobol_points(comparison.space, comparison.trials - 1)]
    fixed = contender.heeded(comparison.changes)
    return [
        _as_settings(contender.heeded(point), fixed, own, contender.has_heads) for point in [first, *later]
    ]


def _as_settings(point: dict[str, Any], fixed: Changes, own: Settings, has_heads: bool) -> Changes:
    """Spell out `width`, `depth`, `heads` and `skip` as the lists that settings have, one entry a layer."""
    shape = {key: point[key] for key in SHAPE_RULES if key in point}
    changes = {**{key: value for key, value in point.items() if key not in shape}, **fixed}
    if "hidden" in changes:
        depth = len(changes["hidden"]) + 1
    else:
        depth = len(changes["heads"]) if "heads" in changes else shape.get("depth", len(own.hidden) + 1)

    if "heads" not in changes:
        if not has_heads and "width" in shape:
            changes["heads"] = [1] * depth
        elif has_heads and "heads" in shape:
            changes["heads"] = [shape["heads"]] * (depth - 1) + [own.heads[-1]]
        else:
            changes["heads"] = [*_stretched(own.heads[:-1] or own.heads, depth - 1), own.heads[-1]]
    if "hidden" not in changes and "width" in shape:  # of all heads together, so that models are as wide
        heads = changes["heads"][:-1] if has_heads else [1] * (depth - 1)
        changes["hidden"] = [max(1, shape["width"] // count) for count in heads]
    changes.setdefault("hidden", _stretched(own.hidden or Settings.hidden, depth - 1))
    if "skip" in shape:
        changes["skip"] = list(range(1, depth + 1)) if shape["skip"] else []
    changes.setdefault("skip", [layer for layer in own.skip if layer <= depth])
    return changes


def _stretched(values: tuple[int, ...], length: int) -> list[int]:
    """Cut short, or with the last value repeated."""
    return [values[min(index, len(values) - 1)] for index in range(length)]
