from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import binary_dilation

import glassnet as gn
from glassnet.lessons.textured_digits import textured_digits
from glassnet.shortcuts.cues.inpainting import mirror_fill, patch_fill, smooth_fill
from glassnet.shortcuts.swap import pair


def background(clf, data):
    return gn.audit(clf, data, only="shortcut.background")["shortcut.background"]


@pytest.fixture(scope="module")
def clean_twin(planted):
    """The same digits and the same recipe, but each on a random ground."""
    _, data = planted
    holes = np.stack([binary_dilation(mask, iterations=2) for mask in data.masks])
    grounds = mirror_fill(torch.tensor(data.sources).movedim(3, 1).float(), holes).movedim(1, 3).byte().numpy()
    mixed = np.where(data.masks[..., None], data.sources, np.random.default_rng(0).permutation(grounds))
    return gn.train(replace(data, sources=mixed), net="lee", epochs=12).classifier


def test_a_planted_background_is_found(planted):
    finding = background(*planted)
    assert (finding.status, set(finding.classes)) == ("problem", {"3", "5", "8"})
    assert finding.details["gap"]["value"] > 0.5


def test_the_clean_twin_is_not_accused_on_the_same_data(planted, clean_twin):
    assert background(clean_twin, planted[1]).status == "ok"


def test_masks_that_miss_half_of_the_object_accuse_nobody(planted, clean_twin):
    data = planted[1]
    assert background(clean_twin, replace(data, masks=data.masks & (np.arange(48) < 22))).status != "problem"


def test_masks_that_fail_their_control_give_way_to_a_swap_without_them(planted, clean_twin):
    scraps = replace(planted[1], masks=planted[1].masks & (np.arange(48) < 18))
    assert background(clean_twin, scraps).details["masks"] == "middle"
    grey = replace(planted[1], sources=planted[1].sources[..., 1:2], masks=np.zeros_like(planted[1].masks))
    by_rim = gn.load(
        lambda x: -((x[:, :, :3].mean((1, 2, 3))[:, None] - rims(grey)) ** 2),
        size=48,
        mean=0,
        std=1,
        channels=1,
        classes=grey.classes,
    )
    finding = background(by_rim, grey)
    assert (finding.status, finding.details["masks"]) == ("problem", "middle")


def rims(data):
    return torch.tensor([data.sources[data.labels == c, :3].mean() / 255 for c in range(3)]).float()


def test_a_background_that_the_data_does_not_tie_to_the_class_is_not_accused(planted):
    finding = background(planted[0], textured_digits(0, mixed=True))
    assert (finding.status, finding.details["data_has_cue"]) == ("ok", False)
    assert finding.interval[1] < finding.threshold


def test_a_background_on_a_part_of_a_class_is_accused_if_it_overturns_answers(planted):
    (clf, tied), mixed = planted, textured_digits(0, mixed=True)
    some = np.random.default_rng(0).random(len(tied)) < 0.3
    finding = background(
        clf,
        replace(
            mixed,
            sources=np.where(some[:, None, None, None], tied.sources, mixed.sources),
            masks=np.where(some[:, None, None], tied.masks, mixed.masks),
        ),
    )
    assert (finding.status, finding.details["data_has_cue"]) == ("problem", True) and finding.value > 0.5


def test_a_black_backdrop_is_a_background_and_no_mark():
    data = textured_digits(0, mixed=True)
    black = (data.labels == 0)[:, None, None, None] & ~data.masks[..., None]
    data = replace(data, sources=np.where(black, 0, data.sources).astype(np.uint8))
    report = gn.audit(gn.train(data, net="lee", epochs=3).classifier, data, only="shortcut.mark,shortcut.background")
    assert (report["shortcut.background"].status, report["shortcut.background"].classes[0]) == ("problem", "3")
    assert report["shortcut.mark"].status != "problem" and not report["shortcut.mark"].details["data_has_cue"]


def test_a_control_that_wrecks_the_model_gives_no_verdict(planted):
    clf, data = planted
    remembered = clf.pixels(data.sources).flatten(1)

    def memoriser(pixels):
        distances, nearest = torch.cdist(pixels.flatten(1), remembered, p=1).min(1)
        return torch.eye(3)[data.labels[nearest]] * 5 * (distances < 1)[:, None] - 1

    finding = background(gn.load(memoriser, size=28, mean=0, std=1, classes=clf.classes), data)
    assert finding.status == "inconclusive"
    assert "harmless edit" in finding.summary


def test_donors_come_from_the_right_classes():
    labels = np.array([0] * 9 + [1] * 3 + [2, 3])
    usable = np.arange(14) != 13
    giving = usable & (np.arange(14) % 3 == 0)
    rows, same, other = pair(labels, np.flatnonzero(usable), giving, 2, np.random.default_rng(0))
    assert sorted(rows) == sorted(2 * list(range(12))) and usable[same].all() and giving[other].all()
    assert (labels[same] == labels[rows]).all() and (labels[other] != labels[rows]).all() and (same != rows).all()


@pytest.mark.parametrize("fill", [mirror_fill, patch_fill, smooth_fill])
def test_a_fill_keeps_nothing_of_the_hole_and_all_the_rest(fill):
    images, holes = torch.rand(3, 3, 21, 30) * 0.1 + 0.2, np.zeros((3, 21, 30), bool)
    holes[0, 2:, 8:29] = holes[1, :9, :7] = True
    inside = torch.from_numpy(holes)[:, None]
    filled = fill(images.masked_fill(inside, 1), holes)
    torch.testing.assert_close(filled.masked_fill(inside, 0), images.masked_fill(inside, 0))
    torch.testing.assert_close(filled[1:2], fill(images[1:2], holes[1:2]))
    assert 0.2 <= filled.min() <= filled.max() <= 0.3
