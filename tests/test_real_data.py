"""The main job on real photos. These download ResNet-18, DINOv2-small and SigLIP."""

import json

import pytest

import glassnet as gn


def test_the_wolves_snow_is_found_with_no_masks(run, real_data, tmp_path):
    """The audit gets 36 of the photos; benchmarks/husky_wolf.py takes them all."""
    photos = real_data / "husky-wolf"
    trained = run("train", photos, "--net", "timm:resnet18.a1_in1k", "--epochs", 0, "--size", 160, "--json")
    assert json.loads(trained[1])["test"]["accuracy"] >= 0.9
    data = gn.read_data(photos)
    rows = [f"{data.path(row)},{data.classes[data.labels[row]]}" for row in data.shuffled_rows(0)[:36]]
    (tmp_path / "some.csv").write_text("\n".join(["image,label", *rows]), encoding="utf-8")
    status, out, _ = run(
        "audit", "model.safetensors", "some.csv", "--only", "shortcut", "--fail-on", "shortcut", "--no-words", "--json"
    )
    worst = json.loads(out)["findings"][0]
    assert (status, worst["check"], worst["status"]) == (1, "shortcut.background", "problem")
    assert set(worst["classes"]) == {"husky", "wolf"}


def test_the_children_are_named_from_the_x_rays_alone(real_data):
    report = gn.audit(None, real_data / "shortcuts/covid_vs_children")
    finding = report["shortcut.confound"]
    assert (report.decision, finding.details["views"]["border"] > 0.9) == ("fail", True)
    assert {"class": "normal", "phrase": "of a small child"}.items() <= finding.details["attributes"][0].items()


@pytest.mark.parametrize(
    ("folder", "status"),
    [
        ("shortcuts/isic", "problem"),
        ("shortcuts/flowers", "ok"),
        ("gtsrb", "ok"),
        ("scene-backgrounds", "inconclusive"),
    ],
)
def test_the_verdict_on_real_data_alone(real_data, folder, status):
    assert gn.audit(None, real_data / folder, only="shortcut", words=False).findings[0].status == status
