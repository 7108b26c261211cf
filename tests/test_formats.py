"""Files of every released format must open whole. These were written by glassnet; never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(("name", "logits"), [("lee", [0.497988, -0.195486]), ("cnn", [0.070056, -0.080955])])
def test_a_model_of_format_1_gives_the_same_answers(name, logits):
    clf = gn.load(FORMATS / "1" / f"{name}.safetensors")
    image = np.arange(24 * 24 * 3).reshape(24, 24, 3).astype(np.uint8)
    assert clf.classes == ("cat", "dog")
    np.testing.assert_allclose(clf.predict(image).logits[0], logits, atol=1e-4)


def test_a_report_of_schema_1_opens_whole():
    path = FORMATS / "1" / "report.json"
    assert gn.read_report(path).to_dict() == json.loads(path.read_text(encoding="utf-8"))
