"""ALVINN, the network that drove Carnegie Mellon's van (Pomerleau, 1991)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

RETINA = (30, 32)
HIDDEN, OUTPUTS = 4, 30
# The steering that each output stands for: -1 is full left, and 1 full right. The outermost lie beyond full lock, or
# a bump there would be cut in half and read too small.
DIRECTIONS = np.linspace(-1.3, 1.3, OUTPUTS)
BUMP_WIDTH = 0.2  # in steering; about 2.2 units, as in Pomerleau's exp(-d² / 10)


class Alvinn(nn.Module):
    """Retinas (N x 1 x 30 x 32) in; out, the logit of each of 30 steering directions from left to right."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(RETINA[0] * RETINA[1], HIDDEN)
        self.output = nn.Linear(HIDDEN, OUTPUTS)
        nn.init.normal_(self.hidden.weight, std=0.002)  # small, so that a picture of the weights shows what was learned
        self.usual = nn.Buffer(torch.zeros(self.hidden.in_features))  # the mean frame, where it is known beforehand

    def forward(self, retinas: Tensor) -> Tensor:
        return self.vote(self.levels(retinas))

    def levels(self, retinas: Tensor) -> Tensor:
        """N x 960, without the brightness and contrast, which say nothing of the road."""
        return functional.layer_norm(retinas.flatten(1), self.usual.shape) - self.usual

    def vote(self, levels: Tensor) -> Tensor:
        return self.output(self.hidden(levels).tanh())

    def hidden_weights(self) -> np.ndarray:
        """4 x 30 x 32, as they are now."""
        return self.hidden.weight.detach().reshape(HIDDEN, *RETINA).cpu().numpy().copy()


def bump(steering: Tensor) -> Tensor:
    """What the outputs should be (N x 30): a Gaussian about the right direction, so that a near miss costs little."""
    return torch.exp(-0.5 * ((steering.new_tensor(DIRECTIONS) - steering[:, None]) / BUMP_WIDTH) ** 2)


def bump_loss(logits: Tensor, steering: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, bump(steering))


def centre_of_mass(logits: Tensor) -> Tensor:
    """The steering that the outputs vote for, which is finer than their spacing."""
    shares = functional.logsigmoid(logits).softmax(dim=1)  # each output over their sum, even if all are tiny
    return (shares @ logits.new_tensor(DIRECTIONS)).clamp(-1, 1)
