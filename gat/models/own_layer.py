"""A user's `module:Class`, a layer or a whole model, behind the interface of our layers."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gat.backends.block import Block
from gat.errors import InputError
from gat.models.own_class import OwnClass
from gat.models.own_graph import OwnGraph
from gat.models.own_import import users_code
from gat.models.shape import LayerShape, layer_shapes
from gat.randomness import Purpose, key
from gat.settings import Experiment, Settings


def own_layers(experiment: Experiment, inputs: int, classes: int, seeds: Sequence[int]) -> list[nn.Module]:
    """One module for each layer, or a single one for a whole model."""
    (seed,), own, settings = seeds, OwnClass(experiment.model), experiment.settings
    if own.is_whole:
        return [WrappedModel(own, settings, inputs, classes, seed)]
    return [WrappedLayer(own, settings, shape, seed) for shape in layer_shapes(experiment, inputs, classes)]


class WrappedLayer(nn.Module):
    """Input dropout, the user's layer, the skip connection, normalisation and the activation."""

    def __init__(self, own: OwnClass, settings: Settings, shape: LayerShape, seed: int) -> None:
        super().__init__()
        self.own, self.shape, self.seed = own, shape, seed
        self.rate = settings.rate("input_dropout") if own.drops_input(settings) else 0.0
        # Skipping zeros rounds differently, which would change the stored seeds of other DGL layers.
        self.skips_zeros = own.is_pyg or own.drops_input(settings)
        offered = {
            own.heads_argument: shape.heads,
            own.attention_dropout_argument: settings.rate("attention_dropout"),
            "feat_drop": settings.rate("input_dropout"),
        }
        if own.is_pyg:
            offered["add_self_loops"] = False  # the edges have them already, unless `self_loops` is off
        one_wide_head = not own.heads_argument and not shape.is_output
        merged_width = shape.width if shape.is_output else shape.heads * shape.width
        _seed_torch(seed, shape.number, epoch=0)
        self.layer = own.build(
            [shape.inputs, merged_width if one_wide_head else shape.width], offered, settings
        )

        self.skip: nn.Module | None = None
        if shape.number in settings.skip:
            self.skip = (
                nn.Identity() if shape.inputs == merged_width else nn.Linear(shape.inputs, merged_width)
            )
        normalises = settings.norm == "layer" and not shape.is_output
        self.norm = nn.LayerNorm(merged_width) if normalises else nn.Identity()

    def forward(self, block: Block, features: Tensor | Block, epoch: int | None) -> Tensor:
        self.train(epoch is not None)
        _seed_torch(self.seed, self.shape.number, epoch or 0)
        graph, shape = OwnGraph(self.own, block), self.shape
        x, sparsely = graph.features(features, self.rate if self.training else 0.0)
        nodes, heads, width = len(x), shape.heads, shape.width
        allowed = [(nodes, heads, width), (nodes, heads * width)]
        if shape.is_output:
            allowed.append((nodes, width))
        with sparsely if self.skips_zeros else nullcontext():
            out = _call(self.own, self.layer, graph, x, allowed).reshape(nodes, -1, width)
            out = out.mean(1) if shape.is_output else out.flatten(1)
            if self.skip is not None:
                out = out + self.skip(x)
        out = graph.in_batch_order(self.norm(out))[:, None]
        return out if shape.activation == "none" else getattr(functional, shape.activation)(out)


class WrappedModel(nn.Module):
    """From the features to the logits in one call. All of its dropout is its own."""

    def __init__(self, own: OwnClass, settings: Settings, inputs: int, classes: int, seed: int) -> None:
        super().__init__()
        self.own, self.classes, self.seed = own, classes, seed
        if len(set(settings.hidden)) > 1 or len(set(settings.heads[:-1])) > 1:
            raise InputError(
                f"{own.name} is a whole model: its hidden layers have one width, and equal heads."
            )
        if len(settings.hidden) != 1 and "num_layers" not in own.takes:
            raise InputError(f"hidden must have one entry: {own.name} takes no num_layers.")
        if not (classes_argument := own.first_taken("num_classes", "out_channels")):
            raise InputError(f"{own.name} takes neither num_classes nor out_channels.\n{own.expected}")
        offered: dict[str | None, object] = {
            classes_argument: classes,
            "hidden_channels": (*settings.hidden, classes)[0],
            "num_layers": len(settings.hidden) + 1,
            "heads": settings.heads[0],
            "dropout": settings.dropout,
            "skip": bool(settings.skip),
            "norm": None if settings.norm == "none" else settings.norm,
        }
        _seed_torch(seed, 1, epoch=0)
        self.model = own.build([inputs], offered, settings)

    def forward(self, block: Block, features: Tensor | Block, epoch: int | None) -> Tensor:
        self.train(epoch is not None)
        _seed_torch(self.seed, 1, epoch or 0)
        graph = OwnGraph(self.own, block)
        x, sparsely = graph.features(features, 0.0)
        with sparsely:
            out = _call(self.own, self.model, graph, x, [(len(x), self.classes)])
        return graph.in_batch_order(out)[:, None]


def _call(
    own: OwnClass, module: nn.Module, graph: OwnGraph, x: Tensor, allowed: Sequence[tuple[int, ...]]
) -> Tensor:
    inputs = graph.inputs(x)
    with users_code(own.name, own.call, own.expected):
        out = module(*inputs)
    if not isinstance(out, Tensor) or out.shape not in allowed:
        wanted = " or ".join(map(str, dict.fromkeys([allowed[0], allowed[-1]])))
        found = tuple(out.shape) if isinstance(out, Tensor) else f"a {type(out).__name__}"
        raise InputError(f"{own.name} must return a tensor of shape {wanted}, not {found}.\n{own.expected}")
    return out


def _seed_torch(seed: int, layer: int, epoch: int) -> None:
    # Not torch.manual_seed, which takes longer than a small layer does.
    state = int(key(np.array(seed), Purpose.TORCH_GENERATOR, layer, epoch)[0])
    torch.default_generator.manual_seed(state)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(state)
