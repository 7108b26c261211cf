"""Where the work runs."""

import torch

from glassnet.errors import InputError, first_line


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else CUDA, an Apple GPU or the CPU, whichever is there first."""
    if name is None or name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # a build without CUDA asserts
        raise InputError(f"Cannot use the device {str(name)!r}: {first_line(error)}. Try --device cpu.") from error
    return torch.device(name)


def batch_size_for(size: tuple[int, int], device: torch.device) -> int:
    """On a CPU, small batches stay in the cache and are faster; a GPU wants to be filled."""
    photos = 8 if device.type == "cpu" else 32
    return max(1, min(256, photos * 224 * 224 // (size[0] * size[1])))
