"""Logits that one check of an audit has paid for, kept for the others."""

import hashlib
from collections.abc import Callable

import torch
from torch import Tensor

MOST = 2048  # images. In a larger audit the few that the samples repeat are no cost worth saving.


class LogitCache:
    """By a hash of each image's pixels."""

    def __init__(self) -> None:
        self._known: dict[bytes, Tensor] = {}

    def logits(self, pixels: Tensor, run: Callable[[Tensor], Tensor], *, keep: bool) -> Tensor:
        keys = [hashlib.sha256(image).digest() for image in pixels.contiguous().numpy()]
        found = {key: self._known[key] for key in keys if key in self._known}
        if missing := [row for row, key in enumerate(keys) if key not in found]:
            found |= zip((keys[row] for row in missing), run(pixels[missing]), strict=True)
        if keep and len(self._known) < MOST:
            self._known |= found
        return torch.stack([found[key] for key in keys])
