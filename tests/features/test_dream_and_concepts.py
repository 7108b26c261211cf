import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from samples import PLAIN, Small, Then, pixels
from torch import nn

import glassnet as gn
from glassnet.data.images.arrays import from_arrays


@pytest.mark.parametrize(("channels", "size"), [(3, (53, 37)), (1, (37, 53)), (3, (5, 9))])
def test_a_dream_keeps_the_photos_shape_and_excites_the_layer(channels, size, tmp_path):
    clf = gn.load(Small(channels=channels), preprocess=PLAIN)
    photo = Image.new("RGB", size, (150, 110, 90))
    dream = gn.dream(clf, photo, layer="relu2", steps=4)
    assert Image.open(dream.save(tmp_path / "dream.jpg")).size == size
    before, after = (clf.activations(clf.pixels(x), "relu2").square().sum() for x in (photo, dream.image))
    assert after > 1.1 * before
    assert np.array_equal(gn.dream(clf, photo, strength=0).image, photo)


def test_every_pixel_of_a_large_photo_is_dreamed_in_tiles():
    conv = nn.Conv2d(3, 1, 1, bias=False)
    conv.weight.data.fill_(1)
    clf = gn.load(nn.Sequential(conv, nn.Flatten(), nn.Linear(256, 2)), preprocess=PLAIN)  # it takes no other size
    assert gn.dream(clf, Image.new("RGB", (100, 70), (100,) * 3), octaves=1, steps=3).image.min() > 105


def test_a_large_photo_is_dreamed_at_a_screens_size_unless_its_octaves_are_given(monkeypatch):
    clf, photo, sizes = gn.load(Small(), preprocess=PLAIN), Image.new("RGB", (90, 90), (150, 110, 90)), []
    module = sys.modules[gn.dream.__module__]
    slope = module._slope
    monkeypatch.setattr(module, "FINEST", 50 * 50)
    monkeypatch.setattr(module, "_slope", lambda clf, x, *rest: sizes.append(x.shape[1]) or slope(clf, x, *rest))
    dream = gn.dream(clf, photo, steps=1)
    assert max(sizes) == 40 and dream.image.shape == (90, 90, 3) and not np.array_equal(dream.image, photo)
    gn.dream(clf, photo, steps=1, octaves=dream.octaves)
    assert max(sizes) == 90


def test_the_leading_concept_is_the_patch_that_decides():
    """Each image has a red or a green patch, which decides, and a larger blue one, which does not."""
    conv, head = nn.Conv2d(3, 12, 1, bias=False), nn.Linear(12, 2, bias=False)
    conv.weight.data, head.weight.data = torch.eye(12, 3).view(12, 3, 1, 1), 50 * torch.eye(2, 12)
    model = nn.Sequential(conv, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    images, labels = np.zeros((40, 16, 16, 3), np.uint8), np.arange(40) % 2
    for image, label, (y, x) in zip(images, labels, np.random.default_rng(0).integers(0, 5, (40, 2)), strict=True):
        image[y : y + 3, x : x + 3, label], image[10:, :, 2] = 255, 255
    clf = gn.load(model, preprocess=PLAIN, classes=["red", "green"])
    finding = gn.audit(clf, from_arrays(images, labels, clf.classes), only="explanation.concepts").findings[0]
    assert (finding.status, finding.value) == ("ok", pytest.approx(1, abs=0.02))
    assert finding.control < 0.1 and finding.details["by_class"]["red"][1]["value"] < 0.05
    crops = {card.title: card.tiles[0].image for card in finding.exhibits[0].cards}
    assert (crops["red"] == (255, 0, 0)).all(2).any() and not (crops["red"] == (0, 0, 255)).all(2).any()


class Counting(Small):
    """It reshapes by the batch that came in."""

    def forward(self, x):
        return super().forward(x).view(len(x), -1)


@pytest.mark.parametrize(
    "make",
    [
        Counting,
        lambda: Then(Counting(), nn.Softmax(1)),
        lambda: timm.create_model("vit_tiny_patch16_224", img_size=16, patch_size=4, depth=2, reg_tokens=2),
    ],
)
def test_continuing_from_an_edited_layer(make):
    clf, image = gn.load(make(), preprocess=PLAIN), pixels(1)
    maps = clf.activations(image, clf.map_layer)
    logits = clf.logits_from(image[0], clf.map_layer, torch.cat([maps, 0 * maps, maps]))
    torch.testing.assert_close(logits[[0, 2]], clf.logits(image).expand(2, -1), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(logits[1], logits[0], atol=1e-4)
