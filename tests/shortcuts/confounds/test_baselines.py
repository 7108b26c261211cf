"""What gives the label away in the data alone."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from samples import write_folders
from scipy import ndimage

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.views import grain

Y, X = np.mgrid[:32, :32] - 15.5
RED, GREEN = (200, 60, 50), (60, 190, 60)


def pictures(labels, grounds, *, radius=9, seed=0):
    """A red or a green disc, by the label, on a mottled ground of the given grey."""
    draws = np.random.default_rng(seed)
    mottle = ndimage.gaussian_filter(draws.normal(0, 150, (len(labels), 32, 32, 3)), (0, 2, 2, 0))
    images = mottle + np.reshape(grounds, (-1, 1, 1, 1))
    discs = np.array([RED, GREEN])[labels % 2][:, None, None] + mottle
    images = np.where((np.hypot(Y, X) < radius)[..., None], discs, images)
    return from_arrays(images.clip(0, 255).astype(np.uint8), labels)


def confound(data, clf=None, **options):
    return gn.audit(clf, data, only="shortcut.confound", **options)["shortcut.confound"]


LABELS = np.arange(240) % 2
RANDOM = np.random.default_rng(1).uniform(60, 200, 240)
SNOWY = np.where(LABELS, 210, 90)


def test_a_telling_border_is_a_problem_and_the_subjects_own_colour_is_none():
    found, clean = confound(pictures(LABELS, SNOWY)), confound(pictures(LABELS, RANDOM))
    assert (found.status, clean.status) == ("problem", "ok")
    assert "sees only the outer 5% of each picture gets 100% right" in found.summary
    assert found.details["views"]["border"] == 1 and found.details["views"]["file"] == pytest.approx(0.5, abs=0.05)
    assert clean.details["views"]["border"] < 0.6 < 0.9 < clean.details["views"]["thumbnail"]


def test_one_class_of_many_can_be_given_away():
    labels = np.arange(600) % 10
    found = confound(pictures(labels, np.where(labels == 7, 245, np.resize(RANDOM, 600) - 40)))
    assert (found.status, found.classes) == ("problem", ("7",))
    assert found.details["views"]["border"] < 0.3


def test_a_subject_that_reaches_the_edge_is_no_confound():
    found = confound(pictures(LABELS, RANDOM, radius=17))
    assert found.details["views"]["border"] > 0.9
    assert found.status == "ok" and "reaching the edge" in found.summary


def test_for_surfaces_the_whole_picture_may_be_the_subject():
    report = gn.audit(None, pictures(LABELS, SNOWY, radius=0))
    assert "whole picture may be the subject" in report["shortcut.confound"].summary
    assert report.decision == "unproven" and "no problem" not in report.verdict.lower()
    assert gn.audit(None, pictures(LABELS, SNOWY, radius=0), allow="background").decision == "pass"


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_frames_of_one_shot_do_not_vouch_for_each_other(shuffled):
    shots, draws = np.arange(400) // 10, np.random.default_rng(0)
    scenes = pictures(np.arange(40) // 20, RANDOM[:40]).sources
    frames = (scenes[shots] * draws.uniform(0.95, 1, (400, 1, 1, 1)) + draws.uniform(0, 12, (400, 32, 32, 3))).clip(
        0, 255
    )
    order = draws.permutation(400) if shuffled else np.arange(400)
    survey = Survey.of(from_arrays(frames.astype(np.uint8)[order], shots[order] // 20), seed=0)
    assert sum(len(set(survey.folds[shots[order] == shot])) == 1 for shot in range(40)) >= 30
    assert survey.skills["border"][None].value < 0.3


def test_a_class_saved_by_another_program_is_found_from_its_files(tmp_path):
    for row, image in enumerate(pictures(LABELS, RANDOM).sources):
        (tmp_path / str(LABELS[row])).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / str(LABELS[row]) / f"{row}.jpg", quality=(95, 92)[LABELS[row]])
    found = confound(tmp_path, allow="background,colour")
    assert (found.status, found.allowed, found.details["views"]["file"]) == ("problem", False, 1)
    assert "differ in JPEG settings." in found.summary


MOSTLY = LABELS ^ (np.arange(240) % 22 < 2)


@pytest.mark.parametrize(
    ("name", "cells", "status"),
    [
        ("ward", np.where(MOSTLY, "north", "South"), "problem"),
        ("Hospital", np.where(LABELS, "A", "B"), "problem"),
        ("age", [f"{age:.1f}".replace(".", ",") for age in np.where(LABELS, 4, 40) + RANDOM / 20], "problem"),
        ("taken", [f"{2019 + LABELS[i]}-{1 + i % 11:02}-{1 + i % 27:02}" for i in range(240)], "problem"),
        ("class_id", LABELS, "ok"),
        ("Latin name", np.where(LABELS, "Canis lupus", np.where(np.arange(240) == 0, "", "Canis familiaris")), "ok"),
        ("breed", LABELS * 10 + np.arange(240) % 7, "problem"),
        ("breed_id", LABELS * 10 + np.arange(240) % 7, "ok"),
        ("breed", [f"{'ab'[label]}{i % 7}" for i, label in enumerate(LABELS)], "ok"),
        ("Serial", np.argsort(np.argsort(LABELS, kind="stable")), "ok"),
        ("ward", np.where(RANDOM > 130, "north", "south"), "ok"),
    ],
)
def test_a_column_is_accused_unless_it_only_restates_the_label(name, cells, status):
    data = replace(pictures(LABELS, RANDOM), columns={name: np.array(list(map(str, cells)), dtype=object)})
    found = confound(data)
    assert (found.status, f"only the column “{name}”" in found.summary) == (status, status == "problem")


def split(test_grounds):
    train, test = pictures(LABELS, SNOWY), pictures(LABELS, test_grounds, seed=1)
    both = from_arrays(np.concatenate([train.sources, test.sources]), np.tile(LABELS, 2))
    return replace(both, splits=np.repeat(["train", "test"], 240))


def model(score):
    return gn.load(lambda x: score(x)[:, None] * torch.tensor([-9, 9]), size=32, mean=0, std=1, classes=["0", "1"])


def by_subject(x):
    return (x[:, 1] - x[:, 0])[:, 12:20, 12:20].mean((1, 2))


def by_ground(x):
    return x[:, :, :3].mean((1, 2, 3)) - 0.6


@pytest.mark.parametrize(
    ("score", "grounds", "status", "words"),
    [
        (by_subject, RANDOM, "ok", "holds there"),
        (by_ground, RANDOM, "problem", "fails there"),
        (lambda x: 1 + 0 * by_ground(x), RANDOM, "problem", "fails there"),
        (by_subject, SNOWY, "problem", "cannot clear"),
        (by_subject, np.where(MOSTLY, 210, 90), "problem", "cannot clear"),  # a few counter-examples are not a set
    ],
)
def test_only_a_scored_set_without_the_confound_on_which_the_model_holds_clears_it(score, grounds, status, words):
    found = confound(split(grounds), model(score))
    assert (found.status, found.details["cleared"]) == (status, status == "ok")
    assert words in found.summary


def test_a_fair_test_split_does_not_hide_the_confound_in_the_training_images():
    assert confound(split(RANDOM)).status == "problem"


@pytest.mark.parametrize(
    ("allow", "allowed"), [("confound", True), ("background", True), ("colour", False), ("mark", False)]
)
def test_an_allowed_confound_is_recorded_and_fails_nothing(allow, allowed):
    report = gn.audit(None, pictures(LABELS, SNOWY), allow=allow)
    assert (report["shortcut.confound"].status, report["shortcut.confound"].allowed) == ("problem", allowed)
    assert (report.decision, bool(report.failures("all"))) == (("pass", False) if allowed else ("fail", True))


def test_a_cast_is_named_and_covered_by_allowing_colour():
    data = pictures(0 * LABELS, RANDOM)
    tinted = (data.sources * np.where(LABELS[:, None, None, None], [0.6, 0.7, 1.0], 1)).astype(np.uint8)
    found = confound(from_arrays(tinted, LABELS), allow="colour")
    assert (found.status, found.allowed) == ("problem", True) and "colour cast" in found.summary


def test_sets_of_one_class_dealt_at_random_are_not_accused():
    data = pictures(0 * LABELS, RANDOM)
    statuses = [
        confound(from_arrays(data.sources[:count], np.random.default_rng(seed).integers(classes, size=count))).status
        for seed in range(5)
        for count, classes in ((16, 2), (40, 2), (240, 2), (240, 12))
    ]
    assert "problem" not in statuses and statuses[2] == "ok" and statuses[0] == "inconclusive"


def test_the_command_takes_data_alone(run, tmp_path):
    write_folders(tmp_path / "d", pictures(LABELS, SNOWY))
    (tmp_path / "d/0/broken.png").write_text("no image")
    status, out, _ = run("audit", "d", "--json", "--fail-on", "accuracy,shortcut.background,data")
    report = json.loads(out)
    assert (status, report["decision"], report["model"]) == (0, "fail", {})
    assert [finding["check"] for finding in report["findings"]] == ["shortcut.confound", "data.duplicates"]
    assert len(report["data"]["skipped"]) == 1 and "Typical images" in (tmp_path / "report.html").read_text("utf-8")
    assert run("audit", "d", "--no-words", "--fail-on", "shortcut")[0] == 1
    for wrong in (
        ["d", "--only", "accuracy"],
        ["d", "--size", "8"],
        ["timm:resnet18"],
        ["d", "--fail-on", "shortcat"],
        [],
    ):
        assert run("audit", *wrong)[0] == 2


def test_data_alone_is_audited_without_importing_torch(tmp_path):
    write_folders(tmp_path / "d", pictures(LABELS[:20], SNOWY[:20]))
    code = (
        "import atexit, sys, glassnet.cli; atexit.register(lambda: print('torch' in sys.modules)); glassnet.cli.main()"
    )
    ended = subprocess.run([sys.executable, "-c", code, "audit", "d"], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.split()[-1]) == (0, "False")


def test_grain_follows_a_slight_blur_and_not_the_scene_or_the_exposure():
    draws = np.random.default_rng(0)
    busy, calm = (
        np.kron(draws.uniform(0, 255, (96 // side,) * 2), np.ones((side, side)))[..., None] for side in (4, 16)
    )
    assert grain(calm)[0] == pytest.approx(grain(busy)[0], abs=0.1)
    assert grain(busy / 3)[0] == pytest.approx(grain(busy)[0], abs=0.01)
    assert grain(ndimage.gaussian_filter(busy, (0.8, 0.8, 0)))[0] < grain(busy)[0] - 0.6
    assert not grain(np.zeros((1, 2, 3))).any()


def test_a_confound_in_the_test_split_alone_is_found():
    data = split(RANDOM)
    found = confound(replace(data, splits=data.splits[::-1]), model(by_ground))
    assert (found.status, found.split) == ("problem", "test") and "test split is confounded" in found.summary


def test_a_test_split_with_another_confound_clears_nothing():
    sites = np.array([*np.where(LABELS, "north", "south"), *np.where(LABELS, "east", "west")], dtype=object)
    found = confound(replace(split(RANDOM), columns={"site": sites}), model(by_subject))
    assert found.status == "problem" and "confounded too" in found.summary


def test_the_finding_names_a_class_with_too_few_images_and_the_columns_left_out():
    labels = np.append(LABELS[:-1], 2)
    data = replace(pictures(labels, RANDOM), columns={"code": np.where(np.arange(240) == 5, 7, labels).astype(str)})
    found = confound(data)
    assert found.status == "inconclusive" and "too few images of “2”" in found.summary and "“code”" in found.summary
