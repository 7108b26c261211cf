"""The audit of an awkward model must be the audit of its plain twin. A whole audit is slow, so one model has many
awkward traits at once; test_awkward_models.py tells them apart."""

import copy

import numpy as np
import pytest
import torch
from samples import PLAIN, Small, Then, pixels
from torch import nn

import glassnet as gn
from glassnet.auditing.checks import CHECKS
from glassnet.data.images.arrays import from_arrays

FOREIGN = gn.Preprocess(size=16, order="bgr", scale=255, layout="nhwc")


def fitting(classes, contrast=255):
    """A model that gives each class to some images, and those images labelled as it sees them."""
    model, images = Small(classes).eval(), ((pixels(24) - 0.5) * contrast + 127.5).round() / 255
    with torch.no_grad():
        model.head.weight *= 30
        model.head.bias -= model(images).mean(0)
    masks = np.zeros((24, 16, 16), bool)
    masks[:, 4:12, 4:12] = True
    return model, from_arrays(
        images.numpy(), gn.load(model, preprocess=PLAIN).logits(images).argmax(1).numpy(), masks=masks
    )


def assert_same(ours, theirs):
    assert {f.check: f.status for f in ours.findings} == {f.check: f.status for f in theirs.findings}
    for finding in theirs.findings:
        assert ours[finding.check].value == pytest.approx(finding.value, abs=0.01), finding.check


@pytest.mark.parametrize(
    ("units", "after", "plain"),
    [(3, nn.Softmax(1), nn.Identity()), (1, lambda z: z[:, 0].sigmoid(), lambda z: torch.cat([-z, z], 1) / 2)],
)
def test_every_check(units, after, plain):
    model, data = fitting(units)
    inner = copy.deepcopy(model)
    inner.relu1 = inner.relu2 = nn.ReLU(inplace=True)
    inner.register_forward_pre_hook(lambda _, given: given[0].permute(0, 3, 1, 2).flip(1) / 255)
    awkward = nn.DataParallel(Then(inner, lambda z: {"logits": after(z)})).double().train().requires_grad_(False)
    state = copy.deepcopy(awkward.state_dict())
    with torch.inference_mode():
        report = gn.audit(gn.load(awkward, preprocess=FOREIGN), data)
    assert {finding.check for finding in report.findings} == {name for name in CHECKS if not name.startswith("shift.")}
    assert_same(report, gn.audit(gn.load(Then(model, plain), preprocess=PLAIN), data))
    assert inner.training and all(torch.equal(state[key], value) for key, value in awkward.state_dict().items())


@pytest.mark.parametrize(
    "change",
    [lambda m: Then(m, lambda z: z * 1000), lambda m: nn.Sequential(Then(nn.Identity(), torch.Tensor.detach), m)],
)
def test_scaled_logits_and_a_blocked_gradient_do_not_pass_for_robustness(change):
    model, data = fitting(3, contrast=8)
    ours, plain = (gn.audit(gn.load(m, preprocess=PLAIN), data, only="adversarial") for m in (change(model), model))
    assert plain["adversarial"].status == "problem"
    assert ours["adversarial"].status != "ok"


def test_the_report_says_that_a_model_is_random_and_the_seed_fixes_it():
    model, data = fitting(3)
    noisy = Then(model, lambda z: z + torch.randn_like(z))
    first, second = (gn.audit(gn.load(noisy, preprocess=PLAIN), data, only="accuracy,calibration") for _ in range(2))
    assert any("different answers" in note for note in first.notes)
    assert [f.value for f in first.findings] == [f.value for f in second.findings]
