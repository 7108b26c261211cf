"""The search for phrases, with a stand-in that reads an image's phrase off its first pixel. test_real_data.py has
SigLIP itself."""

import numpy as np
import pytest

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.models.encoders import siglip
from glassnet.shortcuts.confounds.words import FIRST, SEARCHED_MOST, vocabulary

SAYS = ["a photo", "a photo in snow", "a photo in sepia", "a photo in a forest"]
LABELS = np.arange(120) % 2


@pytest.fixture
def calls(monkeypatch):
    """The number of images in each request."""
    seen = []

    class Reader:
        def __init__(self, device):
            pass

        def images(self, photos):
            said = [photo.getpixel((0, 0))[0] for photo in photos]
            seen.append(len(said))
            return np.eye(len(SAYS))[said] + 0.5 * np.eye(len(SAYS))[0]

        def texts(self, texts):
            return np.array([[text.strip() == each for each in SAYS] for text in texts], dtype=float)

        def save(self):
            pass

    monkeypatch.setattr("glassnet.models.encoders.siglip.Siglip", Reader)
    return seen


def confound(said, classes=("husky", "wolf"), side=72, **options):
    blocks = np.random.default_rng(0).integers(0, 256, (120, side // 8, side // 8, 3), dtype=np.uint8)
    images = blocks.repeat(8, 1).repeat(8, 2)
    images[:, 0, 0, 0] = said
    return gn.audit(None, from_arrays(images, LABELS, classes), **options)["shortcut.confound"]


def test_a_phrase_alone_can_accuse_and_is_counted_on_other_images(calls):
    found = confound(LABELS)
    assert (found.status, found.classes) == ("problem", ("wolf",))
    assert found.details["attributes"] == [{"class": "wolf", "phrase": "in snow", "rate": 1, "rest": 0}]
    assert "100% of “wolf” look like a photo in snow; 0% of the rest." in found.summary
    assert calls == [2 * SEARCHED_MOST, 2 * FIRST]


def test_a_phrase_that_only_the_searched_images_bear_out_is_not_reported(calls, monkeypatch):
    reader = siglip.Siglip
    first = reader.images
    monkeypatch.setattr(
        reader, "images", lambda self, photos: first(self, photos) * (1 if len(calls) == 1 else [1, 0, 0, 0])
    )
    found = confound(LABELS)
    assert (found.status, found.details["attributes"], len(calls)) == ("ok", [], 2)


def test_a_phrase_that_restates_the_class_is_no_confound(calls):
    assert confound(3 * LABELS, ("Sea", "Forests")).status == "ok"
    assert confound(LABELS, ("lion", "snow_leopard")).status == "problem"


@pytest.mark.parametrize(
    ("said", "allow", "allowed"), [(1, "background", True), (1, "colour", False), (2, "colour", True)]
)
def test_allow_covers_places_and_tints(calls, said, allow, allowed):
    found = confound(said * LABELS, allow=allow)
    assert (found.status, found.allowed) == ("problem", allowed)


def test_no_words_and_thumbnails_ask_nothing(calls):
    assert confound(LABELS, words=False).status == confound(LABELS, side=32).status == "ok"
    assert calls == []


def test_every_group_has_a_way_out_and_every_field_a_group():
    fields, groups = vocabulary()["fields"], vocabulary()["groups"].values()
    assert all(group["none"] and not set(group["none"]) & set(group["phrases"]) for group in groups)
    assert {name for group in groups for name in group["fields"]} == set(fields)
