"""What a team gets from an audit: the page, the terminal, and the files for a build."""

import csv
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from samples import write_folders

import glassnet as gn

HOSTILE = "=<b>@all|[x](http://a.b)"


@pytest.fixture(scope="module")
def cheating(planted):
    return gn.audit(*planted, only="shortcut.background,accuracy,groups")


def test_the_first_screen_says_what_to_do_and_passes_fold_away(cheating, tmp_path):
    page = cheating.save(tmp_path / "r.html").read_text()
    first = page[page.index("<main>") : page.index("</section>")]
    for words in ("Do not ship it yet", "1 problem, 1 passed, 1 skipped", "is earned, at least in part", "What to do."):
        assert words in first
    assert '<details id="accuracy"' in page and "Give some as --new" not in first and "--only left out" in page


def test_an_allowed_cue_is_neither_red_nor_an_empty_advice(planted, tmp_path):
    page = gn.audit(*planted, only="shortcut.background", allow="background").save(tmp_path / "r.html").read_text()
    assert "badge allowed" in page and "badge problem" not in page and "What to do" not in page


def test_users_text_stays_text_in_every_format(cheating, tmp_path):
    examples = [{"path": HOSTILE, "label": HOSTILE}]
    finding = replace(cheating.findings[0], summary=f"{HOSTILE}\x07\n# x", details={"examples": examples})
    report = replace(cheating, findings=(finding, *cheating.findings[1:]))
    report.save(*(tmp_path / f"r.{kind}" for kind in ("md", "xml", "csv")))
    assert {path.suffix for path in tmp_path.iterdir()} == {".md", ".xml", ".csv", ".json"}
    text = (tmp_path / "r.md").read_text()
    assert not any(markup in text for markup in ("<b>", "@all", "[x]", "http://", "\n# x"))
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert HOSTILE in suite.find("testcase/failure").get("message")
    assert next(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))["path"] == f"'{HOSTILE}"
    with pytest.raises(gn.InputError, match=r"\.html"):
        report.save(tmp_path / "r.pdf")


def test_metrics_are_flat_numbers(cheating):
    metrics = cheating.metrics()
    assert (metrics["passed"], metrics["problems"], metrics["accuracy"]) == (0, 1, cheating["accuracy"].value)
    assert all(type(value) is float for value in metrics.values())


def test_the_command_lists_every_mistake_records_its_inputs_and_is_brief(run, model_file):
    data = write_folders(Path("digits"), gn.read_data("digits").scored()).resolve()
    options = "--only", "accuracy,corruption,calibration,data", "--out", "a.csv", "--out", "b.html"
    _, out, err = run("audit", model_file, data, *options)
    assert (
        len((out + err).splitlines()) <= 20 < len(run("audit", model_file, data, *options, "--verbose")[1].splitlines())
    )
    files = sorted(data.glob("*/*"))
    wrong = np.array(files)[np.array(gn.load(model_file).predict(files).labels) != [f.parent.name for f in files]]
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert {Path(row["path"]) for row in rows if row["check"] == "accuracy"} == set(wrong) != set()
    report = json.loads(Path("a.json").read_text())
    assert report["model"]["sha256"] == hashlib.sha256(model_file.read_bytes()).hexdigest()
    assert (
        report["settings"]["command"].startswith("glassnet audit ")
        and report["settings"]["date"] in Path("b.html").read_text()
    )
    files[0].write_bytes(files[1].read_bytes())
    assert gn.audit(None, data, only="data").data["sha256"] != report["data"]["sha256"]


def test_options_may_stand_in_pyproject(run, model_file):
    Path("pyproject.toml").write_text(
        '[tool.glassnet]\nonly = ["accuracy"]\nfail_on = "accuracy"\nthreshold = {accuracy = 0.999}\nwords = false\n'
    )
    assert run("audit", model_file, "digits")[0] == 1
    assert run("audit", model_file, "digits", "--threshold", "calibration=0.5", "--out", "r.xml")[0] == 1
    assert 'failures="1"' in Path("r.xml").read_text()
    assert run("audit", model_file, "digits", "--threshold", "accuracy=0.5")[0] == 0
    assert run("audit", model_file, "digits", "--only", "calibration")[0] == 0
    Path("pyproject.toml").write_text("[tool.glassnet]\nfial-on = 'all'\n")
    assert "closest is 'fail-on'" in run("audit", model_file, "digits")[2]
