"""Plain qualities of an image, by which a weak slice is found and named."""

from dataclasses import dataclass

import numpy as np

from glassnet.shortcuts.confounds.views import OPPONENTS, grain

QUALITIES = (  # what the low and the high end of each are called
    ("dark", "bright"), ("low in contrast", "high in contrast"), ("bluish", "reddish"), ("purplish", "greenish"),
    ("dull in colour", "colourful"), ("blurred", "sharp"), ("smooth", "noisy"),
)  # fmt: skip


def qualities_of(photo: np.ndarray) -> list[float]:
    """Of H x W x 3 bytes, in the order of `QUALITIES`."""
    pixels = photo.reshape(-1, 3)
    grey, *colours = OPPONENTS / 255 @ pixels[:: 1 + len(pixels) // 6000].T
    black, white = np.quantile(grey, [0.02, 0.98])
    _, sharpness, _, noise, *_ = grain(photo)
    return [grey.mean(), white - black, *np.mean(colours, axis=1), np.std(colours, axis=1).sum(), sharpness, noise]


CENTRES = 60  # mistakes whose neighbourhoods are tried
CANDIDATES = 3
SMALLEST = 6


@dataclass(frozen=True, eq=False)
class View:
    points: np.ndarray  # a row for each image; near means alike
    known: np.ndarray  # the images that have one


@dataclass(frozen=True, eq=False)
class Slice:
    """A ball round one mistake, in one view. Both masks cover every image, searched or not."""

    label: int | None  # None if it spans the classes
    inside: np.ndarray
    peers: np.ndarray  # the other images of its classes
    surprise: float


def search(
    views: list[View], labels: np.ndarray, wrong: np.ndarray, searching: np.ndarray, draws: np.random.Generator
) -> list[Slice]:
    """The best few that do not overlap. Only the `searching` images' mistakes are looked at."""
    wrong = wrong & searching
    # Against each class's own rate, so that a weak class is not found again as a weak slice.
    rates = np.bincount(labels, wrong) / np.maximum(np.bincount(labels, searching), 1)
    excess, floor = wrong - rates[labels], max(wrong[searching].mean(), 0.02)
    variance = np.maximum(rates * (1 - rates), floor / 2)[labels]
    found = []
    for view in views:
        for centre in draws.permutation(np.flatnonzero(wrong & view.known))[:CENTRES]:
            distances = np.linalg.norm(view.points - view.points[centre], axis=1)
            for label in (None, int(labels[centre])):
                scope = view.known if label is None else view.known & (labels == label)
                near = np.flatnonzero(scope & searching)
                near = near[np.argsort(distances[near], kind="stable")][: len(near) // 2]
                if len(near) >= SMALLEST:
                    surprises = (np.cumsum(excess[near]) / np.sqrt(np.cumsum(variance[near])))[SMALLEST - 1 :]
                    found.append((float(surprises.max()), view, centre, label, near[SMALLEST - 1 + surprises.argmax()]))
    kept: list[Slice] = []
    for surprise, view, centre, label, edge in sorted(found, key=lambda each: -each[0]):
        if len(kept) == CANDIDATES or surprise < 2:
            break
        distances = np.linalg.norm(view.points - view.points[centre], axis=1)
        inside = view.known & (distances <= distances[edge]) & (label is None or labels == label)
        if not any((inside & wrong & other.inside).sum() > (inside & wrong).sum() / 2 for other in kept):
            kept.append(Slice(label, inside, view.known & ~inside & np.isin(labels, labels[inside]), surprise))
    return kept
