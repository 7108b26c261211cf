"""Random draws keyed by a seed and a purpose, so that order and batch size change nothing."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glassnet.core.lazy import torch

SEEDING = threading.RLock()  # torch has one generator for the whole process, so our threads take turns with it


def generator(seed: int, *keys: str | int | bytes) -> np.random.Generator:
    """The same stream for the same seed and keys, on every machine."""
    digest = hashlib.blake2b(digest_size=16)
    for key in (seed, *keys):
        digest.update((key if isinstance(key, bytes) else ascii(str(key)).encode()) + b"\0")
    return np.random.default_rng(int.from_bytes(digest.digest()))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    with SEEDING:
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
        apple = torch.mps.get_rng_state() if torch.backends.mps.is_available() else None
        with torch.random.fork_rng(devices=gpus, device_type="cuda"):
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed_all(seed)
            if apple is not None:
                torch.mps.manual_seed(seed)
            try:
                yield
            finally:
                if apple is not None:
                    torch.mps.set_rng_state(apple)
