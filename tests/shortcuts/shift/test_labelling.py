import json
from pathlib import Path

import pytest

import glassnet as gn
from glassnet.shortcuts.shift.label_file import LabelFile


def test_ten_a_class_are_chosen_and_they_cover_the_kinds_of_image(world):
    paths = gn.select(world.cheat, world.old, new=world.new, teacher=False).paths
    kinds = set(zip(world.cheat.predict(paths).labels, map(world.truth.get, paths), strict=True))
    assert len(set(paths)) == 20 and len(kinds) == 4


def test_a_second_run_keeps_every_label_and_adds_rows(world, run):
    command = world.command("label", "--new", world.new, "--no-browser", "--json")
    first = json.loads(run(*command, "--count", 5)[1])["paths"]
    file = LabelFile(Path("labels.csv"))
    assert [row.label for row in file.rows()] == [""] * 5
    file.set(file.rows()[2].image, "low")
    second = json.loads(run(*command, "--count", 8)[1])
    assert (second["paths"][:5], len(set(second["paths"])), second["labelled"]) == (first, 8, 1)
    assert json.loads(run(*command, "--count", 2)[1]) == second


def test_a_label_that_a_spreadsheet_wrote_meanwhile_is_kept(tmp_path):
    file = LabelFile(tmp_path / "labels.csv")
    file.path.write_text("Note;Image;Label\nblurred;a.png;high\n;b.png;\n")
    with pytest.raises(gn.InputError, match="'high' for it, which is kept"):
        file.set("a.png", "low")
    file.set("b.png", "low")
    assert file.path.read_text().splitlines() == ["Note;Image;Label", "blurred;a.png;high", ";b.png;low"]


def test_names_like_formulas_stay_text_and_come_back_whole(tmp_path):
    file = LabelFile(tmp_path / "labels.csv")
    file.add(["=sum(1).png"])
    file.set("=sum(1).png", "+ve")
    assert file.path.read_text().splitlines()[1] == "'=sum(1).png,'+ve"
    assert [(row.image, row.label) for row in file.rows()] == [("=sum(1).png", "+ve")]
