"""What the findings add up to, and verdicts that must not depend on accidents."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import glassnet as gn
from glassnet.auditing import CHECKS
from glassnet.auditing.runner import verdict
from glassnet.data.images.arrays import from_arrays

Y, X = np.mgrid[:28, :28]


def finding(check, status, **more):
    return gn.Finding(check=check, title=check, status=status, summary="", **more)


@pytest.mark.parametrize(
    ("findings", "decision"),
    [
        ([finding("accuracy", "problem"), finding("shortcut.mark", "inconclusive")], "fail"),
        ([finding("shortcut.mark", "inconclusive"), finding("accuracy", "ok")], "unproven"),
        ([finding("slices", "inconclusive"), finding("shortcut.mark", "ok")], "pass"),
        ([finding("shortcut.mark", "inconclusive", allowed=True), finding("accuracy", "ok")], "pass"),
        (
            [finding("adversarial", "problem", advisory=True), finding("shortcut.colour", "problem", allowed=True)],
            "pass",
        ),
    ],
)
def test_the_decision_and_the_headline_agree(findings, decision):
    report = gn.Report(verdict(CHECKS, findings), tuple(findings), {}, {}, {})
    assert report.decision == report.to_dict()["decision"] == decision
    assert report.verdict.startswith("No problem") == (decision == "pass")


def reading(score, side=28):
    preprocess = gn.Preprocess(size=side, channels=1)
    return gn.load(lambda x: score(x[:, 0])[:, None] * x.new_tensor([-1, 1]), preprocess=preprocess, classes=["0", "1"])


def test_the_attack_is_advisory_unless_it_is_named(run, tmp_path):
    labels = np.arange(80) % 2
    np.savez("d.npz", images=np.full((80, 8, 8), 127, np.uint8) + labels[:, None, None].astype(np.uint8), labels=labels)
    source = (
        "import torch\ndef build(): return lambda x: (x.mean((1, 2, 3)) - 0.5)[:, None] * torch.tensor([-999, 999])"
    )
    (tmp_path / "net.py").write_text(source)
    command = "audit", "net.py:build", "d.npz", "--size", 8, "--mean", 0, "--std", 1, "--only", "adv,acc", "--json"
    for more, status, decision in (
        (["--fail-on", "all"], 0, "pass"),
        (["--fail-on", "adversarial"], 1, "fail"),
        (["--threshold", "adversarial=0.6"], 0, "fail"),
    ):
        ended, out, _ = run(*command, *more)
        report = json.loads(out)
        assert (ended, report["decision"], report["findings"][0]["status"]) == (status, decision, "problem")


def discs(count, share):
    """Small and large discs; this share of the large have a tag."""
    draws, labels = np.random.default_rng(0), np.arange(count) % 2
    radii, (y, x) = draws.normal(4 + 3 * labels, 0.5), draws.uniform(13, 17, (2, count, 1, 1))
    images = (np.clip(radii[:, None, None] - np.hypot(Y - y, X - x), 0, 1) * 200).astype(np.uint8)
    for row in np.flatnonzero(labels & (draws.random(count) < share)):
        side = draws.integers(3, 6)
        images[row, 1 : 1 + side, 1 : 2 + side] = 255
    return from_arrays(images, labels)


def by_size_and_tag(weight):
    return reading(lambda x: (x[:, 6:].sum((1, 2)) / 2.46).sqrt() - 5.1 + weight * x[:, 1:4, 1:4].mean((1, 2)))


@pytest.mark.parametrize(("weight", "status"), [(2, "problem"), (0, "ok")])
@pytest.mark.parametrize("share", [0.25, 1])
def test_a_tag_of_varying_size_is_judged_alike_whatever_the_split_is_called(share, weight, status):
    data = discs(300, share)
    found = [
        gn.audit(by_size_and_tag(weight), replace(data, splits=np.full(300, split)), only="shortcut.mark").findings[0]
        for split in ("train", "test", "all")
    ]
    assert {(f.status, f.value, f.threshold, f.details["data_has_cue"]) for f in found} == {
        (status, found[0].value, 0.2, True)
    }


@pytest.mark.parametrize(
    "score",
    [
        lambda x: 0.02 + 0 * x.mean((1, 2)),  # constant
        lambda x: torch.sin(x.sum((1, 2))),  # at chance
        lambda x: 9 * (x[:, 1:4, 1:4].mean((1, 2)) - 0.5),  # led by the tag, which a tenth of its class lacks
    ],
)
def test_a_constant_weak_or_confounded_model_does_not_blame_the_labels(score):
    assert gn.audit(reading(score), discs(300, 0.85), only="data.labels").findings[0].status == "inconclusive"


@pytest.mark.parametrize("side", [1, 2, 5])
def test_the_smallest_inputs_get_a_report(side):
    labels = np.arange(80) % 2
    data = (200 * labels).astype(np.uint8).reshape(-1, 1, 1).repeat(side, 1).repeat(side, 2), labels
    report = gn.audit(reading(lambda x: 9 * x.mean((1, 2)) - 3, side), data, only="shortcut,accuracy")
    assert report["accuracy"].value == 1 and report.decision != "pass"
