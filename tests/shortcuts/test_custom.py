"""A cue of the user's own."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import glassnet as gn
from glassnet.data.images.arrays import from_arrays

SOURCE = "def stamp(image):\n    image.paste((255, 0, 0), (0, 0, 4, 4))\n    return image\n"
exec(SOURCE, functions := {})
stamp = functions["stamp"]


@pytest.fixture(scope="module")
def data():
    labels, images = np.arange(120) % 2, np.zeros((120, 16, 16, 3), dtype=np.uint8)
    images[:, 6:12, 6:12] = np.random.default_rng(0).normal(100 + 100 * labels, 8)[:, None, None, None]
    return from_arrays(images, labels)


def model(weight):
    """The middle's shade decides, with a margin of about 2, and a red corner adds `weight` for class 1."""
    head = nn.Linear(768, 2)
    pattern = torch.zeros(3, 16, 16)
    pattern[:, 6:12, 6:12], pattern[0, :4, :4] = 255 / 25 / 108, weight / 16
    head.weight.data, head.bias.data = torch.stack([-pattern, pattern]).flatten(1) / 2, torch.tensor([3.0, -3])
    return gn.load(nn.Sequential(nn.Flatten(), head), size=16, mean=0, std=1, classes=["0", "1"])


@pytest.mark.parametrize(("weight", "status"), [(3, "problem"), (0.2, "ok")])
def test_the_figure_is_the_margin_that_each_class_loses(data, weight, status):
    before = data.sources.copy()
    report = gn.audit(model(weight), data, cues={"stamp": stamp}, only="shortcut.stamp")
    found = report["shortcut.stamp"]
    assert (found.status, found.classes) == (status, ("0",) * (status == "problem"))
    assert found.details["by_class"]["0"]["value"] == pytest.approx(weight / 4, rel=0.05)
    assert found.details["by_class"]["1"]["value"] == pytest.approx(-weight / 4, rel=0.05)
    assert np.array_equal(before, data.sources)
    assert gn.audit(model(weight), data, cues={"stamp": stamp}, only="shortcut.stamp", allow="stamp").decision == "pass"


def test_the_repair_makes_the_model_ignore_it(data):
    clf = model(6)
    result = gn.repair(clf, data, cues={"stamp": stamp}, allow="colour")
    stamped = data.sources.copy()
    stamped[:, :4, :4] = (255, 0, 0)
    assert (result.status, result.cues) == ("repaired", ("stamp",))
    assert gn.evaluate(clf, (stamped, data.labels)).accuracy == 0.5
    assert (
        gn.evaluate(result.classifier, (stamped, data.labels)).accuracy
        == gn.evaluate(result.classifier, data).accuracy
        == 1
    )


@pytest.mark.parametrize(
    ("cues", "cause"),
    [
        ({"stamp": lambda image: None}, "returned NoneType"),
        ({"stamp": lambda image: 1 / 0}, "ZeroDivisionError"),
        ({"stamp": lambda image: image}, "changes no pixel"),
        ([stamp], "Give a dictionary"),
        ({"stamp": 3}, "Give a function"),
        ({"Color": stamp}, "cannot be named"),
        ({"a,b": stamp}, "cannot be named"),
    ],
)
def test_a_bad_cue_is_one_clear_error(data, cues, cause):
    with pytest.raises(gn.InputError, match=cause):
        gn.audit(model(3), data, cues=cues, only="shortcut.s")


def test_from_the_command_line(run, model_file):
    Path("edits.py").write_text("from PIL import ImageOps\ndef flip(image):\n    return ImageOps.flip(image)\n")
    command = "audit", model_file, "digits", "--only", "shortcut.flip", "--fail-on", "shortcut", "--json", "--cue"
    status, out, _ = run(*command, "edits.py:flip")
    assert (status, json.loads(out)["findings"][0]["status"]) == (1, "problem")
    assert "closest is 'flip'" in run(*command, "edits.py:flop")[2] and run(*command, "edits.py")[0] == 2
