"""What a user's class is, read from its signatures: a layer or a whole model, for DGL or for PyG."""

import inspect
from collections.abc import Mapping
from typing import Any

from scipy import sparse
from torch import nn

from gat.data.graph import Graph
from gat.errors import InputError
from gat.models.own_import import import_class, users_code
from gat.settings import Changes, Settings

# The settings that reach a whole model, each with the argument that it must take to get it.
_WHOLE_MODEL_ARGUMENTS = {
    "hidden": "hidden_channels",
    "heads": "heads",
    "dropout": "dropout",
    "skip": "skip",
    "norm": "norm",
}
_INSIDE_A_WHOLE_MODEL = (
    "activation",
    "output_activation",
    "input_dropout",
    "attention_dropout",
    "weight_decay_on",
)


class OwnClass:
    def __init__(self, name: str) -> None:
        self.name, self.type = name, import_class(name)
        self.signature = inspect.signature(self.type)
        self.takes = self.signature.parameters
        inputs = list(inspect.signature(self.type.forward).parameters)[1:]
        passes_messages = any(base.__name__ == "MessagePassing" for base in self.type.__mro__)

        self.takes_data = inputs == ["data"]  # PyG's Data, as in its introduction
        self.is_pyg = passes_messages or self.takes_data or "edge_index" in inputs
        self.takes_edges_first = inputs[:1] == ["edge_index"]
        marks = [self.takes[key] for key in ("num_classes", "hidden_channels") if key in self.takes]
        # A DGL layer may have such an argument among its options, which it is then built without.
        self.is_whole = not passes_messages and any(
            self.is_pyg or each.default is each.empty for each in marks
        )

    @property
    def backend(self) -> str:
        return "torch" if self.is_pyg else "dgl"

    @property
    def kind(self) -> str:
        library = "PyG" if self.is_pyg else "DGL"
        return f"a whole {library} model" if self.is_whole else f"a {library} layer"

    @property
    def call(self) -> str:
        if self.takes_data:
            return "forward(data)"
        return "forward(x, edge_index)" if self.is_pyg else "forward(graph, features)"

    @property
    def expected(self) -> str:
        built = "inputs, num_classes" if self.is_whole else "inputs, outputs"
        return (
            f"It was taken for {self.kind}: expected {self.type.__name__}({built}), with {self.call}. "
            "A layer has Class(inputs, outputs) and a whole model Class(inputs, num_classes). Either has "
            "forward(graph, features) for DGL, or forward(x, edge_index) for PyG. "
            "Give other arguments as args.NAME, as in --set args.K=2."
        )

    def first_taken(self, *names: str) -> str | None:
        return next((name for name in names if name in self.takes), None)

    @property
    def heads_argument(self) -> str | None:
        if self.is_whole:
            return self.first_taken("heads")
        return self.first_taken("num_heads", *(["heads"] if self.is_pyg else []))

    @property
    def attention_dropout_argument(self) -> str | None:
        return self.first_taken("attn_drop", *(["dropout"] if self.is_pyg else []))

    @property
    def unused(self) -> dict[str, str]:
        """The settings that cannot reach this class, each with the reason."""
        if not self.is_whole:
            reaches = self.attention_dropout_argument
            return {} if reaches else {"attention_dropout": f"{self.name} takes no attn_drop"}
        return {
            **dict.fromkeys(_INSIDE_A_WHOLE_MODEL, "a whole model decides that"),
            **{
                setting: f"{self.name} takes no {argument}"
                for setting, argument in _WHOLE_MODEL_ARGUMENTS.items()
                if argument not in self.takes and not (setting == "hidden" and "num_layers" in self.takes)
            },
        }

    @property
    def defaults(self) -> Changes:
        """A whole model's own default arguments, as settings. Without any, it is as large as the paper's."""
        if not self.is_whole:
            return {}
        own = {name: each.default for name, each in self.takes.items() if each.default is not each.empty}
        own = {name: value for name, value in own.items() if value is not None}
        with users_code(self.name, "reading its default arguments", self.expected):
            depth, heads = own.get("num_layers", 2), own.get("heads", 8) if self.heads_argument else 1
            settings = {
                "hidden": [own.get("hidden_channels", max(1, 64 // heads))] * (depth - 1),
                "heads": [heads] * (depth - 1) + [1],
                "skip": list(range(1, depth + 1)) if own.get("skip") else [],
                "norm": "layer" if own.get("norm") else "none",
                "dropout": own.get("dropout", Settings.dropout),
            }
            Settings().updated(settings)
        return settings

    def usable(self, changes: Mapping[str, Any], strict: bool) -> Changes:
        """`changes` without those that cannot reach this class. If `strict`, one of them is refused."""
        unused = self.unused
        for name in changes:
            if strict and name in unused:
                raise InputError(f"{name} has no effect here: {unused[name]}.")
        usable = {name: value for name, value in changes.items() if name not in unused}
        if "heads" in unused and isinstance(usable.get("hidden"), list | tuple):
            usable["heads"] = [1] * (len(usable["hidden"]) + 1)
        return usable

    def drops_input(self, settings: Settings) -> bool:
        """Whether input dropout is ours to apply."""
        return not self.is_whole and "feat_drop" not in self.takes and settings.rate("input_dropout") > 0

    def drops_non_zeros(self, graph: Graph, settings: Settings) -> bool:
        """Whether it draws for the non-zeros of sparse features alone, which gives other masks."""
        scaling = graph.scaling if settings.feature_scaling == "auto" else settings.feature_scaling
        return self.drops_input(settings) and sparse.issparse(graph.features) and scaling != "standard"

    def build(self, sizes: list[int], offered: Mapping[str | None, Any], settings: Settings) -> nn.Module:
        """Pass `sizes` first, then what it takes of `offered`, and every `args.NAME`."""
        arguments = {name: value for name, value in offered.items() if name and name in self.takes}
        arguments.update(settings.arguments)
        shown = ", ".join([*map(str, sizes), *(f"{name}={value!r}" for name, value in arguments.items())])
        call = f"{self.type.__name__}({shown})"
        try:
            self.signature.bind(*sizes, **arguments)
        except TypeError as error:
            theirs = ", ".join(str(each.replace(annotation=each.empty)) for each in self.takes.values())
            raise InputError(
                f"{self.name}: {call} does not fit its signature, ({theirs}): {error}.\n{self.expected}"
            ) from None
        with users_code(self.name, f"building {call}", self.expected):
            built = self.type(*sizes, **arguments)
        if any(map(nn.parameter.is_lazy, built.parameters())):
            raise InputError(f"{self.name} has lazy parameters: give each of its layers its input size.")
        return built
