"""Squares that are high or low. In the old images a high one is also red; in the new, the colour says nothing."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import glassnet as gn

CLASSES = ["high", "low"]


def drawn(count, seed, *, tied, tint=0):
    draws, labels = np.random.default_rng(seed), np.arange(count) % 2
    images = draws.integers(0, 60, (count, 16, 16, 3)) + tint
    for image, label, colour in zip(images, labels, labels if tied else draws.integers(2, size=count), strict=True):
        top, left = 8 * label + draws.integers(1, 3), draws.integers(3, 7)
        image[top : top + 5, left : left + 6] += 130
        image[..., 2 * colour] += 20
    return images.clip(0, 255).astype(np.uint8), labels


def written(folder, images, names):
    for image, name in zip(images, names, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)
    return folder


class World:
    def __init__(self, root):
        self.old, self.new, self.same = root / "old", root / "new", root / "same"
        for split, count, seed in (("train", 120, 0), ("test", 160, 1)):
            images, labels = drawn(count, seed, tied=True)
            written(self.old / split, images, [f"{CLASSES[label]}/{i}.png" for i, label in enumerate(labels)])
        images, labels = drawn(120, 2, tied=False, tint=25)
        written(self.new, images, [f"{i}.png" for i in range(120)])
        written(self.same, drawn(200, 3, tied=True)[0], [f"{i}.png" for i in range(200)])
        self.truth = {str(self.new / f"{i}.png"): CLASSES[label] for i, label in enumerate(labels)}
        self.unseen = drawn(200, 4, tied=False, tint=25)
        self.cheat, self.honest = self.model([[1, 1], [0, 0], [-1, -1]]), self.model([[1, -1]] * 3)
        self.file = root / "net.py"
        self.file.write_text(
            "from torch import nn\n"
            "def build(): return nn.Sequential(nn.AdaptiveAvgPool2d((2, 1)), nn.Flatten(), nn.Linear(6, 2))"
        )
        torch.save(self.cheat.module().state_dict(), root / "cheat.pt")
        self.options = ["--weights", root / "cheat.pt", "--size", 16, "--mean", 0, "--std", 1, "--classes", "high,low"]

    @staticmethod
    def model(weights):
        """`weights` has a row for each colour, and a column for each half of the image."""
        net = nn.Sequential(nn.AdaptiveAvgPool2d((2, 1)), nn.Flatten(), nn.Linear(6, 2))
        row = 20.0 * torch.tensor(weights).flatten()
        net[2].load_state_dict({"weight": torch.stack([row, -row]), "bias": torch.zeros(2)})
        return gn.load(net, preprocess=gn.Preprocess(size=16, mean=0, std=1), classes=CLASSES)

    def command(self, name, *more):
        return name, f"{self.file}:build", self.old, *self.options, "--no-teacher", *more

    def accuracy(self, clf):
        return np.mean(clf.predict(list(self.unseen[0])).indices == self.unseen[1])

    def labels(self, count=20):
        paths = gn.select(self.cheat, self.old, new=self.new, count=count, teacher=False).paths
        return {path: self.truth[path] for path in paths}


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))
