"""The former names of what is in `gat.models.steps`."""

from gat.models.model import Step as LayerShape
from gat.models.steps import network_steps as layer_shapes
from gat.models.steps import weight_shapes

__all__ = ["LayerShape", "layer_shapes", "weight_shapes"]
