"""How surely two thumbnails are one picture, mirrored, turned or cropped."""

from functools import cache

import numpy as np
from scipy import fft

SIDE = 32
PROBE, WAVES = 0.7, 5  # the middle of one image is looked for in the other: its share of a side, and its coarse shapes
ZOOMS, STRIDE = (0.56, 0.63, 0.7, 0.79, 0.89), 0.06  # the windows that are tried, as shares of a side
ROUGHLY = 0.85  # the cosine of coarse shapes from which a pair is aligned exactly
CLOSEST = 2  # of an image's candidates, at most
STEPS, GRID = 3, 24


@cache
def resampling(old: int, new: int, start: float = 0.0, stop: float = 1.0) -> np.ndarray:
    """new x old: the weights that take a part of a side to another length, bilinear with antialiasing."""
    step = (stop - start) * old / new
    centres = start * old + (np.arange(new) + 0.5) * step
    weights = (1 - np.abs(np.arange(old) + 0.5 - centres[:, None]) / max(step, 1)).clip(min=0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def evidence(greys: np.ndarray, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For each of `rows` of the images (N x SIDE x SIDE) and each of its candidates (rows x K): the information, in
    nats, that their fine detail shares once they are aligned. 0 if their coarse shapes do not match."""
    found = np.zeros(candidates.shape)
    if candidates.size == 0:
        return found
    spans, waves = _windows()
    shapes = _unit(np.concatenate([_in_windows(greys[rows], each) for each in waves], axis=1))
    middle = _waves((1 - PROBE) / 2, (1 + PROBE) / 2)
    probes = _unit(
        np.stack([(middle @ _turned(greys, turn) @ middle.T) for turn in range(8)], 1).reshape(len(greys), 8, -1)
    )
    cosines = (probes[candidates].reshape(len(rows), -1, WAVES**2) @ shapes.mT).reshape(*candidates.shape, -1)
    best = cosines.argmax(2)
    likeness = np.take_along_axis(cosines, best[..., None], 2)[..., 0]
    first, second = np.nonzero((likeness >= ROUGHLY) & ((-likeness).argsort(1).argsort(1) < CLOSEST))
    turns, windows = np.divmod(best[first, second], len(spans))
    others = greys[candidates[first, second]]
    for turn in range(8):
        others[turns == turn] = _turned(others[turns == turn], turn)
    if len(first):
        found[first, second] = _matched(greys[rows[first]], others, spans[windows])
    return found


def _in_windows(greys: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """N x windows x waves, for every pair of a window's places down and across."""
    flat = waves.reshape(-1, SIDE)
    found = (flat @ greys @ flat.T).reshape(len(greys), len(waves), WAVES, len(waves), WAVES)
    return found.swapaxes(2, 3).reshape(len(greys), -1, WAVES**2)


def _turned(greys: np.ndarray, turn: int) -> np.ndarray:
    """The eight ways to mirror and turn a square."""
    return (greys.mT if turn & 4 else greys)[:, :: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]


def _waves(start: float, stop: float) -> np.ndarray:
    return fft.dct(resampling(SIDE, SIDE, start, stop), axis=0, norm="ortho")[:WAVES]


@cache
def _windows() -> tuple[np.ndarray, list[np.ndarray]]:
    """Each window's top, left and side; and for each side, the weights of its windows' waves along an axis."""
    starts = {zoom: np.linspace(0, 1 - zoom, round((1 - zoom) / STRIDE) + 1) for zoom in ZOOMS}
    spans = np.array([(top, left, zoom) for zoom, each in starts.items() for top in each for left in each], np.float32)
    return spans, [np.stack([_waves(start, start + zoom) for start in each]) for zoom, each in starts.items()]


def _unit(waves: np.ndarray) -> np.ndarray:
    """Without the mean. The finer waves are weaker in any photo, and are lifted, or all slopes would match."""
    order = np.add.outer(*(np.arange(WAVES, dtype=np.float32),) * 2).ravel()
    waves = waves * np.sqrt(order)
    return waves / np.sqrt(np.einsum("...i,...i->...", waves, waves) + 1e-6)[..., None]


def _matched(images: np.ndarray, others: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Fit an affine map from each window to the other's middle (Lucas and Kanade, 1981), then compare fine detail."""
    cut = resampling(SIDE, GRID, (1 - PROBE) / 2, (1 + PROBE) / 2)
    target = _standard(cut @ others @ cut.T)
    ys, xs = (axis.ravel() for axis in (np.indices((GRID, GRID), np.float32) + 0.5) / GRID - 0.5)
    basis = np.stack([ys, xs, np.ones_like(ys)])
    slopes = np.stack(np.gradient(target, axis=(1, 2)), 1).reshape(len(target), 2, 1, -1) * GRID
    moves = (slopes * basis).reshape(len(target), 6, -1)
    solver = np.linalg.inv(moves @ moves.mT + np.eye(6, dtype=np.float32)) @ moves
    warp = np.zeros((len(target), 2, 3), np.float32)
    warp[:, 0, 0] = warp[:, 1, 1] = spans[:, 2]
    warp[:, :, 2] = spans[:, :2] + spans[:, 2:] / 2
    for _ in range(STEPS):
        misses = (target - _standard(_sampled(images, warp @ basis))).reshape(len(target), -1, 1)
        warp += warp[:, :, :2] @ (solver @ misses).reshape(-1, 2, 3).clip(-0.15, 0.15)
    first, second = _detail(_standard(_sampled(images, warp @ basis))), _detail(target)
    cosine = (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1) + 1e-9)
    energy = second**2
    places = energy.sum(1) ** 2 / ((energy**2).sum(1) + 1e-9)
    return -places * np.log(1.002 - cosine.clip(0, 1) ** 2) / 2


def _standard(images: np.ndarray) -> np.ndarray:
    centred = images - images.mean((1, 2), keepdims=True)
    return centred / (np.sqrt((centred**2).mean((1, 2), keepdims=True)) + 0.004)


def _sampled(images: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear, at N x 2 x P points from 0 to 1."""
    points = (points * SIDE - 0.5).clip(0, SIDE - 1.001)
    corners = points.astype(np.int32)
    down, across = (points - corners.astype(np.float32)).swapaxes(0, 1)
    at = corners[:, 0] * SIDE + corners[:, 1] + np.arange(len(images), dtype=np.int32)[:, None] * SIDE**2
    a, b, c, d = (images.ravel().take(at + step) for step in (0, 1, SIDE, SIDE + 1))
    top, bottom = a + across * (b - a), c + across * (d - c)
    return (top + down * (bottom - top)).reshape(len(images), GRID, GRID)


def _detail(images: np.ndarray) -> np.ndarray:
    """What differs from its four neighbours, with strong edges counting little more than weak ones."""
    around = images[:, :-2, 1:-1] + images[:, 2:, 1:-1] + images[:, 1:-1, :-2] + images[:, 1:-1, 2:]
    detail = (images[:, 1:-1, 1:-1] - around / 4).reshape(len(images), -1)
    return detail / (np.abs(detail) + np.abs(detail).mean(1, keepdims=True) + 1e-6)
