"""No row of a table is lost without a word."""

import pytest
from openpyxl import Workbook

import glassnet as gn
from glassnet.data.tables.rows import read_splits

ROWS = ["Partial,60,1.5", "Revision,70,2.25", "Partial,80,3"]


def first_column(path):
    return read_splits(path, ["operation"])["all"].columns["operation"]


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        (["Total,210,6.75"], 3),
        (["TOTAL:,70,6.8", "Source: the ward"], 3),
        (["Total,,"], 3),
        (["Total,55,2"], 4),
        (["Total,55,2", "Total,265,8.75"], 5),
    ],
)
def test_only_a_single_last_row_that_holds_the_sums_is_a_total(tmp_path, last, kept):
    (tmp_path / "t.csv").write_text("\n".join(["operation,age,hours", *ROWS, *last]))
    assert len(first_column(tmp_path / "t.csv")) == kept


@pytest.mark.parametrize("stray", [[1], [1, 6], [8]])
@pytest.mark.parametrize("separator", ",;")
def test_a_stray_quotation_mark_is_an_error_that_names_its_line(tmp_path, stray, separator):
    rows = [separator.join(["a", str(i), '"blurred' if i in stray else "fine"]) for i in range(10)]
    (tmp_path / "t.csv").write_text("\n".join([separator.join(["operation", "age", "note"]), *rows, ""]))
    with pytest.raises(gn.InputError, match=f"Line {stray[0] + 2} .* quotation mark"):
        first_column(tmp_path / "t.csv")


def test_a_quoted_cell_may_have_several_lines(tmp_path):
    (tmp_path / "t.csv").write_text('operation,age,note\na,1,"12 High St\nLeeds, LS1, UK\nrear door"\nb,2,x\n')
    assert first_column(tmp_path / "t.csv") == ["a", "b"]


def test_a_hidden_sheet_is_passed_over(tmp_path):
    book = Workbook()
    for sheet, value in ((book.active, "old"), (book.create_sheet(), "new")):
        sheet.append(["operation", "age"])
        sheet.append([value, 1])
    book.active, book.worksheets[0].sheet_state = 1, "hidden"
    book.save(tmp_path / "t.xlsx")
    assert first_column(tmp_path / "t.xlsx") == ["new"]
