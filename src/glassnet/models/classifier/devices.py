"""Where the work runs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from glassnet.core.errors import InputError, first_line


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


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """Without waiting on CUDA, which copies the tensor before it returns. An Apple GPU would read it later, when it
    may have been freed."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def without_autocast(device: torch.device) -> AbstractContextManager:
    casting = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if casting else nullcontext()


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def batch_size_for(size: tuple[int, int], device: torch.device, bytes_an_image: Callable[[], int]) -> int:
    """On a CPU, small batches stay in the cache and are faster. CUDA's are as large as half its free memory holds."""
    photos = {"cpu": 8, "cuda": 128}.get(device.type, 32)
    most = min(1024 if device.type == "cuda" else 256, photos * 224 * 224 // (size[0] * size[1]))
    if device.type == "cuda":
        most = min(most, torch.cuda.mem_get_info(device)[0] // 2 // bytes_an_image())
    return max(1, most)
