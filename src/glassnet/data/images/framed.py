"""Images that we have already cut to a model's frame. Cropped again, an adversarial one would stop fooling.

In memory they are known by their content, which outlasts any change of array type; on disk by a note in the PNG.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from glassnet.data.images.photos import Unreadable, decode

NOTE = {"glassnet": "framed"}
MOST = 200_000  # the latest are remembered

_known: dict[bytes, None] = {}


def remember(pixels: np.ndarray) -> None:
    """N x C x H x W in 0..1."""
    for image in np.rint(pixels * 255).astype(np.uint8):
        _known[_digest(np.broadcast_to(image.transpose(1, 2, 0), (*image.shape[1:], 3)))] = None
    for key in list(_known)[:-MOST] if len(_known) > 2 * MOST else ():
        _known.pop(key, None)


def has_note(path: Path) -> bool:
    with suppress(Unreadable):
        return NOTE.items() <= decode(path).info.items()
    return False


def is_framed(photo: Image.Image) -> bool:
    return NOTE.items() <= photo.info.items() or (bool(_known) and _digest(np.asarray(photo.convert("RGB"))) in _known)


def _digest(levels: np.ndarray) -> bytes:
    return hashlib.sha256(levels.tobytes()).digest()[:16]
