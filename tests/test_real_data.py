"""The main job on real photos. These download ResNet-18 and DINOv2-small."""

import json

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
        "audit", "model.safetensors", "some.csv", "--only", "shortcut", "--fail-on", "shortcut", "--json"
    )
    worst = json.loads(out)["findings"][0]
    assert (status, worst["check"], worst["status"]) == (1, "shortcut.background", "problem")
    assert set(worst["classes"]) == {"husky", "wolf"}
