"""Adam with L2. The backend supplies the arithmetic; the state lives here, where a checkpoint finds it."""

from collections.abc import Sequence

from gat.backends.plain import Gradient
from gat.errors import InputError
from gat.models.network import Network


class Adam:
    def __init__(self, network: Network) -> None:
        settings = network.settings
        values = [parameter.detach() for parameter in network.trainable().values()]
        if not values:
            raise InputError("The model has no parameters to train.")
        self.moments = [value.new_zeros(2, *value.shape) for value in values]
        self.steps = 0

        decayed = network if settings.weight_decay_on == "all" else network.layers[0]
        count = sum(parameter.requires_grad for parameter in decayed.parameters())
        self.updates = [
            (part, network.backend.adam(values[part], self.moments[part], settings.lr, decay))
            for part, decay in ((slice(count), settings.weight_decay), (slice(count, None), 0.0))
            if values[part]
        ]

    def step(self, gradients: Sequence[Gradient]) -> None:
        self.steps += 1
        for part, update in self.updates:
            update(gradients[part], self.steps)
