"""A user's `module:Class` layer, behind the interface of ours."""

import importlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from traceback import extract_tb
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gat.backends.block import Block
from gat.backends.message_passing import as_dgl_graph, import_dgl
from gat.backends.plain import Backend
from gat.errors import InputError, unknown_name
from gat.models.shape import LayerShape, merge_heads
from gat.randomness import Purpose, key
from gat.settings import Experiment


class OwnLayer(nn.Module):
    """Builds `Class(inputs, outputs)`, with num_heads, feat_drop and attn_drop if it takes them."""

    def __init__(
        self, experiment: Experiment, shape: LayerShape, seeds: np.ndarray, backend: Backend
    ) -> None:
        super().__init__()
        (self.seed,) = seeds
        self.name, self.shape = experiment.model, shape
        layer_class, settings = find_layer(self.name), experiment.settings
        accepted = inspect.signature(layer_class).parameters
        offered = {
            "num_heads": shape.heads,
            "feat_drop": settings.rate("input_dropout"),
            "attn_drop": settings.rate("attention_dropout"),
        }
        if "attn_drop" not in accepted and settings.attention_dropout is not None:
            raise InputError(f"attention_dropout has no effect here: {self.name} takes no attn_drop.")
        one_wide_head = "num_heads" not in accepted and not shape.is_output
        outputs = shape.heads * shape.width if one_wide_head else shape.width
        self._seed_torch(epoch=0)
        with _users_code(self.name, "building it"):
            self.layer = layer_class(
                shape.inputs, outputs, **{k: v for k, v in offered.items() if k in accepted}
            )
        self.dropout = nn.Dropout(0 if "feat_drop" in accepted else offered["feat_drop"])

    def forward(self, block: Block, features: Tensor, epoch: int | None) -> Tensor:
        self.train(epoch is not None)
        self._seed_torch(epoch or 0)
        with _users_code(self.name, "forward(graph, features)"):
            out = self.layer(as_dgl_graph(block).local_var(), self.dropout(features.squeeze(1)))
        nodes, (_, _, heads, width, is_output, _) = len(features), self.shape
        allowed = [(nodes, heads, width), (nodes, heads * width), *([(nodes, width)] if is_output else [])]
        if (found := getattr(out, "shape", type(out))) not in allowed:
            raise InputError(
                f"{self.name} must return a tensor of shape {allowed[0]} or {allowed[-1]}, not {found}."
            )
        return merge_heads(out.reshape(nodes, 1, -1, width), self.shape)

    def _seed_torch(self, epoch: int) -> None:
        # Not torch.manual_seed, which takes longer than a small layer does.
        seed = int(key(self.seed, Purpose.TORCH_GENERATOR, self.shape.number, epoch)[0])
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)


def find_layer(name: str) -> Any:
    module_name, _, class_name = name.partition(":")
    import_dgl()
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    # Bytecode is trusted by size and whole seconds, so a quick edit could run old code under a new hash.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with _users_code(name, f"importing {module_name}"), redirect_stdout(sys.stderr):
            module = importlib.import_module(module_name)
    finally:
        sys.dont_write_bytecode = wrote_none
    if not _is_layer(found := getattr(module, class_name, None)):
        raise unknown_name(
            f"torch module in {module_name}:",
            class_name,
            (k for k, v in vars(module).items() if _is_layer(v)),
        )
    return found


def _is_layer(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, nn.Module)


@contextmanager
def _users_code(name: str, action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename != __file__]
        outside = [
            frame for frame in frames if not any(part in frame.filename for part in ("torch/", "importlib"))
        ]
        place = f" ({outside[0].filename}, line {outside[0].lineno})" if outside else ""
        raise InputError(f"{name}: {action} raised {type(error).__name__}: {error}{place}") from error
