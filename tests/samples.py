"""Small models and image folders for the tests."""

import numpy as np
import torch
from PIL import Image
from torch import nn

import glassnet as gn
from glassnet.attribution import METHODS

PLAIN = gn.Preprocess(size=16)


class Small(nn.Module):
    def __init__(self, classes=3, channels=3):
        super().__init__()
        self.conv1, self.norm, self.relu1 = nn.Conv2d(channels, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU()
        self.conv2, self.relu2 = nn.Conv2d(8, 8, 3, stride=2, padding=1), nn.ReLU()
        self.dropout, self.head = nn.Dropout(0.5), nn.Linear(8 * 4, classes)
        self.norm.running_mean.normal_(0, 0.1)
        self.norm.running_var.uniform_(0.01, 0.1)

    def forward(self, x):
        x = self.relu2(self.conv2(self.relu1(self.norm(self.conv1(x)))))
        return self.head(self.dropout(nn.functional.adaptive_avg_pool2d(x, 2).flatten(1)))


class Then(nn.Module):
    """A model, with something done to its output."""

    def __init__(self, model, after):
        super().__init__()
        self.model, self.after = model, after

    def forward(self, x):
        return self.after(self.model(x))


def pixels(count=6, channels=3, size=(16, 16), seed=0):
    return torch.from_numpy(np.random.default_rng(seed).integers(0, 256, (count, channels, *size))).float() / 255


def cheaply(clf, images, method, **options):
    """A method with few samples."""
    few = {"samples": 16, "steps": 4, "window": 6}
    return gn.explain(clf, images, method=method, **{k: few[k] for k in few if k in METHODS[method].options}, **options)


def write_image(path, colour=(200, 30, 30), size=(20, 16)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def write_folders(folder, data):
    """A data set of arrays, as class folders of PNG files."""
    for row, (image, label) in enumerate(zip(data.sources, data.labels, strict=True)):
        path = folder / data.classes[label] / f"{row}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(path)
    return folder
