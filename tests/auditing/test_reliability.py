import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from samples import Then, pixels
from scipy.special import softmax
from skimage import data as photos
from torch import nn

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.data.images.corruptions import CORRUPTIONS

DIGITS = gn.read_data("digits")


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_grows_with_its_level_and_means_the_same_at_any_size(name):
    def damage(side):
        image = (
            torch.from_numpy(np.array(Image.fromarray(photos.chelsea()).resize((side, side)))).permute(2, 0, 1) / 255
        )
        kind = CORRUPTIONS[name]
        edits = [kind.apply(image[None], level, [np.random.default_rng(0)]) for level in kind.levels]
        return [float((edit - image).abs().mean()) for edit in edits]

    small, large = damage(96), damage(192)
    assert small[0] > 0 and small == sorted(small)
    assert small[-1] == pytest.approx(large[-1], rel=0.35)


def test_a_model_that_reads_exposure_breaks_there_and_not_under_a_shift():
    head = nn.Linear(1, 2)
    head.weight.data, head.bias.data = torch.tensor([[-50.0], [50]]), torch.tensor([25.0, -25])
    clf = gn.load(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head), size=8, mean=0, std=1)
    labels = np.arange(80) % 2
    data = from_arrays(np.where(labels, 150, 105).astype(np.uint8)[:, None, None] + np.zeros((8, 8), np.uint8), labels)
    report = gn.audit(clf, data, only="corruption.brightness,corruption.shift")
    assert (report["corruption.brightness"].status, report["corruption.brightness"].details["breaks_at"]) == (
        "problem",
        1,
    )
    assert (report["corruption.shift"].status, report["corruption.shift"].details["breaks_at"]) == ("ok", None)


@pytest.mark.parametrize(("scale", "status"), [(1, "ok"), (4, "problem"), (0.25, "problem"), (1000, "problem")])
def test_the_temperature_undoes_a_known_scaling(scale, status):
    model, images = nn.Sequential(nn.Flatten(), nn.Linear(48, 4)), pixels(3000, size=(4, 4))
    model[1].weight.data *= 12
    model[1].bias.data -= model(images).mean(0).detach()
    true = softmax(model(images).detach().double().numpy(), axis=1)
    labels = (np.random.default_rng(0).random((3000, 1)) > true.cumsum(1)).sum(1)
    clf = gn.load(Then(model, lambda z: z * scale), preprocess=gn.Preprocess(size=4))
    finding = gn.audit(clf, (images, labels), only="calibration", accuracy=0.8).findings[0]
    assert (finding.status, finding.details["temperature"]) == (status, pytest.approx(scale, rel=0.08))
    assert finding.details["error_at_temperature"] < 0.04
    if scale < 1000:  # at 1,000 every probability is 1, and no threshold can tell them apart
        cut = finding.details["thresholds"][0]
        assert cut["accuracy"] == pytest.approx(0.8, abs=0.04) and 0.2 < cut["coverage"] < 0.9


def test_many_logits_are_judged_in_blocks_with_the_same_result(digits_model, monkeypatch):
    clf, data = digits_model.classifier, replace(DIGITS, splits=np.full(len(DIGITS), "test"))
    whole = gn.audit(clf, data, only="calibration,data.labels")
    for module in ("scorecard", "model.calibration"):
        monkeypatch.setattr(f"glassnet.auditing.{module}.BLOCK", 10_000)
    parts = gn.audit(clf, data, only="calibration,data.labels")
    assert parts["data.labels"].details == whole["data.labels"].details
    assert parts["calibration"].value == whole["calibration"].value
    temperatures = [report["calibration"].details["temperature"] for report in (whole, parts)]
    assert temperatures[0] != temperatures[1] == pytest.approx(temperatures[0], rel=0.2)


def test_resized_copies_are_found_between_splits_and_nothing_else_is():
    draws = np.random.default_rng(0)
    images = [np.asarray(Image.fromarray(x).resize((48, 48))) for x in draws.integers(0, 256, (200, 6, 6, 3), np.uint8)]
    for row in range(5):
        Image.fromarray(images[row]).resize((31, 31)).save(buffer := io.BytesIO(), "jpeg", quality=60)
        images[100 + row] = np.asarray(Image.open(buffer))
    images[199] = images[198]
    data = from_arrays(np.zeros((200, 4, 4, 3), np.uint8), np.arange(200) % 2)
    data = replace(data, sources=np.fromiter(images, dtype=object), names=np.arange(200).astype(str))
    data = replace(data, splits=np.repeat(["train", "test"], 100))
    clf = gn.load(nn.Sequential(nn.Flatten(), nn.Linear(48, 2)), preprocess=gn.Preprocess(size=4))
    finding = gn.audit(clf, data, only="data.duplicates").findings[0]
    sets = {frozenset(int(entry["image"]) for entry in found) for found in finding.details["sets"]}
    assert sets == {frozenset((row, 100 + row)) for row in range(5)} | {frozenset((198, 199))}
    assert (finding.status, finding.value, finding.details["accuracy_without"]["n"]) == ("problem", 0.05, 94)
    assert gn.audit(clf, data[np.arange(5, 199)], only="data.duplicates").findings[0].status == "ok"


def test_flipped_labels_are_flagged_and_compare_fails_the_build(digits_model, run):
    clf, flipped = digits_model.classifier, np.arange(len(DIGITS)) % 10 == 0
    noisy = replace(DIGITS, labels=np.where(flipped, (DIGITS.labels + 3) % 10, DIGITS.labels))
    before, after = (gn.audit(clf, data, only="data.labels,accuracy") for data in (DIGITS, noisy))
    assert (before["data.labels"].status, after["data.labels"].status) == ("ok", "problem")
    flagged = [entry["image"] for entry in after["data.labels"].details["flagged"]]
    assert len(flagged) > 20 and np.isin(flagged, DIGITS.names[flipped]).mean() > 0.8
    before.save("a"), after.save("b"), replace(before, findings=before.findings[:1]).save("c")
    status, out, _ = run("compare", "a.json", "b.json", "--fail-on", "accuracy", "--json")
    assert (status, [change["change"] for change in json.loads(out)["changes"]]) == (1, ["worse", "worse"])
    status, out, _ = run("compare", "b.json", "a.json", "--fail-on", "all")
    assert (status, out.count("better")) == (0, 2)
    assert run("compare", "a.json", "a.json", "--fail-on", "all")[0] == run("compare", "a.json", "b.json")[0] == 0
    assert "dropped" in run("compare", "a.json", "c.json", "--fail-on", "all")[2]


def test_hardened_training_holds_where_plain_training_falls(digits_model):
    options, test = {"net": "lee", "size": 12, "epochs": 6}, DIGITS.scored()
    models = digits_model.classifier, gn.train(DIGITS, adversarial=0.15, **options).classifier
    plain, hard = (gn.attack(m, test.sources, test.labels, method="pgd", epsilon=0.15).robust_accuracy for m in models)
    assert hard > plain + 0.08
    models = digits_model.classifier, gn.train(DIGITS, augment=True, **options).classifier
    plain, hard = (gn.audit(m, DIGITS, only="corruption.fog").findings[0].details["accuracy"][3] for m in models)
    assert hard > plain
