"""Examples set aside, with near-duplicates and each patient on one side."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glassnet.core.randomness import generator
from glassnet.data.dataset import Dataset
from glassnet.data.images.near_duplicates import THUMBNAIL, Thumbnails
from glassnet.data.images.store import ImageStore
from glassnet.data.splits import scored_split


def hold_out(labels: np.ndarray, share: float, *, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """A random share of each class, as a boolean for each row. Rows of one group go together, unless it is most
    of their class and no other can be spared. The last of a class is never held out."""
    left = np.bincount(labels)
    wanted, held = np.maximum(np.rint(left * share), 1), np.zeros(len(labels), dtype=bool)
    grouped = groups is not None
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    members, starts = np.argsort(groups, kind="stable"), np.append(0, np.bincount(groups).cumsum())
    for row in generator(seed, "hold out").permutation(len(labels)).tolist():
        if wanted[labels[row]] > 0 and not held[row]:
            rows = members[starts[groups[row]] : starts[groups[row] + 1]]
            classes, counts = np.unique(labels[rows], return_counts=True)
            if (counts < left[classes]).all() and (len(rows) == 1 or 2 * len(rows) <= left[classes].sum()):
                held[rows] = True
                left[classes] -= counts
                wanted[classes] -= counts
    lacking = ~np.isin(labels, labels[held])
    return held | (lacking & hold_out(labels, share, seed=seed)) if grouped and lacking.any() else held


def hold_out_images(images: ImageStore | Dataset, share: float, *, seed: int) -> np.ndarray:
    """Only the copies of what is held out are looked for. Of a `Dataset`, unreadable images have none."""
    data = images if isinstance(images, Dataset) else images.data
    if isinstance(images, Dataset):
        images = ImageStore.of(data.numbered(), THUMBNAIL)
        rows = images.data.columns["row"]
    else:
        rows = np.arange(len(data))
    groups = len(data) + np.arange(len(data))
    groups[rows] = Thumbnails.of(images).copies(hold_out(data.labels, share, seed=seed)[rows])
    return hold_out(data.labels, share, seed=seed, groups=with_patients(groups, data))


def with_patients(groups: np.ndarray, data: Dataset) -> np.ndarray:
    """The groups, joined where they share a patient."""
    if data.patients is None:
        return groups
    known = data.patients != ""
    patients = groups.max() + 1 + np.unique(data.patients[known].astype(str), return_inverse=True)[1]
    size = groups.max() + 1 + len(patients)
    links = coo_array((np.ones(len(patients), dtype=bool), (groups[known], patients)), shape=(size, size))
    return connected_components(links, directed=False)[1][groups]


def scored_or_held_out(images: ImageStore | Dataset, share: float, *, seed: int) -> np.ndarray:
    """The scored split, or a share of each class if the data has no other."""
    splits = (images if isinstance(images, Dataset) else images.data).splits
    scored = splits == scored_split(splits)
    return hold_out_images(images, share, seed=seed) if scored.all() else scored


def repeated_rows(values: np.ndarray) -> np.ndarray | None:
    """A group's number for each row. None if rows repeat nearly as often with each column shuffled: where there are
    few values, a repeat is another case that happens to be alike."""
    values = np.ascontiguousarray(values.reshape(len(values), -1))
    groups = equal_rows(values)
    if (repeats := len(values) - groups.max() - 1) == 0:
        return None
    by_chance = len(values) - equal_rows(generator(0, "repeats").permuted(values, axis=0)).max() - 1
    return groups if repeats > 2 * by_chance else None


def equal_rows(values: np.ndarray) -> np.ndarray:
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in values])


def leaked_and_repeated(scored: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each example's group of duplicates: for each scored one, whether another split has its like, and whether an
    earlier scored one is."""
    return np.isin(scored, others), ~np.isin(np.arange(len(scored)), np.unique(scored, return_index=True)[1])
