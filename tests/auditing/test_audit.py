from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from samples import PLAIN, Small, pixels
from torch import nn

import glassnet as gn
from glassnet.auditing import CHECKS
from glassnet.data.images.arrays import from_arrays


@pytest.fixture(scope="module")
def report(planted):
    return gn.audit(*planted)


def tags(path):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(path.read_text(encoding="utf-8"))
    return found


def test_the_worst_finding_comes_first_and_every_figure_has_its_interval(report):
    assert report.verdict.startswith("The model relies on the background.")
    assert report.findings[0].check == "shortcut.background"
    assert {finding.check for finding in report.findings} == {name for name in CHECKS if not name.startswith("shift.")}
    assert [finding.check for finding in report.findings if finding.status == "skipped"] == ["groups"]
    for finding in report.findings[:-1]:
        assert finding.interval[0] <= finding.value <= finding.interval[1]
        assert finding.n >= (48 if finding.check.startswith("shortcut") else 12)


def test_the_page_is_self_contained_and_the_json_reopens(report, tmp_path):
    found = tags(report.save(tmp_path / "audit.v2.html"))
    images = [attributes for tag, attributes in found if tag == "img"]
    assert len(images) > 20 and all(image["alt"] for image in images)
    links = [value for _, attributes in found for key, value in attributes.items() if key in ("src", "href")]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert gn.read_report(tmp_path / "audit.v2.json").to_dict() == report.to_dict()


def test_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", '"><img src=x>', "{{ 7*7 }}"]
    data = from_arrays(pixels(30).numpy(), np.arange(30) % 3, names, np.ones((30, 16, 16), bool) & (np.arange(16) < 8))
    page = gn.audit(gn.load(Small(), preprocess=PLAIN, classes=names), data).save(tmp_path / "r.html")
    assert not [tag for tag, attributes in tags(page) if tag == "script" or attributes.get("src") == "x"]
    assert "&lt;script&gt;" in page.read_text(encoding="utf-8")


def test_batch_size_changes_no_finding(planted, report):
    clf, data = planted
    other = gn.load(clf.module(), preprocess=clf.preprocess, classes=clf.classes)
    other.batch_size = 7
    for ours, theirs in zip(gn.audit(other, data).findings, report.findings, strict=True):
        assert (ours.check, ours.status, ours.value) == (
            theirs.check,
            theirs.status,
            pytest.approx(theirs.value, abs=1e-3),
        )


def test_a_weak_class_is_a_problem_even_at_high_accuracy(digits_model):
    data = gn.read_data("digits")
    swapped = replace(data, sources=np.where((data.labels == 7)[:, None, None, None], data.sources[0], data.sources))
    finding = gn.audit(digits_model.classifier, swapped, only="accuracy")["accuracy"]
    assert (finding.status, finding.classes) == ("problem", ("7",))
    assert finding.value > 0.85


def test_too_few_images_are_never_ok(planted):
    clf, data = planted
    few = gn.audit(clf, data.scored()[data.scored().shuffled_rows(0)[:3]])
    assert {finding.status for finding in few.findings} == {"inconclusive", "skipped"}
    assert (
        len(few.failures(["all"])) == len(CHECKS) - 5
    )  # the three of shift, the skipped groups, and the advisory attack


def test_a_fragile_model_fails_the_attack(planted):
    clf, data = planted
    module = clf.module()
    module.conv1.weight.data[:, :] += 100 * module.conv1.weight.new_tensor([[1, -2, 1], [-2, 4, -2], [1, -2, 1]])
    smooth = replace(
        data, sources=np.broadcast_to(data.sources.mean((1, 2), keepdims=True), data.sources.shape).astype(np.uint8)
    )
    finding = gn.audit(gn.load(module, preprocess=clf.preprocess, classes=clf.classes), smooth, only="adv")[
        "adversarial"
    ]
    assert finding.status == "problem"


def test_a_bare_function_gets_every_check_that_can_run(planted):
    clf, data = planted
    module = clf.module()
    report = gn.audit(
        gn.load(lambda x: module(x).detach().numpy(), preprocess=clf.preprocess, classes=clf.classes), data
    )
    assert {f.check for f in report.findings if f.status == "skipped"} == {
        "explanation.concepts",
        "explanation.randomisation",
        "groups",
    }
    assert report["shortcut.background"].status == "problem"
    assert report["adversarial"].status != "ok" and "No gradient" in report["adversarial"].summary


def test_a_thousand_classes_stay_under_ten_megabytes(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (1000, 16, 16, 3), dtype=np.uint8)
    data = from_arrays(images, np.arange(1000), [f"class {i}" for i in range(1000)])
    clf = gn.load(Small(classes=1000), size=128, mean=0, std=1, classes=data.classes)
    assert gn.audit(clf, data, only="accuracy,explanation").save(tmp_path / "r").stat().st_size < 3e6


def test_maps_that_are_nan_are_not_judged():
    class Root(nn.Module):
        def forward(self, x):
            return x.sqrt()

    body = nn.Conv2d(3, 4, 3, bias=False), nn.AdaptiveAvgPool2d(1), nn.Flatten(), Root(), nn.Linear(4, 3)
    body[0].weight.data.abs_()
    images = pixels(30).numpy()
    images[::3] = 0
    clf = gn.load(nn.Sequential(*body), size=16, mean=0, std=1)
    report = gn.audit(clf, from_arrays(images, np.arange(30) % 3), only="explanation")
    assert all("NaN" in report[f"explanation.{name}"].summary for name in ("deletion", "insertion", "randomisation"))
