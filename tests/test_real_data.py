"""The main job on real photos. These download ResNet-18 and DINOv2-small."""

import json


def test_the_wolves_snow_is_found_with_no_masks(run, real_data):
    photos = real_data / "husky-wolf"
    trained = run(
        "train",
        photos,
        "--net",
        "timm:resnet18.a1_in1k",
        "--epochs",
        0,
        "--size",
        160,
        "--out",
        "m.safetensors",
        "--json",
    )
    assert json.loads(trained[1])["test"]["accuracy"] >= 0.9
    status, out, _ = run("audit", "m.safetensors", photos, "--only", "shortcut", "--fail-on", "shortcut", "--json")
    worst = json.loads(out)["findings"][0]
    assert (status, worst["check"], worst["status"]) == (1, "shortcut.background", "problem")
    assert set(worst["classes"]) == {"husky", "wolf"}
