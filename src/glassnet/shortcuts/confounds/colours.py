"""A difference in colour, in words."""

from dataclasses import dataclass

import numpy as np

from glassnet.shortcuts.confounds.views import BAND, OPPONENTS, SIDE, STRIP

HUES = (
    "more orange",
    "yellower",
    "greener",
    "more cyan",
    "bluer",
    "more violet",
    "pinker",
    "redder",
)  # round the circle
SHOWN = 0.6  # of the border's change, which the middle must show too for it to be a cast
FAINT = 0.02


@dataclass(frozen=True)
class Tint:
    """How a class's border differs in colour from the others'."""

    label: int
    words: str  # empty if it hardly does
    all_over: bool  # the middle differs likewise


def colour_words(change: np.ndarray) -> str:
    """For a change of red, green and blue, or of grey alone: `pinker`, `darker`."""
    grey, red, green = _as_seen(change)
    if np.hypot(red, green) > abs(grey):
        return HUES[round(np.arctan2(green, red) / (np.pi / 4)) % 8]
    return "brighter" if grey > 0 else "darker"


def border_tint(thumbnails: np.ndarray, labels: np.ndarray, label: int) -> Tint:
    """`thumbnails` are N x SIDE x SIDE x 3, in 0..1."""
    edge = np.pad(np.zeros((SIDE - 2 * STRIP,) * 2, dtype=bool), STRIP, constant_values=True)
    means = thumbnails[:, edge].mean(1), thumbnails[:, BAND, BAND].mean((1, 2))
    border, middle = (
        np.median(each[labels == label], axis=0) - np.median(each[labels != label], axis=0) for each in means
    )
    outside, inside = _as_seen(border), _as_seen(middle)
    if np.linalg.norm(outside) < FAINT:
        return Tint(label, "", False)
    named = np.s_[1:] if np.hypot(*outside[1:]) > abs(outside[0]) else np.s_[:1]  # the hue, or else the brightness
    return Tint(
        label, colour_words(border), bool(inside[named] @ outside[named] >= SHOWN * outside[named] @ outside[named])
    )


def _as_seen(change: np.ndarray) -> np.ndarray:
    """In grey and the opponent colours, which count double: the eye notices a tint sooner."""
    return OPPONENTS @ np.broadcast_to(change, 3) * [1, 2, 2]
