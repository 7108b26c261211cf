"""What the training loop draws its batches from."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.models.classifier.devices import moved


@dataclass(frozen=True)
class Examples:
    count: int
    take: Callable[[np.ndarray], tuple[Any, Tensor]]  # rows -> inputs (a tensor, or a tuple of them), truths
    split: Callable[[np.random.Generator | None, int], list[np.ndarray]] | None = None  # in place of `rows`

    def rows(self, draws: np.random.Generator | None, size: int) -> list[np.ndarray]:
        """Each batch's rows, shuffled if there are `draws`. Of near-equal size: 65 rows are 33 and 32, since
        batch norm cannot learn from a batch of one."""
        if self.split:
            return self.split(draws, size)
        return np.array_split(
            draws.permutation(self.count) if draws else np.arange(self.count), ceil(self.count / size)
        )

    def batch(self, rows: np.ndarray, device: torch.device) -> tuple[Any, Tensor]:
        inputs, truths = self.take(rows)
        inputs = tuple(moved(part, device) for part in inputs) if isinstance(inputs, tuple) else moved(inputs, device)
        return inputs, moved(truths, device)
