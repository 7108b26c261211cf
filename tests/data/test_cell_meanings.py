"""Letter case, words for missing, short years and formulas."""

import time
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import Workbook

import glassnet as gn
from glassnet.data.labels import spelled_alike
from glassnet.data.tables.cells import days, first_year
from glassnet.data.tables.rows import read_splits


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("AA Aa aa", 3),
        ("AaBb aabb AABB", 3),
        ("CO Co Fe", 3),
        ("a A b B", 4),
        ("Cat cat CAT Dog", 2),
        ("Yes No no NO", 2),
        ("Y y N", 2),
        ("NY ny CA", 2),
        ("RR Rr rr unknown Unknown", 4),
        ("Up UP up Down", 2),
        ("AA aa Button button", 2),
    ],
)
def test_letter_case_parts_symbols_and_not_words(cells, classes):
    assert len(set(spelled_alike(cells.split()))) == classes


def test_genotypes_as_an_input_keep_their_meaning_in_the_saved_model(tmp_path):
    kinds = np.array(["AA", "Aa", "aa"])[np.arange(150) % 3]
    table = {"gene": kinds, "trait": np.where(kinds == "aa", "recessive", "dominant")}
    model = gn.load(gn.train(table, target="trait", epochs=20).save(tmp_path / "m.safetensors"))
    assert list(model.predict({"gene": ["AA", "Aa", "aa"]}).labels) == ["dominant", "dominant", "recessive"]


def regions(*names, gap="1"):
    return {"x": [gap, *map(str, range(59))], "region": np.resize(names, 60)}


@pytest.mark.parametrize(
    ("table", "missing", "classes"),
    [
        (regions("EU", "AS", "NA"), None, ("AS", "EU", "NA")),
        (regions("+", "-"), None, ("+", "-")),
        (regions("EU", "AS", "NA", gap="NA"), None, ("AS", "EU")),
        (regions("EMEA", "APAC", "NA"), "none", ("APAC", "EMEA", "NA")),
        (regions("K", "Ca", "Na"), "none", ("Ca", "K", "Na")),
        (regions("male", "female", "NA"), "NA", ("female", "male")),
    ],
)
def test_na_is_missing_where_the_file_shows_it(table, missing, classes):
    model = gn.train(table, target="region", missing=missing, epochs=1).model
    assert model.classes == classes
    assert gn.evaluate(model, table).to_dict()["n"] == np.isin(table["region"], classes).sum()


def test_an_na_that_could_be_either_stops_with_the_option():
    with pytest.raises(gn.InputError, match="--missing=NA"):
        gn.train(regions("male", "female", "NA"), target="region")


def test_short_years_do_not_depend_on_today(monkeypatch):
    before = days("31/12/77", day_first=True)
    monkeypatch.setattr(time, "localtime", lambda *_: time.struct_time((2060, 1, 1, 0, 0, 0, 0, 1, 0)))
    assert days("31/12/77", day_first=True, first_year=1975) == before == days("1977-12-31", day_first=True)


@pytest.mark.parametrize("years", [range(1940, 2006, 5), range(2015, 2027), range(1995, 2027), range(1960, 1980, 3)])
def test_a_columns_short_years_keep_their_order(years):
    cells = [f"15/06/{year % 100:02}" for year in years]
    read = [days(cell, day_first=True, first_year=first_year(cells)) for cell in cells]
    assert read == [days(f"{year}-06-15", day_first=True) for year in years]


def workbook(path, stored, *, total=False):
    book = Workbook()
    for row in [["a", "b"], [1, "=A2*2"], [2, 4]] if not total else [["a", "b"], ["x", 2], ["Total", "=SUM(B2:B2)"]]:
        book.active.append(row)
    book.save(plain := path.with_name("plain.xlsx"))
    with ZipFile(plain) as source, ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"<v />", stored).replace(b"<v></v>", stored))
    return path


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>"])
def test_a_formula_that_was_never_computed_is_an_error(tmp_path, stored):
    with pytest.raises(gn.InputError, match=r"Line 2 .* never computed"):
        read_splits(workbook(tmp_path / "t.xlsx", stored), ["a"])


def test_a_computed_formula_is_its_value_and_a_total_needs_none(tmp_path):
    assert read_splits(workbook(tmp_path / "t.xlsx", b"<v>2</v>"), ["a"])["all"].columns["b"] == ["2", "4"]
    assert read_splits(workbook(tmp_path / "t.xlsx", b"<v></v>", total=True), ["a"])["all"].columns["b"] == ["2"]


def test_a_total_above_a_footnote_or_beside_a_ratio_is_left_out(tmp_path):
    (tmp_path / "t.csv").write_text("name,a,b,ratio\nx,1,4,4\ny,2,5,2.5\nTotal,3,9,3\nSource: a survey,,,\n")
    assert read_splits(tmp_path / "t.csv", ["a"])["all"].columns["name"] == ["x", "y"]


def test_the_first_sheet_with_rows_is_read_and_others_like_it_are_counted(tmp_path, capsys):
    book = Workbook()
    book.active.append(["a", "b"])
    for value in (1, 2):
        sheet = book.create_sheet()
        sheet.append(["a", "b"]), sheet.append([value, value])
    book.save(tmp_path / "t.xlsx")
    assert read_splits(tmp_path / "t.xlsx", ["a"])["all"].columns["a"] == ["1"]
    assert "1 rows on further sheets" in capsys.readouterr().err
