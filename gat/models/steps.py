"""A network as a list of steps, and the sizes of their weights."""

from gat.models import model_named
from gat.models.mlp import MlpLayer
from gat.models.model import Step
from gat.models.wrapper import Wrapper
from gat.settings import Experiment


def network_steps(experiment: Experiment, inputs: int, classes: int) -> list[Step]:
    model, settings, steps = model_named(experiment.model), experiment.settings, list[Step]()
    for number, width in enumerate([*settings.hidden, classes], start=1):
        is_output = number > len(settings.hidden)
        step = Step(
            number,
            inputs=steps[-1].outputs if steps else inputs,
            heads=settings.heads[number - 1] if "heads" in model.uses else 1,
            width=width,
            is_output=is_output,
            activation=settings.output_activation if is_output else settings.activation,
            dropout=settings.rate("input_dropout"),
            bias=settings.bias if "bias" in model.uses else "none",
            norm="none" if is_output else settings.norm,
            hops=int(model.uses_graph),
            whole_graph=experiment.has_own_layer,  # it may look further than one hop
        )
        if number in settings.skip:
            fits = step.inputs == (step.outputs if experiment.has_own_layer else width)
            step = step._replace(skip="identity" if fits else "learned")
        steps.append(step)
    return steps


def wrapped_layer(experiment: Experiment, step: Step) -> Wrapper:
    layer = model_named(experiment.model).layer if step.hops else MlpLayer
    if experiment.has_own_layer:  # its heads are merged before the wrapper sees them
        step = step._replace(heads=1, width=step.outputs)
    return Wrapper(layer(step, experiment.settings))


def weight_shapes(experiment: Experiment, inputs: int, classes: int) -> dict[str, tuple[int, ...]]:
    """What one seed of a built-in model saves. Nothing is allocated, so the sizes may be of any kind."""
    return {
        f"layers.{index}.{name}": (1, *weight.size)
        for index, step in enumerate(network_steps(experiment, inputs, classes))
        for name, weight in wrapped_layer(experiment, step).weights().items()
        if weight and weight.role != "constant"
    }
