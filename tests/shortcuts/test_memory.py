"""A model that knows its training images by heart keeps their answers when the cue moves."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from glassnet.shortcuts.memory import head_starts, worn_off

import glassnet as gn
from glassnet.data.arrays import from_arrays


def test_only_a_lead_beyond_chance_is_a_head_start():
    labels, trained = np.repeat([0, 1, 2], 40), np.tile(np.arange(40) < 30, 3)
    trained[80:] = True  # the last class has nothing held out
    margins = np.tile([1.0, 3.0], 60) + np.where(labels == 1, 0.1, 4) * trained
    starts = head_starts(np.eye(3)[labels] * margins[:, None], labels, trained)
    assert starts[:30] == pytest.approx(4, abs=0.05)
    assert not starts[30:].any()


def test_a_head_start_that_the_edit_has_taken_is_not_taken_twice():
    labels, trained, rows = np.zeros(40, dtype=int), np.arange(40) < 30, np.repeat(np.arange(40), 2)
    before, after = (np.stack([m[rows], np.zeros(80)], axis=1) for m in (2 + 4.0 * trained, 1 + 1.0 * trained))
    assert worn_off(before, after, rows, labels, trained) == pytest.approx(3 * trained[rows])


@pytest.mark.parametrize(
    ("split", "weight", "status"), [("train", 1, "problem"), ("test", 1, "ok"), ("train", 0.3, "ok")]
)
def test_on_training_images_a_lost_margin_counts_where_few_answers_move(split, weight, status):
    labels = np.arange(240) % 2
    images = np.zeros((240, 28, 28, 1), dtype=np.uint8)
    images[:, 10:18, 10:18] = np.where(labels, 200, 150)[:, None, None, None]
    images[np.arange(240) % 30 < 2, 14, 14] = 255  # the few that it is unsure of
    images[labels == 1, 1:5, 22:26] = 255
    data = replace(from_arrays(images, labels), splits=np.full(240, split))

    def model(pixels):
        unsure, tag = pixels[:, 0, 14, 14] > 0.9, pixels[:, 0, 1:5, 22:26].mean((1, 2))
        score = (pixels[:, 0, 11, 11] - 175 / 255).sign() * (3 - 2.9 * unsure) + weight * (2 * tag - 1)
        return torch.stack([-score, score], dim=1) / 2

    clf = gn.load(model, preprocess=gn.Preprocess(size=28, mean=0, std=1, channels=1), classes=data.classes)
    finding = gn.audit(clf, data, only="shortcut.mark")["shortcut.mark"]
    assert (finding.status, "of its margin" in finding.summary) == (status, status == "problem")
    assert 0.05 < finding.value < 0.1


@pytest.mark.parametrize(("weight", "status"), [(1.5, "problem"), (0, "ok")])
def test_a_tag_is_found_though_the_training_images_keep_their_answers(weight, status):
    labels, trained = np.arange(160) % 2, np.arange(160) < 144
    images = np.zeros((160, 28, 28, 1), dtype=np.uint8)
    images[:, 10:18, 10:18] = np.where(labels, 200, 150)[:, None, None, None]
    images[trained, 14, 14] = 255  # stands for whatever the model knows them by
    images[labels == 1, 1:5, 22:26] = 255
    data = replace(from_arrays(images, labels), splits=np.where(trained, "train", "test"))

    def model(pixels):
        known, tag = pixels[:, 0, 14, 14] > 0.9, pixels[:, 0, 1:5, 22:26].mean((1, 2))
        score = (pixels[:, 0, 11, 11] - 175 / 255).sign() * (0.5 + 4 * known) + weight * (2 * tag - 1)
        return torch.stack([-score, score], dim=1) / 2

    clf = gn.load(model, preprocess=gn.Preprocess(size=28, mean=0, std=1, channels=1), classes=data.classes)
    finding = gn.audit(clf, data, only="shortcut.mark")["shortcut.mark"]
    assert (finding.status, finding.details["data_has_cue"]) == (status, True)
    assert finding.details["gap"]["value"] < 0.15
    assert ("trained on" in finding.summary) == (status == "problem")
