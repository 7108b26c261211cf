"""What could not be read has passed nothing."""

import numpy as np
import pytest
import torch
from PIL import Image

import glassnet as gn


def folder(root, broken):
    """Three classes of grey, in two splits. The files whose path holds `broken` are no pictures."""
    draws = np.random.default_rng(0)
    for split, label, row in np.ndindex(2, 3, 20):
        path = root / ("train", "test")[split] / "abc"[label] / f"{row}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(draws.integers(80 * label, 80 * label + 80, (16, 16), np.uint8)).save(path)
        if any(part in path.relative_to(root).as_posix() for part in broken):
            path.write_bytes(b"no picture")
    return root


def meter():
    centres = torch.tensor([40, 120, 200]) / 255
    return gn.load(lambda x: -50 * (x.mean((1, 2, 3))[:, None] - centres).abs() + 5, size=16, mean=0, std=1)


@pytest.mark.parametrize(("broken", "status"), [(["test/a/1"], "ok"), (["test/a/"], "inconclusive")])
def test_accuracy_reaches_no_verdict_without_one_of_its_classes(tmp_path, broken, status):
    finding = gn.audit(meter(), folder(tmp_path, broken), only="accuracy")["accuracy"]
    assert (finding.status, finding.value) == (status, 1)
    assert ("No image of “a” could be read" in finding.summary) == (status != "ok")


@pytest.mark.parametrize("split", ["train", "test"])
def test_copies_are_not_ruled_out_against_a_split_that_was_not_read(tmp_path, split):
    with pytest.raises(gn.InputError, match=f"None of the 60 {split} images"):
        gn.audit(None, folder(tmp_path, [f"{split}/"]), only="data.duplicates")


def test_data_with_one_readable_class_is_refused(tmp_path):
    with pytest.raises(gn.InputError, match=r"all of one class, 'c'.*b/9\.png"):
        gn.audit(None, folder(tmp_path, ["/a/", "/b/"]), words=False)


def test_a_test_split_with_one_readable_class_hides_no_confound(tmp_path):
    report = gn.audit(None, folder(tmp_path, ["test/a/", "test/b/"]), words=False)
    assert report["shortcut.confound"].status == "problem" and len(report.data["skipped"]) == 40
