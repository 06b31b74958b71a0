"""Weights that PyTorch can train."""

import numpy as np
import torch
from torch import Tensor

from mrsched.policies.jederl.graphs import Floats
from mrsched.policies.jederl.network import Weights


class Trainable:
    """Weights, their slowly following target copy, and Adam's state.

    A weight does not change where `masks` has a zero for it.
    """

    def __init__(self, weights: Weights, rate: float, masks: Weights) -> None:
        self._masks = {name: torch.tensor(mask) for name, mask in masks.items()}
        self.weights = {
            name: torch.tensor(weights[name], requires_grad=True) for name in sorted(weights)
        }
        self.target = {name: torch.tensor(weights[name]) for name in self.weights}
        self._adam = torch.optim.Adam(self.weights.values(), rate, fused=True)

    def arrays(self) -> dict[str, Floats]:
        return {name: np.array(tensor.detach().numpy()) for name, tensor in self.weights.items()}

    def descend(self, loss: Tensor) -> None:
        self._adam.zero_grad()
        torch.autograd.backward(loss)
        for name, mask in self._masks.items():
            if (gradient := self.weights[name].grad) is not None:
                gradient *= mask
        self._adam.step()

    def follow(self, rate: float) -> None:
        for name, tensor in self.weights.items():
            self.target[name].lerp_(tensor.detach(), rate)

    def state(self) -> dict[str, Floats]:
        groups = {"weights": self.weights, "target": self.target}
        for name, tensor in self.weights.items():
            for key, moment in self._adam.state.get(tensor, {}).items():
                groups.setdefault(key, {})[name] = moment
        return {
            f"{group}/{name}": tensor.detach().numpy()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }

    def restore(self, state: Weights) -> None:
        for key, array in state.items():
            group, name = key.split("/")
            if group == "weights":
                self.weights[name].detach().copy_(torch.tensor(array))
            elif group == "target":
                self.target[name] = torch.tensor(array)
            else:
                self._adam.state[self.weights[name]][group] = torch.tensor(array)
