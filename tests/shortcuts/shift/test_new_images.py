import json
import shutil

import numpy as np
import pytest

import glassnet as gn
from glassnet.shortcuts.shift.new_images import UNLABELLED, read_new
from glassnet.shortcuts.shift.selection import estimated


def audit(world, clf, new, **options):
    return gn.audit(clf, world.old, new=new, only="shift", teacher=False, words=False, **options)


def test_another_source_is_flagged_and_no_accuracy_is_guessed(world):
    report = audit(world, world.cheat, world.new)
    assert {finding.check for finding in report.findings} == {"shift.images", "shift.answers"}
    assert (report["shift.images"].status, report.decision) == ("problem", "fail")
    assert "brighter" in report["shift.images"].summary
    assert set(report["shift.images"].details["least_familiar"]) <= set(world.truth)


def test_the_same_source_passes(world):
    assert audit(world, world.cheat, world.same).decision == "pass"


def test_another_mix_of_classes_moves_the_answers_but_not_the_images(world):
    report = audit(world, world.honest, [world.same / f"{i}.png" for i in range(0, 200, 2)])
    assert (report["shift.answers"].status, report["shift.images"].status == "problem") == ("problem", False)
    assert report["shift.answers"].summary.startswith(
        "100 of the 100 new images are called “high”; of the old ones, 50%"
    )


def test_labels_give_an_interval_that_holds_the_truth(world):
    paths = list(world.truth)
    truth = np.mean(np.array(world.cheat.predict(paths).labels) == list(world.truth.values()))
    few, every = (
        audit(world, world.cheat, world.new, labels=x)["shift.accuracy"] for x in (world.labels(), world.truth)
    )
    assert few.interval[0] < truth < few.interval[1] and few.n == 20
    assert every.value == pytest.approx(truth) and every.status == "problem"


def test_a_label_counts_for_the_images_that_it_stands_for():
    found = estimated(np.array([True] * 10 + [False] * 10), np.array([9.0] * 10 + [1.0] * 10))
    assert found.value == pytest.approx(0.9) and found.low < 0.5


def test_class_folders_label_their_images_and_other_folders_only_hold_them(world, tmp_path):
    for row, folder in enumerate(["High", "low", "monday"]):
        (tmp_path / folder).mkdir()
        shutil.copy(world.new / f"{row}.png", tmp_path / folder)
    assert read_new(tmp_path, None, ["high", "low"]).labels.tolist() == [0, 1, UNLABELLED]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.png,high\n1.png,lwo", "Line 3 .* 'lwo'"),
        ("0.png,high\n\nnone.png,low", "Line 4 .* 'none.png'"),
        ("0.png,high\n0.png,low", "Line 3 .* another label"),
    ],
)
def test_a_bad_row_is_named(world, tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"image,label\n{rows}\n")
    with pytest.raises(gn.InputError, match=message):
        read_new(world.new, tmp_path / "labels.csv", ["high", "low"])


def test_a_manifest_from_a_spreadsheet_reads_like_a_clean_one(world, tmp_path):
    (tmp_path / "labels.csv").write_text("My labels;\nImage;Label\n0.png; HIGH\n;\n1.png;\n3.png;low\n", "utf-8-sig")
    data = read_new(world.new, tmp_path / "labels.csv", ["high", "low"])
    assert {name: label for name, label in zip(data.names, data.labels, strict=True) if label != UNLABELLED} == {
        "0.png": 0,
        "3.png": 1,
    }


def test_the_command_gates_on_a_shift_only_when_it_has_new_images(world, run):
    status, out, _ = run(*world.command("audit", "--new", world.new, "--only", "shift", "--fail-on", "shift", "--json"))
    assert (status, json.loads(out)["decision"]) == (1, "fail")
    assert run(*world.command("audit", "--only", "accuracy,shift", "--fail-on", "shift,accuracy"))[0] == 0
    assert run(*world.command("audit", "--only", "shift"))[0] == 2


def test_predict_ends_a_folder_with_the_mix_of_answers(world, run):
    out = run("predict", f"{world.file}:build", world.same, *world.options)[1]
    last = out.strip().splitlines()[-1]
    assert "high" in last and "low" in last and last.count("50%") == 2


def test_copies_of_the_training_images_clear_nothing(world):
    report = audit(world, world.cheat, world.old / "train")
    assert report.decision == "unproven" and "120 of the 120 new images are copies" in report["shift.accuracy"].summary


def test_a_rare_class_that_is_always_missed_is_a_problem(world):
    said = dict(zip(world.truth, world.cheat.predict(list(world.truth)).labels, strict=True))
    same = {world.same / f"{i}.png": "high" for i in range(0, 200, 2)}
    labels = same | dict([(path, "low") for path in said if said[path] == "high" and world.truth[path] == "low"][:6])
    found = audit(world, world.cheat, list(labels), labels=labels)["shift.accuracy"]
    assert (found.status, found.classes) == ("problem", ("low",)) and found.value > 0.9


def test_labels_come_in_the_forms_that_people_have(world, tmp_path):
    images = np.zeros((3, 4, 4, 3), np.uint8)
    assert read_new((images, [1, 0, 1]), None, ["high", "low"]).labels.tolist() == [1, 0, 1]
    assert read_new(list(images), {2: "2"}, ["01", "02"]).labels.tolist() == [UNLABELLED, UNLABELLED, 1]
    shutil.copy(world.new / "0.png", tmp_path)
    (tmp_path / "labels.csv").write_text("image,label\n0.png,low\n")
    assert read_new(tmp_path, None, ["high", "low"]).labels.tolist() == [1]
