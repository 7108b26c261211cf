"""What only our own command may tune, since it holds for the whole process."""

import atexit
import ctypes
import gc
import os
import platform

# From mallopt(3). Setting one threshold stops glibc from raising either, so that for mmap is set to its ceiling.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT, MAPPED_FROM = 2**30, 2**25
NEW_OBJECTS = 50_000  # between two searches for cycles


def tune_process() -> None:
    """Memory that one batch frees stays for the next: glibc would hand it back at once, and faulting it in again
    takes a tenth of a ResNet-50's backward pass. The million objects that torch's import makes are seldom searched for
    cycles, and not again on the way out. Keras, if it is needed, runs on torch."""
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(gc.freeze)
    os.environ["KERAS_BACKEND"] = "torch"
    tuned = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(
        name.startswith(("MALLOC_TRIM", "MALLOC_MMAP", "MALLOC_TOP")) for name in os.environ
    )
    if platform.libc_ver()[0] == "glibc" and not tuned:
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, MAPPED_FROM)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT)


def exact_convolutions() -> None:
    """By default cuDNN computes in TF32, and may choose another algorithm each time."""
    import torch

    if torch.cuda.is_available():
        torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
