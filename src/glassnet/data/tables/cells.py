"""What a table's cells mean: numbers and dates, however a locale or a spreadsheet spelled them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from math import isfinite

from dateutil import parser

EITHER = frozenset({"NA", "Na", "na", "Nan", "Nat", "null", "-"})  # missing; or North America, sodium, a negative test
MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "?", "-", "--", "–", "—", "."})
MARKS = ".,"
FIRST_YEAR = 1976  # 76 is 1976 and 75 is 2075, unless a column shows otherwise
SHORT_YEAR = re.compile(r"\d\d?[-/. ]+\w+[-/., ]+(\d\d)([t, ].*)?", re.IGNORECASE)
PLAIN = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
CURRENCY = re.compile(r"^([+-]?)[$€£¥₹]\s?|\s?[$€£¥₹]$")
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|(?P<short>\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)"
    r"|\d\d?[-. ]+[a-z]{3,9}[-., ]+\d\d(\d\d)?|[a-z]{3,9}\.? \d\d?,? \d{4})([t, ]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def lacks_value(cell: str) -> bool:
    """Among numbers or dates, `None` is missing too. Among text it may be an answer."""
    return is_missing(cell) or cell.casefold() == "none"


def number(cell: str, mark: str) -> float | None:
    """The cell's value if `mark` is the decimal mark, or None. 12% is 0.12, as a spreadsheet stores it."""
    if mark == "." and PLAIN.fullmatch(cell):  # nearly every cell, and five times as fast
        return float(cell)
    text = CURRENCY.sub(r"\1", re.sub(r"^\((.+)\)$", r"-\1", cell).replace("\N{MINUS SIGN}", "-"))
    if not (found := _pattern(mark).fullmatch(text)):
        return None
    value = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))
    return (value / 100 if found["percent"] else value) if isfinite(value) else None


@cache
def _pattern(mark: str) -> re.Pattern[str]:
    gap = rf"[{MARKS.replace(mark, '')}\s'\N{{RIGHT SINGLE QUOTATION MARK}}]"
    whole = rf"([1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}}|\d+)"  # India groups in twos
    return re.compile(rf"[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?(?P<percent>\s?%)?")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: `0,25` proves the comma, and `1,250` nothing."""
    proven: set[str] = set()
    for cell in cells:
        if "." in proven and PLAIN.fullmatch(cell):
            continue
        if "." in cell or "," in cell:
            fitting = [mark for mark in MARKS if number(cell, mark) is not None]
            proven.update(fitting if len(fitting) == 1 and not DATE.fullmatch(cell) else ())
    return proven


def likeliest_mark(cells: Iterable[str]) -> str:
    """The point, unless the cells prove the comma alone."""
    return "," if decimal_marks(cells) == {","} else "."


def first_year(cells: Iterable[str]) -> int:
    """The start of the hundred years in which a column's years of two digits lie together, as birthdays from 40 to 05
    do. Today's date plays no part, or a saved model's answers would change at New Year."""
    years = sorted({int(found[1]) for cell in set(cells) if (found := SHORT_YEAR.fullmatch(cell))})
    gaps = {year: (year - before - 1) % 100 for before, year in zip(years[-1:] + years, years, strict=False)}
    earliest = max(gaps, key=gaps.__getitem__, default=0)
    unbroken = all(year < FIRST_YEAR % 100 for year in years) and earliest == min(years, default=0) < 30
    return FIRST_YEAR if unbroken else min(FIRST_YEAR, 1900 + earliest - gaps[earliest] // 4)


@cache
def _parser(start: int) -> parser.parser:
    class Century(parser.parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if year >= 100 or century_specified else start + (year - start) % 100

    return parser.parser(Century())


def days(cell: str, *, day_first: bool, first_year: int = FIRST_YEAR) -> float | None:
    """A date as days since 1970, or None. `day_first` is how 03/04/2026 is read; 13/04/2026 fits one way only."""
    if not (found := DATE.fullmatch(cell)):
        return None
    short = found["short"]
    if short and int(re.split(r"[-/.]", short)[day_first]) > 12:
        return None
    try:
        moment = _parser(first_year).parse(cell, dayfirst=day_first and bool(short))
    except (ValueError, OverflowError):
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)).total_seconds() / 86_400
