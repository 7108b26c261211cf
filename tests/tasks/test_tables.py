import csv
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.worksheet._reader import WorkSheetParser
from sklearn.metrics import roc_auc_score

import glassnet as gn
from glassnet.data.tables.cells import number
from glassnet.data.tables.rows import read_splits
from glassnet.tasks.registry import guess_task
from glassnet.tasks.regression import Regression


def orders(n=300, seed=0):
    """`late` follows from weight and town; `noise` and `placed` tell nothing."""
    draws = np.random.default_rng(seed)
    weight, town = draws.uniform(0, 2000, n).round(2), draws.choice(["Zürich", "Porto", "Leeds"], n)
    placed = np.datetime64("2025-01-01") + draws.integers(300, size=n)
    delay = weight / 200 + 4 * (town == "Porto") + draws.normal(0, 0.3, n)
    columns = {"id": np.arange(n), "weight": weight, "town": town, "noise": draws.normal(size=n).round(3)}
    return {
        **columns,
        "placed": placed.astype(str),
        "delay": delay.round(2),
        "late": np.where(delay > 6.5, "yes", "no"),
    }


def write(path, table, separator=",", above=(), encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator).writerows([*above, list(table), *zip(*table.values(), strict=True)])
    return path


@pytest.fixture(scope="module")
def late():
    return gn.train(orders(), target="late", ignore="delay", epochs=30).model


@pytest.fixture(scope="module")
def delay():
    return gn.train(orders(), target="delay", ignore="late", epochs=30).model


def test_classes_are_learned_and_scored_as_scikit_learn_would(late):
    held = orders(seed=1)
    scores, probabilities = gn.evaluate(late, held), late.predict(held).probabilities
    assert late.columns == ["noise", "placed", "town", "weight"]
    assert scores.accuracy > 0.9 > scores.majority_baseline
    assert scores.auc == pytest.approx(roc_auc_score(held["late"] == "yes", probabilities[:, 1]))


def test_a_number_comes_back_in_its_own_units(delay):
    held = orders(seed=1)
    scores = gn.evaluate(delay, held)
    assert scores.rmse == pytest.approx(np.sqrt(np.mean((delay.predict(held).values - held["delay"]) ** 2)))
    assert scores.rmse < 0.8 and scores.baseline_rmse > 3


def test_every_ordinary_form_of_a_table_predicts_the_same(late, tmp_path):
    clean = orders(40, seed=2)
    clean["noise"] = np.where(np.arange(40) == 3, "", clean["noise"].astype(str))
    german = {name.upper(): cells for name, cells in reversed(clean.items())}
    german["WEIGHT"] = [f"{w:,.2f} €".translate(str.maketrans(",.", ".,")) for w in clean["weight"]]
    german["NOISE"] = [cell.replace(".", ",") or "NA" for cell in clean["noise"]]
    german["PLACED"] = [".".join(reversed(day.split("-"))) for day in clean["placed"]]
    german["TOWN"] = np.char.upper(clean["town"])
    write(tmp_path / "a.csv", german, ";", above=[["Orders, spring"], []], encoding="utf-8-sig")
    with (tmp_path / "a.csv").open("a") as file:
        sums = [f"{clean['weight'].sum():.1f}".replace(".", ",") * (name == "WEIGHT") for name in list(german)[1:]]
        file.write(f";;;;;;\nTotal;{';'.join(sums)}\nSource: the warehouse\n")
    book = Workbook()
    for row in [["Orders"], list(clean), *zip(*(cells.tolist() for cells in clean.values()), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    expected = late.predict(write(tmp_path / "clean.csv", clean)).logits
    for path in (tmp_path / "a.csv", tmp_path / "b.xlsx", write(tmp_path / "c.tsv", clean, "\t")):
        np.testing.assert_array_equal(late.predict(path).logits, expected)


def test_a_workbook_is_read_to_its_end_once(tmp_path, monkeypatch):
    book, table, parsed, parse = Workbook(), orders(), [], WorkSheetParser.parse_row
    for row in [list(table), *zip(*(cells.tolist() for cells in table.values()), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(WorkSheetParser, "parse_row", lambda *given: parsed.append(1) or parse(*given))
    gn.train(tmp_path / "a.xlsx", target="late", epochs=1)
    assert 300 < len(parsed) < 600


@pytest.mark.parametrize(
    ("text", "target", "task"),
    [
        ("media,likes\nimage,3\nvideo,5", "likes", "table"),
        ("file,size\nnotes.txt,3", "size", "table"),
        ("Images\nfile,class\na.jpg,steering", None, "image"),
        ("image,caption,breed\na.jpg,A dog,pug", "breed", "image"),
        ("image,caption,label\na.jpg,A dog,pug", None, "image"),
        ("image,caption,label\na.jpg,A dog,pug", "Caption", "caption"),
        ("image,steering_angle\na.jpg,0.1", None, "steering"),
    ],
)
def test_the_header_and_the_target_tell_the_task(tmp_path, text, target, task):
    (tmp_path / "t.csv").write_text(text)
    assert guess_task(tmp_path / "t.csv", None, target) == task


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_the_same_in_any_locale(value, marks):
    assert number(f"{value:,.2f}".translate(str.maketrans(",.", marks)), marks[1]) == float(value)


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("weight", {7: "12o.5"}, "Line 9 .* '12o.5' under 'weight', which is not a number"),
        ("weight", dict.fromkeys(range(0, 60, 4), "unknown"), "Line 2 .* 'unknown'"),
        ("placed", dict.fromkeys(range(60), "03/04/2025"), "whether the day or the month comes first"),
        ("placed", {4: "2025-02-30"}, "Line 6 .* not a date"),
        ("delay", {2: "soon"}, "Line 4 .* 'soon' under 'delay'"),
    ],
)
def test_a_doubtful_cell_is_named_not_guessed(tmp_path, column, cells, message):
    table = orders(60)
    table[column] = [cells.get(row, cell) for row, cell in enumerate(table[column])]
    with pytest.raises(gn.InputError, match=message):
        gn.train(write(tmp_path / "t.csv", table), target="delay")


def test_none_is_missing_among_dates_and_numbers_and_a_class_among_words():
    table = {"day": ["2025-01-01", "None", "2025-01-05", "2025-01-09"], "x": [1, 2, "none", 4], "y": ["None", "a"] * 2}
    model = gn.train(table, target="y", epochs=1).model
    assert [column.missing for column in model.inputs.columns] == [0.25, 0.25] and model.classes == ("None", "a")


@pytest.mark.parametrize(
    ("names", "test", "scored"),
    [("train val", None, ("val", 20)), ("train val Training test", None, ("test", 10)), ("train val", 7, ("test", 7))],
)
def test_which_rows_are_scored(names, test, scored):
    table = {**orders(40), "split": np.resize(names.split(), 40)}
    trained = gn.train(table, target="delay", test=test and orders(test), epochs=1)
    assert (trained.test.split, len(trained.test.truths)) == scored and "split" not in trained.model.columns


def test_a_comma_that_could_be_either_is_settled_by_the_table_or_refused():
    def read(**columns):
        return read_splits(columns, [])["all"].numbers("a").tolist()

    assert read(a=["1,250", "2"], b=["0,5", "1"]) == [1.25, 2]
    assert read(a=["1,250", "2"], b=["0.5", "1"]) == [1250, 2]
    with pytest.raises(gn.InputError, match=r"could be 1\.25 or 1250"):
        read(a=["1,250", "2"])


@pytest.mark.parametrize(
    ("name", "values", "kind", "classes"),
    [("y", [3, 8], None, 2), ("y", [0, 1, 2], None, 3), ("y", [3, 4, 5], None, 0), ("y", [3, 4, 5], "classes", 3)],
)
def test_whether_a_target_is_classes_or_a_number(name, values, kind, classes):
    table = {"x": np.linspace(0, 1, 6 * len(values)), name: values * 6}
    assert len(gn.train(table, target=name, kind=kind, epochs=1).model.classes) == classes


def test_contributions_add_up_and_find_the_columns_that_matter(delay):
    held = orders(seed=1)
    found = gn.explain(delay, held)
    average = delay.module(torch.tensor(delay.inputs.average).float()).item() * delay.target.std + delay.target.mean
    np.testing.assert_allclose(found.contributions.sum(1) + average, delay.predict(held).values, atol=0.05)
    assert list(found.importance)[:2] == ["weight", "town"]
    losses = dict(zip(found.columns, found.losses, strict=True))
    assert losses["town"].low > 20 * abs(losses["noise"].value)


def test_the_audit_finds_a_leak_copies_and_a_weak_group_and_accuses_no_clean_table(late, delay):
    held = orders(600, seed=1)
    for model in (late, delay):
        report = gn.audit(model, held, groups="town", only="data,accuracy,groups")
        assert report.decision == "pass" and not report.failures("data,accuracy")
    leaky = gn.train(orders(), target="late", epochs=3).model
    assert gn.audit(leaky, held)["data.leak"].details["leaking"] == ["delay"]
    copied = {name: np.concatenate([cells, cells[:30]]) for name, cells in held.items()}
    finding = gn.audit(late, {**copied, "split": ["train"] * 300 + ["test"] * 330})["data.duplicates"]
    assert (finding.status, finding.value) == ("problem", 30 / 330)
    leeds = held["town"] == "Leeds"
    held |= {"late": np.where(leeds, "no", held["late"]), "delay": held["delay"] + 2 * leeds}
    for model in (late, delay):
        finding = gn.audit(model, held, groups="town")["groups"]
        assert (finding.status, finding.details["worst_group"]["group"]) == ("problem", "town = Leeds")


def test_rows_that_repeat_by_chance_are_not_copies():
    draws = np.random.default_rng(0)
    table = {name: draws.choice(["a", "b"], 200) for name in "xyz"}
    model = gn.train(table, target="z", epochs=1).model
    assert gn.audit(model, table, only="data.duplicates").status == "inconclusive"


def test_the_commands_from_training_to_the_report(run, tmp_path):
    table = orders()
    table["town"] = np.where(table["town"] == "Leeds", "=<script>", table["town"])
    path = write(tmp_path / "t.csv", table)
    status, out, _ = run(
        "train", path, "--target", "LATE", "--ignore", "delay", "--net", "8,4", "--epochs", 3, "--json"
    )
    assert status == 0 and json.loads(out)["parameters"] == 6 * 8 + 8 + 8 * 4 + 4 + 4 * 2 + 2
    assert json.loads(run("summary", "model.safetensors", "--json")[1])["weights"] == 88
    answers = json.loads(run("predict", "model.safetensors", path, "--out", "p.csv", "--json")[1])
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["prediction"] for row in rows] == [answer["label"] for answer in answers]
    assert [row["noise"] for row in rows] == table["noise"].astype(str).tolist()
    assert {row["town"] for row in rows} == {"Zürich", "Porto", "'=<script>"}
    assert "ROC AUC" in run("evaluate", "model.safetensors", path)[1]
    assert "weight" in run("explain", "model.safetensors", path)[1] and (tmp_path / "explanation.png").exists()
    assert run("audit", "model.safetensors", path, "--groups", "town", "--fail-on", "data.leak")[0] == 0
    assert "<script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    for arguments, message in {
        ("train", path): "Name the column to predict with --target",
        ("train", path, "--target", "lat"): "The closest is 'late'",
        ("train", path, "--target", "late", "--size", 8): "--size does not apply",
        ("train", path, "--target", "late", "--net", "99999,99999"): "at most 200,000,000 weights",
        ("predict", "model.safetensors", path, "--out", path): "would be lost",
        ("predict", "model.safetensors", write(tmp_path / "u.csv", {"town": "ab", "noise": "12"})): "lacks 'placed'",
        ("attack", "model.safetensors", "digits"): "is a table model",
    }.items():
        status, _, error = run(*arguments)
        assert status == 2 and message in error


def test_a_saved_model_predicts_the_same(late, tmp_path):
    np.testing.assert_array_equal(
        gn.load(late.save(tmp_path / "m.safetensors")).predict(orders()).logits, late.predict(orders()).logits
    )


def test_hidden_layers_for_images(tmp_path):
    trained = gn.train("digits", net="64,32", size=8, epochs=4)
    assert gn.load(trained.save(tmp_path / "m.safetensors")).summary().weights == 64 * 64 + 64 * 32 + 32 * 10
    assert trained.test.accuracy > 0.8


def test_penguins_with_their_missing_cells(real_data):
    table = read_splits(real_data / "tables" / "penguins.csv", ["species"])["all"]
    splits = np.where(np.random.default_rng(0).random(len(table)) < 0.3, "test", "train")
    assert gn.train({**table.columns, "split": splits}, target="species").test.accuracy >= 0.97


def test_one_row_gives_an_error_without_an_interval():
    scores = Regression(np.array([3.0]), np.array([5.0]), "test", 0.0)
    assert (scores.to_dict()["rmse"], scores.to_dict()["interval"]) == (2, None) and "no interval" in scores.text()
