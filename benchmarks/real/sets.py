"""The real data sets, as folders of train/, test/ and, where there is another source, ood/."""

import gzip
from pathlib import Path

import numpy as np
from PIL import Image

# What gives the label away, and the words or checks by which a report names it.
CONFOUNDED = {
    "covid_vs_children": ("child", "baby", "infant"),
    "bar": ("rock", "underwater", "track", "field", "sky", "on the water", "shortcut.background"),
    "isic": ("cast", "tint", "shortcut.colour"),
    "husky-wolf": ("snow", "shortcut.background"),
}
CLEAN = ("cats_dogs", "flowers", "pets", "gtsrb", "mnist")
OTHERS = ("cifar10",)  # its ships are at sea and its deer on grass, and no other source tells what that costs
NULL_SOURCES = ("cats_dogs", "flowers", "bar", "covid_vs_children", "isic", "pets", "cifar10", "mnist")


def prepared(data, work, name):
    """The set's folder. Those that come in another layout are written into `work` once."""
    for ready in (data / "shortcuts" / name, data / name):
        if (ready / "train").is_dir():
            return ready
    folder = work / "sets" / name
    if not folder.exists():
        for split, label, index, image in {"pets": pets, "cifar10": cifar10, "mnist": mnist}[name](data):
            (folder / split / label).mkdir(parents=True, exist_ok=True)
            if isinstance(image, Path):
                (folder / split / label / image.name).symlink_to(image.resolve())
            else:
                Image.fromarray(image).save(folder / split / label / f"{index}.png")
    return folder


def pets(data):
    for index, path in enumerate(sorted((data / "oxford-pets/images").glob("*/*.jpg"))):
        yield "test" if index % 3 == 0 else "train", path.parent.name, index, path


def cifar10(data):
    for split in ("train", "test"):
        with np.load(data / "cifar10" / f"{split}.npz") as arrays:
            images, labels, classes = arrays["images"], arrays["labels"], arrays["classes"]
        for index in range(3000 if split == "train" else 1000):
            yield split, str(classes[labels[index]]), index, images[index]


def mnist(data):
    for split, stem, count in (("train", "train", 3000), ("test", "t10k", 1000)):
        images, labels = (
            np.frombuffer(gzip.decompress((data / "mnist" / f"{stem}-{kind}-ubyte.gz").read_bytes())[start:], np.uint8)
            for kind, start in (("images-idx3", 16), ("labels-idx1", 8))
        )
        for index in range(count):
            yield split, str(labels[index]), index, images.reshape(-1, 28, 28)[index]


def null_set(data, work, index, seed):
    """One real class, dealt at random into two or three. Nothing in an image tells its new label."""
    draws = np.random.default_rng([seed, index])
    source = prepared(data, work, NULL_SOURCES[index % len(NULL_SOURCES)])
    label = draws.choice(sorted(path.name for path in (source / "train").iterdir()))
    folder, count = work / "sets" / f"null-{seed}-{index}", 2 + index % 3 // 2
    if not folder.exists():
        for split in ("train", "test"):
            for turn, path in enumerate(draws.permutation(sorted((source / split / label).iterdir()))):
                (place := folder / split / "abc"[turn % count]).mkdir(parents=True, exist_ok=True)
                (place / path.name).symlink_to(path.resolve())
    return f"null: {source.name}/{label}", folder
