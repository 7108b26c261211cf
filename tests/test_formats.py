"""Files of every released format must open whole. These were written by glassnet; never write them again."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import glassnet as gn

FORMATS = Path(__file__).parent / "formats"
IMAGE = np.arange(24 * 24 * 3).reshape(24, 24, 3).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "logits"),
    [("lee", [0.497988, -0.195486]), ("cnn", [0.070056, -0.080955]), ("dense", [0.073287, -0.461138])],
)
def test_a_model_of_format_1_gives_the_same_answers(name, logits):
    clf = gn.load(FORMATS / "1" / f"{name}.safetensors")
    assert clf.classes == ("cat", "dog")
    np.testing.assert_allclose(clf.predict(IMAGE).logits[0], logits, atol=1e-4)


def next_words(model):
    return model.net.decoder(model.net.memory(torch.tensor([[260, 5, 2]])), torch.tensor([[261, 2]]))[0, :2].detach()


@pytest.mark.parametrize(
    ("name", "ask", "expected"),
    [
        (
            "table.safetensors",
            lambda m: m.predict({"size": [3], "town": ["porto"], "day": ["01/02/2025"]}).logits[0],
            [-0.189829, -0.346802],
        ),
        ("steering.safetensors", lambda m: m.predict(IMAGE).values, [-0.009501]),
        ("translate.safetensors", next_words, [-1.2408, 0.2732]),
        (
            "caption.safetensors.gz",
            lambda m: gn.explain(m, IMAGE).items[0].maps[0].ravel()[:3],
            [0.073936, 0.069262, 0.068987],
        ),
        (
            "video.safetensors.gz",
            lambda m: m.logits(torch.linspace(-1, 1, 16 * 56).view(1, 16, 56))[0],
            [-0.8905, 0.0267],
        ),
    ],
)
def test_the_other_tasks_of_format_1_give_the_same_answers(tmp_path, name, ask, expected):
    """The frozen networks hold a repeating pattern in place of pretrained weights, which packs small."""
    content = (FORMATS / "1" / name).read_bytes()
    (tmp_path / "m.safetensors").write_bytes(gzip.decompress(content) if name.endswith(".gz") else content)
    np.testing.assert_allclose(ask(gn.load(tmp_path / "m.safetensors")), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["report.json", "table-report.json"])
def test_a_report_of_schema_1_opens_whole(name):
    path = FORMATS / "1" / name
    opened = gn.read_report(path).to_dict()
    assert opened.pop("decision") in (
        "fail",
        "unproven",
        "pass",
    )  # it and `advisory` are derived for a file without them
    assert {finding.pop("advisory") for finding in opened["findings"]} == {False}
    assert opened == json.loads(path.read_text(encoding="utf-8"))
