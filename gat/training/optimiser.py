"""Adam with L2. The backend supplies the arithmetic; the state lives here, where a checkpoint finds it."""

from collections.abc import Sequence

from torch import Tensor

from gat.backends.plain import Gradient
from gat.errors import InputError
from gat.models.network import Network


class Adam:
    def __init__(self, network: Network) -> None:
        settings, trainable = network.settings, network.trainable()
        values = [parameter.detach() for parameter in trainable.values()]
        if not values:
            raise InputError("The model has no parameters to train.")
        self.moments = [value.new_zeros(2, *value.shape) for value in values]
        self.steps = 0

        def has_l2(name: str) -> bool:
            in_reach = settings.weight_decay_on == "all" or name.startswith("layers.0.")
            return in_reach and (settings.decay_biases or not is_bias(name))

        with_l2 = [index for index, name in enumerate(trainable) if has_l2(name)]
        without = [index for index, name in enumerate(trainable) if not has_l2(name)]
        self.weight_decay, self.decayed = settings.weight_decay, [values[index] for index in with_l2]
        self.updates = []
        for part, decay in ((with_l2, settings.weight_decay), (without, 0.0)):
            if part:
                tensors = [values[index] for index in part], [self.moments[index] for index in part]
                self.updates.append((part, network.backend.adam(*tensors, settings.lr, decay)))

    def step(self, gradients: Sequence[Gradient]) -> None:
        self.steps += 1
        for part, update in self.updates:
            update([gradients[index] for index in part], self.steps)

    def l2_term(self, seeds: int) -> Tensor | float:
        """For each seed, the term of the loss whose gradient `step` adds."""
        squares = sum(value.reshape(seeds, -1).square().sum(1).double() for value in self.decayed)
        return self.weight_decay / 2 * squares


def is_bias(name: str) -> bool:
    """The built-in layers name their biases as the equations do, and torch's and DGL's say "bias"."""
    last = name.rpartition(".")[2]
    return "bias" in last or (name.count(".") == 2 and last in ("c", "r", "b_dst", "b_src"))
