import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import pixels, write_folders, write_image

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.tasks.image import adversarial_training


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("digits"), gn.read_data("digits")[np.arange(100)])


def test_help_imports_no_torch():
    code = "import sys, glassnet.cli; assert not {'torch', 'numpy'} & set(sys.modules); glassnet.cli.main(['--help'])"
    assert "audit" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_the_demo_exposes_its_shortcut_offline(tmp_path):
    """The repair stops at its first depth, or rounding would decide whether this takes one minute or two."""
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    code = "from glassnet import cli; from glassnet.shortcuts.repair import api; api.NEAR = 1; cli.main()"
    command = [sys.executable, "-c", code, "demo", "--json", "--out", "demo"]
    printed = json.loads(subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, check=True).stdout)
    assert printed == json.loads((tmp_path / "demo/report.json").read_text())
    findings = {finding["check"]: finding for finding in printed["findings"]}
    assert [name for name in findings if findings[name]["status"] == "problem"] == [
        "shortcut.background",
        "shortcut.confound",
    ]
    assert printed["findings"][0]["check"] == "shortcut.background"
    assert findings["accuracy"]["value"] > 0.97
    on_new = gn.read_report(tmp_path / "demo/new-images.json")["shift.accuracy"]
    assert (on_new.status, on_new.n) == ("problem", 30)
    assert {"repaired.safetensors", "repaired.before-after.png"} < {path.name for path in (tmp_path / "demo").iterdir()}


def test_train_then_evaluate(run, folder):
    status, out, _ = run(
        "train", folder, "--net", "lee", "--epochs", 8, "--test", "digits", "--out", "new/m.safetensors", "--json"
    )
    trained = json.loads(out)
    assert (status, trained["parameters"]) == (0, 137_660)
    assert sorted(path.name for path in Path("new").iterdir()) == ["m.curves.png", "m.safetensors"]
    scored = json.loads(run("evaluate", "new/m.safetensors", "digits", "--json")[1])
    assert scored["accuracy"] == trained["test"]["accuracy"] > 0.5
    assert sum(row["n"] for row in scored["per_class"].values()) == scored["n"]


@pytest.mark.parametrize("existing", [False, True])
def test_ctrl_c_keeps_the_best_model_and_any_earlier_one(run, folder, monkeypatch, existing):
    batches = iter(range(5))

    def interrupt(pixels, _):
        if next(batches, None) is None:
            raise KeyboardInterrupt
        return pixels

    monkeypatch.setattr(adversarial_training, "jitter", interrupt)
    if existing:
        Path("model.safetensors").write_text("earlier")
    status, out, _ = run("train", folder, "--json")
    assert (status, len(json.loads(out)["history"]["loss"])) == (130, 2)
    assert len(gn.load(json.loads(out)["model"]).classes) == 10
    assert not existing or Path("model.safetensors").read_text() == "earlier"


def test_predict_keeps_names_as_text_and_skips_bad_files(run, model_file, folder):
    Path("=in").mkdir()
    Path("=in/a.png").write_bytes(next(folder.glob("4/*")).read_bytes())
    Path("=in/empty.png").touch()
    _, out, err = run("predict", model_file, "=in", "--out", "p.csv", "--json")
    assert [row["label"] for row in json.loads(out)] == ["4"]
    assert "empty.png" in err
    assert list(csv.reader(Path("p.csv").read_text().splitlines()))[1][:2] == [f"'{Path('=in/a.png')}", "4"]


def test_compare_features_and_dream(run, model_file, folder):
    image = next(folder.rglob("*.png"))
    _, out, _ = run("explain", model_file, folder / "3", "--compare", "--samples", 8, "--steps", 2, "--json")
    assert {row["method"] for row in json.loads(out)["methods"]} == set(METHODS)
    assert "a random map" in run("explain", model_file, image, "--compare", "--method", "saliency,grad-cam")[1]
    assert json.loads(run("explain", model_file, image, "--versus", 8, "--json")[1])["maps"][0]["versus"] == "8"
    arguments = "--layer", "relu2", "--channels", "0-2,7", "--target", 4, "--steps", 2, "--data", folder, "--json"
    units = json.loads(run("features", model_file, *arguments)[1])["units"]
    assert [unit["name"] for unit in units] == ["relu2:0", "relu2:1", "relu2:2", "relu2:7", "4"]
    assert all(Path(crop["input"]).parent.name == "4" for crop in units[-1]["crops"])
    assert run("dream", model_file, image)[0] == 0 and Image.open("dream.png").size == Image.open(image).size
    assert all(name in " ".join(run("explain", "--help")[1].split()).replace("- ", "-") for name in METHODS)


def test_explain_draws_a_row_for_each_class(run, model_file, folder):
    image = next(folder.glob("4/*"))
    run("explain", model_file, image, "--out", "one.png")
    _, out, _ = run("explain", model_file, image, "--target", "4,9", "--target", "1", "--out", "three.png", "--json")
    assert [row["target"] for row in json.loads(out)["maps"]] == ["4", "9", "1"]
    with Image.open("one.png") as one, Image.open("three.png") as three:
        assert three.height == pytest.approx(3 * one.height, abs=3)


def test_attack_writes_images_that_fool(run, model_file, folder):
    result = json.loads(run("attack", model_file, folder, "--epsilon", "24/255", "--out", "bad", "--json")[1])
    assert result["n"] == 100 and result["robust_accuracy"] < result["clean_accuracy"]
    assert gn.evaluate(gn.load(model_file), "bad").accuracy == result["robust_accuracy"]


def test_summary(run, model_file):
    assert "50×3×3" in run("summary", model_file)[1]


@pytest.mark.parametrize(("threshold", "status"), [("accuracy=0.5", 0), ("accuracy=1", 1)])
def test_fail_on(run, model_file, threshold, status):
    assert (
        run("audit", model_file, "digits", "--only", "accuracy", "--fail-on", "acc", "--threshold", threshold)[0]
        == status
    )
    assert Path("report.html").exists() and Path("report.json").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("audit MODEL nowhere", "No such file or folder"),
        ("audit MODEL empty", "no images"),
        ("audit MODEL one", "only one class"),
        ("train one", "only one class"),
        ("audit MODEL pets", "'cat', 'dog'"),
        ("audit nothing.safetensors digits", "No such model"),
        ("audit text.safetensors digits", "not a glassnet model"),
        ("audit timm:resnet81 digits", "The closest is"),
        ("audit MODEL digits --out text.safetensors/report.html", "Cannot write"),
        ("audit MODEL digits --fail-on shortcat", "No check named"),
        ("audit MODEL digits --only accuracy --fail-on shortcut", "No check named"),
        ("audit MODEL digits --threshold accuracy=80", "from 0 to 1"),
        ("audit MODEL digits --masks empty", "No mask"),
        ("audit MODEL digits --device gpu", "Cannot use the device"),
        ("train digits --out report.html", "must end in .safetensors"),
        ("train digits --epochs 0", "--epochs 1 or more"),
        ("train digits --net timm:test_resnet --epochs -1", "--epochs 0 or more"),
        ("features MODEL --layer relu2 --channels 1,7-3", "a range such as"),
        ("train digits --net resnet", "timm:NAME"),
        ("attack MODEL digits --epsilon 8", "8/255"),
        ("attack MODEL pets --out pets/bad", "inside the data"),
        ("explain MODEL pets/cat/a.png --out pets/cat/a.png", "is an input"),
        ("predict MODEL text.safetensors", "not an image"),
    ],
)
def test_bad_input_gets_one_message_and_damages_nothing(run, model_file, command, cause):
    for name in ("one/cat/a.png", "pets/cat/a.png", "pets/dog/a.png"):
        write_image(Path(name))
    Path("empty").mkdir()
    for name in ("text.safetensors", "report.html"):
        Path(name).write_text("kept")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, out, err = run(*(model_file if word == "MODEL" else word for word in command.split()))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_offline_what_needs_an_encoder_is_skipped_and_the_rest_reports(model_file, tmp_path):
    np.savez(
        tmp_path / "noise.npz",
        images=pixels(24, size=(6, 6)).numpy().repeat(12, 2).repeat(12, 3),
        labels=np.arange(24) % 2,
    )
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "GLASSNET_CACHE": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "glassnet",
        "audit",
        model_file,
        "noise.npz",
        "--only",
        "shortcut,accuracy",
        "--json",
    ]
    ended = subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True)
    findings = {finding["check"]: finding for finding in json.loads(ended.stdout)["findings"]}
    assert (ended.returncode, len(findings)) == (0, 6) and "Downloading" not in ended.stderr
    assert "words was skipped: google/siglip" in findings["shortcut.confound"]["summary"]
    assert (
        "dinov2-small, which finds objects and compares images, is not downloaded"
        in findings["shortcut.background"]["summary"]
    )
    assert findings["shortcut.background"]["details"]["masks"] == "middle"


def test_a_crashing_check_fails_the_command(run, model_file, monkeypatch):
    monkeypatch.setattr("glassnet.auditing.model.adversarial.attack_rows", lambda *a, **k: 1 / 0)
    assert run("audit", model_file, "digits", "--only", "adversarial")[0] == 3
    assert not Path("report.html").exists()
