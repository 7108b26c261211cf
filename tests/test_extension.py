"""A cue, a check, a reader and a method are each some code of their own and one row of a table."""

import runpy

import numpy as np
import pytest
import torch

import glassnet as gn
from glassnet.attribution.methods import METHODS, Method
from glassnet.auditing import checks
from glassnet.auditing.checks import CHECKS
from glassnet.auditing.runner import Check
from glassnet.data.images.arrays import from_arrays
from glassnet.data.readers import READERS
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.cues.registry import CUES, Kind


class Frame(Cue):
    noun, advice, view = "rim", "Crop the rim off", "border"

    def move(self, pool, pixels, rows, donors):
        moved = pool.pixels(donors).clone()
        moved[..., 2:-2, 2:-2] = pixels[..., 2:-2, 2:-2]
        return moved

    def describe(self, label):
        return "have a rim of their own"


@pytest.fixture
def rimmed():
    labels, images = np.arange(80) % 2, np.random.default_rng(0).integers(0, 99, (80, 16, 16, 1), dtype=np.uint8)
    images[labels == 1, 0] = 255
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(256, 1))
    net[1].load_state_dict({"weight": (torch.arange(256) < 16)[None].float(), "bias": torch.tensor([-9.0])})
    return gn.load(net, size=16, mean=0, std=1, channels=1), images, labels


def test_a_cue(rimmed, monkeypatch):
    monkeypatch.setitem(CUES, "rim", Kind(Frame, "The model relies on the rim."))
    monkeypatch.setattr("glassnet.auditing.api.CHECKS", runpy.run_path(checks.__file__)["CHECKS"])  # as on import
    report = gn.audit(rimmed[0], rimmed[1:], only="shortcut.rim")
    assert (report.decision, report.verdict) == ("fail", "The model relies on the rim.")


def test_a_check(rimmed, monkeypatch):
    def size(evidence, threshold):
        return gn.Finding(
            status="problem" if len(evidence.data) < threshold else "ok", n=len(evidence.data), summary=""
        )

    monkeypatch.setitem(CHECKS, "data.size", Check("reliability", "Size", size, 100, "Too few images.", given=()))
    assert gn.audit(None, rimmed[1:], only="data.size").verdict == "Too few images."


def test_a_reader(rimmed, monkeypatch, tmp_path):
    monkeypatch.setitem(READERS, ".npy", lambda path, _: from_arrays(np.load(path), rimmed[2]))
    np.save(tmp_path / "toy.npy", rimmed[1])
    assert gn.evaluate(rimmed[0], tmp_path / "toy.npy").accuracy == 1


def test_a_method(rimmed, monkeypatch):
    monkeypatch.setitem(METHODS, "shade", Method(lambda clf, pixels, targets: pixels.mean(1)))
    assert gn.explain(rimmed[0], rimmed[1][1], method="shade").maps[0, 0].tolist() == [1] * 16
