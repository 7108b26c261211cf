import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.models.nets.lee import lee
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.cues.background import Background
from glassnet.shortcuts.cues.colour import Colour
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.repair.api import _takes_up
from glassnet.shortcuts.repair.retraining import Retraining


@pytest.fixture(scope="module")
def repaired(planted):
    clf, data = planted
    weights = clf.module().state_dict()
    result = gn.repair(clf, data)
    assert all(torch.equal(value, weights[key]) for key, value in clf.module().state_dict().items())
    return result


def test_a_network_that_never_learned_the_object_is_retrained_deeper(repaired, planted):
    assert (repaired.status, repaired.cues) == ("repaired", ("background",))
    assert repaired.method != "last layer refitted"
    assert repaired.before["gap"] > 0.5 and repaired.after["gap"] < 0.1
    assert (repaired.after["split"], repaired.after["n"]) == ("test", 108)
    assert gn.audit(repaired.classifier, planted[1], only="shortcut.background").status == "ok"


def test_the_result_loads_into_the_users_own_architecture(repaired, planted, tmp_path):
    module = lee(channels=3, size=(28, 28), classes=3)
    module.load_state_dict(load_file(repaired.save(tmp_path / "r.safetensors")))
    pixels = planted[0].pixels(planted[1].sources[:5])
    torch.testing.assert_close(
        module(planted[0].preprocess(pixels)), repaired.classifier.logits(pixels), atol=1e-4, rtol=1e-4
    )
    assert (tmp_path / "r.before-after.png").exists()


def test_the_last_layer_is_enough_where_the_features_know_the_object(repaired, planted):
    """Two bodies side by side, one honest and one not, under a head that listens to the cheat alone."""

    class Both(nn.Module):
        def __init__(self):
            super().__init__()
            self.honest, self.cheat, self.head = repaired.classifier.module(), planted[0].module(), nn.Linear(6, 3)
            self.head.load_state_dict({"weight": torch.eye(6)[3:], "bias": torch.zeros(3)})

        def forward(self, x):
            return self.head(torch.cat([self.honest(x), self.cheat(x)], dim=1))

    model = Both()
    result = gn.repair(gn.load(model, preprocess=planted[0].preprocess, classes=planted[0].classes), planted[1])
    assert (result.status, result.method) == ("repaired", "last layer refitted")
    state = result.classifier.module().state_dict()
    assert {key for key, value in model.state_dict().items() if not torch.equal(value, state[key])} == {
        "head.weight",
        "head.bias",
    }


def test_it_never_trains_on_the_images_that_it_reports_on(planted, monkeypatch):
    seen = []

    def nothing(self):
        seen.extend([*self.fitting.images.data.splits, *self.choosing.images.data.splits])
        assert not set(self.fitting.images.data.names) & set(self.choosing.images.data.names)
        return iter(())

    monkeypatch.setattr(Retraining, "candidates", nothing)
    result = gn.repair(*planted)
    assert set(seen) == {"train"}
    assert (result.status, result.classifier) == ("failed", planted[0])
    assert "failed" in result.summary


def test_ctrl_c_ends_a_repair_and_not_just_one_depth(planted, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("glassnet.shortcuts.repair.retraining.jitter", interrupt)
    pool = Pool.draw(planted[1], planted[0], seed=0, size=30)
    with pytest.raises(KeyboardInterrupt):
        list(Retraining([Background(pool, Survey.of(planted[1], seed=0))], pool, pool).candidates())


def test_nothing_to_repair_writes_nothing(run, repaired, planted):
    repaired.save("clean.safetensors")
    data = planted[1]
    np.savez("data.npz", images=data.sources, labels=data.labels, classes=data.classes, masks=data.masks)
    status, out, _ = run("repair", "clean.safetensors", "data.npz", "--json")
    assert (status, json.loads(out)["status"], json.loads(out)["model"]) == (0, "nothing to repair", None)
    assert not Path("repaired.safetensors").exists()


def test_the_input_model_is_never_overwritten(run, repaired, planted):
    path = gn.save(planted[0], "m.safetensors")
    before = path.read_bytes()
    assert run("repair", path, "digits", "--out", path)[0] == 2
    loaded = gn.load(path)
    with pytest.raises(gn.InputError, match="is an input"):
        replace(repaired, classifier=loaded.with_module(loaded.module())).save(path)
    assert path.read_bytes() == before


def test_data_that_lacks_a_class_is_refused(planted):
    clf, data = planted
    with pytest.raises(gn.InputError, match="fewer of '8'"):
        gn.repair(clf, data[data.labels < 2])


def test_a_repair_that_turns_to_an_unused_cue_is_noticed():
    """Class 0 has a bright top half, and an orange cast that only the second model looks at."""
    labels, images = np.arange(80) % 2, np.random.default_rng(0).integers(40, 90, (80, 16, 16, 3))
    images[labels == 0, :8] += 80
    images[labels == 1, 8:] += 80
    images[labels == 0] += np.array([50, 15, -30])
    by_shape, by_colour = (
        gn.load(lambda x, f=f: f(x).mean((1, 2))[:, None] * torch.tensor([30, -30]), preprocess=gn.Preprocess(size=16))
        for f in (lambda x: x[:, 1, :8] - x[:, 1, 8:], lambda x: x[:, 0] - x[:, 2] - 0.15)
    )
    pool = Pool.draw(from_arrays(images, labels, masks=np.tile(np.eye(16, dtype=bool), (80, 1, 1))), by_shape, seed=0)
    cue = Colour(pool, Survey.of(pool.images.data, seed=0))
    assert cue.ties[0].value > 0.9 and _takes_up(by_colour, cue, pool) and not _takes_up(by_shape, cue, pool)
