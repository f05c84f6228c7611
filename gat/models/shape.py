"""The sizes of a network's layers and weights."""

from gat.models import model_named
from gat.models.model import LayerShape
from gat.settings import Experiment

__all__ = ["LayerShape", "layer_shapes", "weight_shapes"]


def layer_shapes(experiment: Experiment, inputs: int, classes: int) -> list[LayerShape]:
    settings, shapes = experiment.settings, []
    has_heads = "heads" in model_named(experiment.model).uses
    for number, width in enumerate([*settings.hidden, classes], start=1):
        heads = settings.heads[number - 1] if has_heads else 1
        is_output = number > len(settings.hidden)
        activation = settings.output_activation if is_output else settings.activation
        shapes.append(LayerShape(number, inputs, heads, width, is_output, activation))
        inputs = heads * width
    return shapes


def weight_shapes(experiment: Experiment, inputs: int, classes: int) -> dict[str, tuple[int, ...]]:
    """What one seed of a built-in model saves. Nothing is allocated, so the sizes may be of any kind."""
    layer = model_named(experiment.model).layer
    return {
        f"layers.{shape.number - 1}.{name}": (1, *weight.size)
        for shape in layer_shapes(experiment, inputs, classes)
        for name, weight in layer(shape, experiment.settings).weights().items()
        if weight and weight.start != "identity"
    }
