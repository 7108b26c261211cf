"""The images on which a model is first tried."""

import torch
from torch import Tensor, nn

from glassnet.core.randomness import generator


def probe_pixels(channels: int, size: tuple[int, int]) -> Tensor:
    """Blotches, fine noise, and dark blotches. Three, a count that a token axis or class axis seldom has."""
    draws = generator(0, "probe")
    blotches = nn.functional.interpolate(
        torch.from_numpy(draws.random((2, channels, 6, 6), dtype="f")), size, mode="bilinear"
    )
    noise = torch.from_numpy(draws.random((channels, *size), dtype="f"))
    return torch.stack([blotches[0], noise, blotches[1] ** 4])


def alike(found: Tensor, expected: Tensor, *, within: float = 1e-3) -> bool:
    """Judged against what tells the probe images apart, which a large bias would otherwise hide."""
    tolerance = within * (expected - expected.mean(0)).abs().max() + 1e-6 * expected.abs().max()
    return found.shape == expected.shape and bool((found - expected).abs().max() <= tolerance)
