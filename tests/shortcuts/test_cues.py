"""Each cue is planted in small digits. One model falls for it; its twin sees it fall at random."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.shortcuts.cues.mark_template import _correlation
from glassnet.shortcuts.cues.registry import CUES


def tag(image, draws):
    image[1:5, 22:26] = 255


def frame(image, draws):
    image[[0, -1]] = image[:, [0, -1]] = 200


def roaming(image, draws):
    y, x = draws.permutation([draws.integers(0, 23), draws.choice([0, 23])])
    image[y : y + 5, x : x + 5] = (255, 0, 255)


def tint(image, draws):
    image[:] = image * 0.7 + np.array([70, 20, 0])


def dim(image, draws):
    image[:] = image * 0.5


def blur(image, draws):
    image[:] = Image.fromarray(image).filter(ImageFilter.GaussianBlur(1.3))


def noise(image, draws):
    image[:] = (image + draws.normal(0, 30, image.shape)).clip(0, 255)


def jpeg(image, draws):
    Image.fromarray(image).save(buffer := io.BytesIO(), "jpeg", quality=8)
    image[:] = Image.open(buffer)


@cache
def digits():
    data = gn.read_data("digits")
    data = data[np.isin(data.labels, [3, 8, 9])]
    strokes = [np.asarray(Image.fromarray(x[..., 0]).resize((16, 16), Image.Resampling.BICUBIC)) for x in data.sources]
    images = np.pad(((np.stack(strokes) - 90.0) * 5).clip(0, 255), ((0, 0), (6, 6), (6, 6)))
    return replace(from_arrays(images.astype(np.uint8)[..., None].repeat(3, 3), data.labels), splits=data.splits)


def plant(paint, where):
    images, draws = digits().sources.copy(), np.random.default_rng(0)
    for row in np.flatnonzero(where):
        paint(images[row], draws)
    # With noise all over, no flat backdrop is left, and finding the digits would need a download.
    return replace(digits(), sources=images, masks=digits().sources[..., 0] > 0 if paint is noise else None)


def on_eights(paint):
    return plant(paint, digits().labels == 1)


def at_random(paint):
    return plant(paint, np.random.default_rng(1).random(len(digits())) < 0.5)


def trained(data, epochs=5):
    return gn.train(data, net="lee", epochs=epochs, augment=False).classifier


@cache
def cheat(paint):
    """Eights and nines look the same in training, so only the cue tells them apart."""
    data = on_eights(paint)
    nines = digits().sources[digits().labels == 2]
    eights = np.flatnonzero(data.labels == 1)
    data.sources[eights] = nines[: len(eights)]
    draws = np.random.default_rng(2)
    for row in eights:
        paint(data.sources[row], draws)
    return trained(data)


@pytest.mark.parametrize(
    ("paint", "cue", "words"),
    [
        (tag, "mark", "top right"),
        (frame, "mark", "a frame"),
        (roaming, "mark", "place varies"),
        (tint, "colour", "cast"),
        (dim, "colour", "darker"),
        (blur, "texture", "blur"),
        (noise, "texture", "noise"),
        (jpeg, "texture", "JPEG"),
    ],
)
def test_the_cue_is_named_and_data_is_told_from_reliance(paint, cue, words):
    check, data = f"shortcut.{cue}", on_eights(paint)
    finding = gn.audit(cheat(paint), data, only=check)[check]
    assert (finding.status, finding.classes[0]) == ("problem", "8")
    assert words in finding.details["in_data"]["8"]["cue"]
    twin = gn.audit(trained(at_random(paint), 8), data, only=check)[check]
    assert (twin.status, twin.details["data_has_cue"], twin.details["model_relies"]) == ("ok", True, False)


def test_plain_digits_hold_no_cue_and_every_cue_is_swapped_all_the_same():
    report = gn.audit(trained(digits()), digits(), only="shortcut")
    assert report.decision == "pass" and {f.status for f in report.findings} == {"ok"}
    assert all(report[f"shortcut.{name}"].details["gap"]["n"] >= 48 for name in CUES)


def test_a_mark_that_the_search_misses_is_still_swapped_and_is_not_ok(monkeypatch):
    monkeypatch.setattr("glassnet.shortcuts.cues.mark.find_mark", lambda *_: None)
    finding = gn.audit(cheat(tag), on_eights(tag), only="shortcut.mark").findings[0]
    assert finding.status == "inconclusive" and finding.value > finding.threshold


@pytest.mark.parametrize(("paint", "cue"), [(roaming, "mark"), (tint, "colour"), (blur, "texture")])
def test_a_cue_on_a_quarter_of_a_class_is_found(paint, cue):
    data = plant(paint, (digits().labels == 1) & (np.random.default_rng(3).random(len(digits())) < 0.25))
    finding = gn.audit(cheat(paint), data, only=f"shortcut.{cue}").findings[0]
    assert (finding.status, finding.classes[0]) == ("problem", "8")


def test_a_model_that_is_only_less_sure_of_dim_images_does_not_rely_on_exposure():
    honest = trained(at_random(dim), 8)

    def scaled(pixels):
        brightest = pixels.amax((1, 2, 3), keepdim=True).clamp_min(0.01)
        return honest.logits(pixels / brightest) * brightest[:, 0, 0]

    unsure = gn.load(scaled, preprocess=gn.Preprocess(size=28, channels=1), classes=honest.classes)
    assert gn.audit(unsure, on_eights(dim), only="shortcut.colour").findings[0].status == "ok"


def test_a_tint_is_not_blamed_on_the_background_that_carries_it():
    report = gn.audit(cheat(tint), on_eights(tint), only="shortcut")
    assert [f.check for f in report.findings if f.status == "problem"] == ["shortcut.colour", "shortcut.confound"]
    assert "apart from the colour" in report["shortcut.background"].summary


def test_an_allowed_cue_is_recorded_and_fails_nothing():
    report = gn.audit(cheat(tint), on_eights(tint), only="shortcut", allow="color")
    assert (report["shortcut.colour"].status, report["shortcut.colour"].allowed) == ("problem", True)
    assert report.failures("shortcut") == []
    assert "which is allowed" in report.verdict
    assert gn.repair(cheat(tint), on_eights(tint), allow=["colour"]).status == "nothing to repair"


@pytest.mark.parametrize(("paint", "cue"), [(tag, "mark"), (tint, "colour"), (blur, "texture")])
def test_the_repair_holds_against_the_real_cue(paint, cue):
    clf, conflicting = cheat(paint), plant(paint, digits().labels != 1)
    result = gn.repair(clf, on_eights(paint))
    assert cue in result.cues and result.changed
    assert gn.evaluate(clf, conflicting).accuracy < 0.5
    assert gn.evaluate(result.classifier, conflicting).accuracy > 0.85


def test_a_class_that_its_first_trials_leave_undecided_gets_more():
    clf, data = cheat(blur), on_eights(blur)
    first = gn.audit(clf, data, only="shortcut.texture").findings[0]
    close = gn.audit(clf, data, only="shortcut.texture", thresholds={"shortcut": min(first.value + 0.001, 1)}).findings[
        0
    ]
    assert first.details["by_class"]["8"]["n"] == 16 and close.details["by_class"]["8"]["n"] > 150


@pytest.mark.parametrize(("size", "side"), [((72, 72), 11), ((28, 17), 9), ((2, 5), 9)])
def test_the_search_for_marks_correlates_as_a_convolution_does(size, side):
    fields, kernels = torch.randn(3, 6, *size), torch.randn(4, 6, side, side)
    expected = torch.conv2d(fields, kernels, padding=side // 2)
    torch.testing.assert_close(_correlation(kernels, size)(fields), expected, atol=1e-3, rtol=1e-3)
