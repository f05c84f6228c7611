"""Adam with L2. The backend supplies the arithmetic; the state lives here, where a checkpoint finds it."""

import torch
from torch import Tensor

from gat.errors import InputError
from gat.models.network import Network


class Adam:
    def __init__(self, network: Network) -> None:
        self.backend, self.settings = network.backend, network.settings
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        if not self.parameters:
            raise InputError("The model has no parameters to train.")
        self.values = [parameter.detach() for parameter in self.parameters]
        self.moments = [value.new_zeros(2, *value.shape) for value in self.values]
        self.steps = 0
        decayed = network if self.settings.weight_decay_on == "all" else network.layers[0]
        self.num_decayed = sum(parameter.requires_grad for parameter in decayed.parameters())

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        self.steps += 1
        first, rest = slice(self.num_decayed), slice(self.num_decayed, None)
        for part, decay in ((first, self.settings.weight_decay), (rest, 0.0)):
            if self.values[part]:
                tensors = (self.values[part], gradients[part], self.moments[part])
                self.backend.adam_step(*tensors, self.steps, self.settings.lr, decay)
