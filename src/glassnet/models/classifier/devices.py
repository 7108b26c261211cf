"""Where the work runs."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor

from glassnet.core.errors import as_input_error


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else CUDA, an Apple GPU or the CPU, whichever is there first."""
    if name is None or name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    with as_input_error(
        f"Cannot use the device {str(name)!r}", "Try --device cpu.", RuntimeError, AssertionError, ImportError
    ):
        torch.zeros(1, device=name).cpu()
    return torch.device(name)


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """Without waiting on CUDA, which copies the tensor before it returns. An Apple GPU would read it later, when it
    may have been freed."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def without_autocast(device: torch.device) -> AbstractContextManager:
    casting = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if casting else nullcontext()


@contextmanager
def in_float32(device: torch.device, *, gradients: bool = False) -> Iterator[None]:
    """Whatever `no_grad`, `inference_mode` or autocast the caller is in."""
    with torch.inference_mode(False), torch.set_grad_enabled(gradients), without_autocast(device):
        yield


def fast_paths() -> bool:
    """False for a user who doubts a number, and wants the model run as it is."""
    return os.environ.get("GLASSNET_FAST_PATHS") != "0"


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated it is slower than float32."""
    if device.type == "cuda":
        return fast_paths() and torch.cuda.is_bf16_supported(including_emulation=False)
    return fast_paths() and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def batch_size_for(size: tuple[int, int], device: torch.device, bytes_an_image: Callable[[], int]) -> int:
    """On a CPU, small batches stay in the cache and are faster. CUDA's are as large as half its free memory holds."""
    photos = {"cpu": 8, "cuda": 128}.get(device.type, 32)
    most = min(1024 if device.type == "cuda" else 256, photos * 224 * 224 // (size[0] * size[1]))
    if device.type == "cuda":
        most = min(most, torch.cuda.mem_get_info(device)[0] // 2 // bytes_an_image())
    return max(1, most)
