"""How much work an audit does, counted in passes and decodings."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import glassnet as gn
from glassnet.attacks import api as attacks
from glassnet.core.lazy import once_a_row
from glassnet.data.images import photos, store
from glassnet.data.images.arrays import from_arrays
from glassnet.shortcuts import diagnosis

LABELS = np.arange(200) % 2


def greys(dark, bright):
    return from_arrays(
        np.where(LABELS, bright, dark).astype(np.uint8)[:, None, None] + np.zeros((72, 72), np.uint8), LABELS
    )


@pytest.fixture
def exposure_meter():
    """A model that says 1 above mid grey, and the number of images that it has been shown."""
    head, shown = nn.Linear(1, 2), []
    head.weight.data, head.bias.data = torch.tensor([[-50.0], [50]]), torch.tensor([25.0, -25])
    head.register_forward_hook(lambda _module, _inputs, output: shown.append(len(output)))
    return gn.load(
        nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head),
        preprocess=gn.Preprocess(size=72),
        trust_preprocess=True,
    ), shown


@pytest.mark.parametrize(("bright", "stops"), [(135, 0.5), (160, 1), (210, 2), (255, 3)])
def test_the_search_finds_the_level_that_trying_all_would(exposure_meter, bright, stops):
    """Half of the bright images are darkened, by 27% a stop."""
    finding = gn.audit(exposure_meter[0], greys(0, bright), only="corruption.brightness", thorough=True).findings[0]
    assert (finding.details["breaks_at"], finding.n) == (stops, 200)
    levels = zip(finding.details["strengths"], finding.details["accuracy"], strict=True)
    assert all(accuracy == (1 if level < stops else pytest.approx(0.75, abs=0.08)) for level, accuracy in levels)


@pytest.mark.parametrize(("sizes", "brittle", "status"), [([200] + [4] * 39, 0, "problem"), ([580, 12], 1, "ok")])
def test_an_early_look_at_unbalanced_classes_measures_what_the_whole_does(sizes, brittle, status):
    """An image's grey level is its class. Noise turns the answers of one class."""
    labels = np.repeat(np.arange(len(sizes)), sizes)

    def model(pixels):
        said = ((pixels.mean((1, 2, 3)) * 255 - 60) / 3).round().clamp(0, len(sizes) - 1).long()
        return torch.eye(len(sizes))[(said + ((said == brittle) & (pixels.std((1, 2, 3)) > 0.01))) % len(sizes)] * 9 - 1

    clf = gn.load(model, preprocess=gn.Preprocess(size=32), trust_preprocess=True)
    data = from_arrays((60 + 3 * labels).astype(np.uint8)[:, None, None] + np.zeros((32, 32), np.uint8), labels)
    early, whole = (gn.audit(clf, data, only="corruption.noise", thorough=t).findings[0] for t in (False, True))
    assert early.status == whole.status == status and early.n < whole.n
    assert early.value == pytest.approx(whole.value, abs=0.05)


def test_a_harmless_corruption_costs_a_fifth_of_its_five_levels(exposure_meter):
    clf, shown = exposure_meter
    shown.clear()
    finding = gn.audit(clf, greys(60, 200), only="corruption.noise").findings[0]
    assert (finding.status, finding.n) == ("ok", 40)
    assert sum(shown) - len(LABELS) <= 5 * 64 // 5 + 20  # and the probes


@pytest.mark.parametrize(("bright", "status"), [(200, "ok"), (128, "problem")])
def test_a_thorough_attack_stops_pressing_once_a_group_has_stood(exposure_meter, monkeypatch, bright, status):
    pressed = []
    monkeypatch.setitem(attacks.ATTACKS, "apgd", attacks.Method(lambda search: pressed.append(len(search.standing))))
    monkeypatch.setitem(attacks.ATTACKS, "square", attacks.Method(lambda *_: None, gradients=False))
    finding = gn.audit(exposure_meter[0], greys(60, bright), only="adversarial", thorough=True).findings[0]
    assert (finding.status, finding.n, finding.value, pressed) == (status, 200, 0.5 * (bright == 128), [16])


def test_the_first_finding_is_told_before_the_model_has_scored_anything(exposure_meter, capsys, monkeypatch):
    clf, told = exposure_meter[0], []
    score = clf.score
    monkeypatch.setattr(clf, "score", lambda images: told.append(capsys.readouterr().err) or score(images))
    gn.audit(clf, greys(60, 200), only="corruption.noise,accuracy,data.duplicates")
    assert "data.duplicates: 198 of the 200" in told[0] and "accuracy: The model gets 100%" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_a_folder_too_large_to_keep_is_decoded_once(digits_model, run, tmp_path, monkeypatch, command):
    digits, decoded, decode = gn.read_data("digits"), [], photos.decode
    for row in range(40):
        (folder := tmp_path / "photos" / str(digits.labels[row])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(digits.sources[row].squeeze()).save(folder / f"{row}.png")
    (folder / "torn.png").write_bytes(b"no picture")
    digits_model.save(tmp_path / "m.safetensors")
    monkeypatch.setattr(store, "MEMORY_BUDGET", 0)
    monkeypatch.setattr(photos, "decode", lambda path: decoded.append(path) or decode(path))
    status, _, err = run(command, tmp_path / "m.safetensors", tmp_path / "photos")
    assert (status, len(decoded), len(set(decoded))) == (0, 41, 41) and "torn.png" in err


def test_each_row_is_computed_once_and_only_when_asked_for():
    asked = []
    squares = once_a_row(lambda rows: asked.append(rows.tolist()) or rows**2)
    assert [squares(np.array(rows)).tolist() for rows in ([3, 1, 3], [1, 4], [4])] == [[9, 1, 9], [1, 16], [16]]
    assert asked == [[3, 1], [4]]


def test_the_data_alone_is_decoded_once_for_the_copies_and_the_confound(tmp_path, monkeypatch):
    draws, decoded, decode = np.random.default_rng(0), [], photos.decode
    for row in range(60):
        (folder := tmp_path / str(row % 2)).mkdir(exist_ok=True)
        Image.fromarray(draws.integers(0, 256, (6, 6, 3), np.uint8)).resize((48, 48)).save(folder / f"{row}.png")
    Image.open(folder / "59.png").resize((40, 40)).save(folder / "copy.jpg", quality=95)
    monkeypatch.setattr(photos, "decode", lambda path: decoded.append(path) or decode(path))
    report = gn.audit(None, tmp_path, words=False)
    assert [[each["image"] for each in found] for found in report["data.duplicates"].details["sets"]] == [
        ["1/59.png", "1/copy.jpg"]
    ]
    assert len(set(decoded)) == 61 and len(decoded) < 61 + 20  # some are pictured


@pytest.mark.parametrize("rare", [100, 20])
def test_a_constant_model_is_not_said_to_hold_under_a_corruption(exposure_meter, rare):
    data = from_arrays(np.full((200, 72, 72), 60, np.uint8), (np.arange(200) < rare).astype(int))
    finding = gn.audit(exposure_meter[0], data, only="corruption.noise").findings[0]
    assert (finding.status, finding.value) == ("inconclusive", 0) and "near chance" in finding.summary


@pytest.mark.parametrize("thorough", [False, True])
def test_a_thorough_repair_stops_no_swap_test_early(exposure_meter, monkeypatch, thorough):
    wholes, measure = set(), diagnosis.measure_reliance
    monkeypatch.setattr(diagnosis, "measure_reliance", lambda *a, whole: wholes.add(whole) or measure(*a, whole=whole))
    gn.repair(exposure_meter[0], greys(60, 200), allow="colour,background,confound", words=False, thorough=thorough)
    assert wholes == {thorough}
