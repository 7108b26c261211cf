"""Which of a folder's sub-folders are splits, which are classes, and which only store files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassnet.data.dataset import UNSPLIT, Dataset, join_splits
from glassnet.data.labels import plain
from glassnet.data.splits import split_named, splits_among, words

STORES = re.compile(
    r"(jpeg|jpg|png|raw|all|resized|original)? ?"
    r"(images?|imgs?|photos|pictures|pics|videos|clips|files|data|dataset"
    r"|batch|shard|chunk|fold|folder|archive)( part)?"
)
COMPANIONS = {"masks", "labels", "annotations", "trimaps", "segmentations"}  # pictures about the pictures
Tree = dict[str, list[tuple[Path, tuple[str, ...]]]]  # by sub-folder: each file, and the folders below that one


def by_folders(folder: Path, files: Iterable[Path]) -> Dataset | None:
    """The files that a class folder labels, with their splits. None if there are none."""
    parts: list[tuple[str, Dataset]] = []
    for split, tree in _splits(_tree((file, file.relative_to(folder).parts[:-1]) for file in files)):
        known = {plain(name) for _, part in parts for name in part.classes}
        classes = _classes(tree, known)
        # A loader that insists on class folders makes people put unlabelled images in one, such as `test/unknown`.
        if classes and not (known and len(classes) == 1 and plain(next(iter(classes))) not in known):
            paths = [file for members in classes.values() for file, _ in members]
            labels = [name for name, members in classes.items() for _ in members]
            names = [path.relative_to(folder).as_posix() for path in paths]
            parts.append((split, Dataset.of_files(folder, paths, names, labels)))
    return join_splits(str(folder), parts) if parts else None


def with_splits_of_folders(data: Dataset, folder: Path) -> Dataset:
    """For a manifest that names no splits, but whose images all lie in folders that do."""
    inside = (isinstance(source, Path) and folder in source.parents[1:] for source in data.sources)
    tops = [
        source.relative_to(folder).parts[0] if below else "" for source, below in zip(data.sources, inside, strict=True)
    ]
    splits = splits_among(sorted(set(tops)))
    if data.split_names() != UNSPLIT or len(set(splits.values())) < 2 or not splits.keys() >= set(tops):
        return data
    return replace(data, splits=np.array([splits[top] for top in tops]))


def only_stores(names: Collection[str]) -> bool:
    """`images`, or `batch0` and `batch1`; perhaps beside `masks`."""
    stores = [name for name in names if not COMPANIONS.intersection(words(name))]
    return bool(stores) and all(STORES.fullmatch(" ".join(words(name))) for name in stores)


def _tree(files: Iterable[tuple[Path, tuple[str, ...]]]) -> Tree:
    """Files that lie in no sub-folder are left out."""
    tree: Tree = defaultdict(list)
    for file, folders in files:
        if folders:
            tree[folders[0]].append((file, folders[1:]))
    return dict(tree)


def _inside(tree: Tree) -> Tree:
    """One level down, through all but the companions."""
    return _tree(file for name, files in tree.items() if not COMPANIONS.intersection(words(name)) for file in files)


def _splits(tree: Tree) -> list[tuple[str, Tree]]:
    """A folder called `train` that holds photos, beside `car` and `bus`, is a class. Splits may also lie in a lone
    outer folder, or in each class's."""
    below = {name: _tree(files) for name, files in tree.items()}
    named = splits_among([name for name in tree if not COMPANIONS.intersection(words(name))])
    if any(below[name] for name in named) or len(set(named.values())) > 1:
        return [(split, below[name]) for name, split in named.items()]
    if (len(tree) == 1 or only_stores(tree)) and (found := _splits(_inside(tree)))[0][0] != UNSPLIT:
        return found
    inner = splits_among(sorted({name for folders in below.values() for name in folders}))
    if len(set(inner.values())) > 1 and all(folders and folders.keys() <= inner.keys() for folders in below.values()):
        return [
            (split, {label: folders[name] for label, folders in below.items() if name in folders})
            for name, split in inner.items()
        ]
    return [(UNSPLIT, tree)]


def _classes(tree: Tree, known: Collection[str]) -> Tree:
    if only_stores(tree) and not any(plain(name) in known for name in tree):
        return _classes(_inside(tree), known)
    if len(tree) == 1 and plain(name := next(iter(tree))) not in known:
        inner = _classes(_inside(tree), known)
        wraps = len(inner) > 1 and all(folders for _, folders in tree[name])
        return inner if wraps or (split_named(name) and inner) else tree
    return tree
