"""What a finding shows on the page. Each kind has a macro of its name in templates/exhibits.html."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Tile:
    image: np.ndarray  # H x W x 3, uint8
    alt: str
    caption: str = ""
    verdict: str = ""  # what the model said
    tone: Literal["right", "wrong", ""] = ""


@dataclass(frozen=True)
class Card:
    """Pictures that are read together."""

    tiles: Sequence[Tile]
    title: str = ""
    source: str = ""


@dataclass(frozen=True)
class Gallery:
    title: str
    cards: Sequence[Card]
    note: str = ""
    shown: int = 12  # the rest are folded away
    kind = "gallery"


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    interval: tuple[float, float]
    n: int
    flagged: bool = False


@dataclass(frozen=True)
class Bars:
    """Shares from 0 to 1, each with its interval."""

    title: str
    bars: Sequence[Bar]
    note: str = ""
    threshold: float | None = None
    shown: int = 12
    kind = "bars"


@dataclass(frozen=True)
class Curves:
    """Up to three lines of shares, over evenly spaced steps. The first is the subject and the second its control."""

    title: str
    axis: str
    steps: Sequence[str]
    lines: Mapping[str, Sequence[float]]
    note: str = ""
    kind = "curves"


@dataclass(frozen=True)
class Matrix:
    """Counts, true class down and predicted class across."""

    title: str
    labels: Sequence[str]
    counts: Sequence[Sequence[int]]
    note: str = ""
    kind = "matrix"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    kind = "table"


Exhibit = Gallery | Bars | Curves | Matrix | Table
