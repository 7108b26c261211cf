"""Memory that one batch frees stays with the process for the next.

glibc hands it back to the system at once, and faulting it in again takes a tenth of a ResNet-50's backward pass.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# From mallopt(3). Setting one threshold stops glibc from raising either, so both are left where it would raise them.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
USUAL_TRIM, USUAL_MMAP, NEVER = 2**26, 2**25, -1

_TUNED = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(
    name.startswith(("MALLOC_TRIM", "MALLOC_MMAP", "MALLOC_TOP")) for name in os.environ
)
_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" and not _TUNED else None
_lock, _holders = threading.Lock(), 0


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Until the last such block of any thread ends."""
    _hold(1)
    try:
        yield
    finally:
        _hold(-1)


def _hold(change: int) -> None:
    global _holders
    with _lock:
        _holders += change
        if _libc is not None:
            _libc.mallopt(M_MMAP_THRESHOLD, USUAL_MMAP)
            _libc.mallopt(M_TRIM_THRESHOLD, NEVER if _holders else USUAL_TRIM)
