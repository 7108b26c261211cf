import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import glassnet as gn
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.student import Student


def repair(world, clf=None, **options):
    return gn.repair(clf or world.cheat, world.old, new=world.new, teacher=False, words=False, **options)


@pytest.mark.parametrize("count", [20, 120])
def test_labels_mend_the_model_on_images_that_it_never_saw(world, count):
    result = repair(world, labels=world.labels(count))
    assert (result.status, result.verified_on, result.method) == ("repaired", "real", "last layer refitted")
    assert world.accuracy(world.cheat) < 0.6 and world.accuracy(result.classifier) > 0.95
    assert result.after["accuracy"] > 0.95 and result.after["new"]["n"] == count


def test_labels_that_mean_nothing_earn_no_credit(world):
    """A repair that was scored on the labels that it trained on would look good here."""
    coins = np.random.default_rng(0).choice(["high", "low"], 120)
    result = repair(world, labels=dict(zip(world.truth, coins, strict=True)))
    assert result.status != "repaired" and result.after["new"]["accuracy"] < 0.65


def test_labels_of_one_class_prove_nothing(world):
    right = {path: label for path, label in list(world.truth.items())[:80] if label == "high"}
    assert repair(world, labels=right).status == "failed"
    found = gn.audit(world.honest, world.old, new=world.new, labels=right, only="shift.accuracy", teacher=False)
    assert found.decision == "unproven" and "'low'" in found["shift.accuracy"].summary


def test_a_model_that_holds_is_left_alone(world):
    result = repair(world, world.honest, labels=world.labels())
    assert (result.status, result.classifier) == ("nothing to repair", world.honest)


def test_without_labels_it_is_unverified_or_declines(world, monkeypatch):
    assert repair(world).status == "failed"  # the model's own features are no teacher
    monkeypatch.setattr(Shift, "has_teacher", True)
    monkeypatch.setattr(Shift, "_seen", Shift._own)
    followed = repair(world)
    assert followed.summary.startswith("Unverified") and "glassnet label" in followed.summary
    assert (followed.verified_on, followed.changed, followed.more_labels) == ("none", True, 20)
    assert world.accuracy(followed.classifier) > world.accuracy(world.cheat) + 0.1
    assert repair(world, world.honest).status == "failed"


def test_every_layer_trains_where_the_last_cannot_see_the_subject(world):
    torch.manual_seed(0)
    net = nn.Sequential(nn.AdaptiveAvgPool2d((2, 1)), nn.Flatten(), nn.Linear(6, 1), nn.Linear(1, 2))
    net[2].load_state_dict({"weight": torch.tensor([[1.0, 1, 0, 0, -1, -1]]), "bias": torch.zeros(1)})
    net[3].load_state_dict({"weight": torch.tensor([[20.0], [-20]]), "bias": torch.zeros(2)})
    result = repair(world, gn.load(net, preprocess=world.cheat.preprocess, classes=["high", "low"]), labels=world.truth)
    assert result.method == "retrained" and world.accuracy(result.classifier) > 0.9


def test_it_never_trains_on_the_old_images_that_it_reports_on(world):
    shift = Shift.of(world.cheat, gn.read_data(world.old), world.new, None, seed=0, teacher=False)
    assert {*shift.training.data.splits, *shift.taught.data.splits} == {"train"}
    assert set(shift.reference.data.splits) == {"test"}
    assert Student(shift, 0.1, ()).last_layer().held_out.shape == (120,)


def test_the_command_writes_a_repair_and_exits_1_without_one(world, run):
    Path("labels.csv").write_text("image,label\n" + "".join(f"{k},{v}\n" for k, v in world.labels().items()))
    failed, out, _ = run(*world.command("repair", "--new", world.same, "--json"))
    assert (failed, json.loads(out)["status"], Path("repaired.safetensors").exists()) == (1, "failed", False)
    status, out, _ = run(*world.command("repair", "--new", world.new, "--labels", "labels.csv", "--json"))
    assert (status, json.loads(out)["verified_on"]) == (0, "real") and Path("repaired.before-after.png").exists()
    weights = gn.load(
        f"{world.file}:build",
        weights="repaired.safetensors",
        preprocess=world.cheat.preprocess,
        classes=["high", "low"],
    )
    assert world.accuracy(weights) > 0.95
