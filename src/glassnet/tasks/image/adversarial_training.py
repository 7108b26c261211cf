"""What is done to training images to make a model harder to break."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.attacks.pgd import hardest
from glassnet.data.images.corruptions import corrupt_at_random
from glassnet.models.training import Examples
from glassnet.models.training.augment import jitter


@dataclass(frozen=True)
class AdversarialTraining:
    module: nn.Module
    preprocess: Callable[[Tensor], Tensor]
    kinds: Sequence[str]  # of augmentation
    corrupt: bool
    epsilon: float

    def perturb(self, pixels: Tensor, labels: Tensor) -> Tensor:
        pixels = jitter(pixels, self.kinds)
        if self.corrupt:  # drawn from torch's generator, whose state a checkpoint holds
            pixels = corrupt_at_random(pixels, np.random.default_rng(int(torch.randint(2**62, ()))))
        return self._attacked(pixels, labels)

    def validating(self, examples: Examples) -> Examples:
        """The best epoch is the best under attack, which is seldom the best on clean images."""

        def take(rows: np.ndarray) -> tuple[Tensor, Tensor]:
            pixels, labels = (each.to(next(self.module.parameters()).device) for each in examples.take(rows))
            return self._attacked(pixels, labels), labels

        return Examples(examples.count, take)

    def _attacked(self, pixels: Tensor, labels: Tensor) -> Tensor:
        """In eval mode, so that the attack's passes leave batch norm's statistics alone."""
        if not self.epsilon:
            return pixels
        modes = {layer: layer.training for layer in self.module.modules()}
        self.module.eval()
        attacked = hardest(lambda x: self.module(self.preprocess(x)), pixels, labels, epsilon=self.epsilon)
        for layer, mode in modes.items():
            layer.training = mode
        return attacked
