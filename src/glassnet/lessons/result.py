"""What one teaching experiment found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from glassnet.core.json_values import plain
from glassnet.render.paged import FigureResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Lesson(FigureResult):
    claim: str  # what the lesson sets out to show
    holds: bool  # whether this run showed it
    found: str  # this run's figures, in words
    numbers: Mapping[str, Any]
    draw: Callable[[], "Figure"]
    name: str = ""

    def __repr__(self) -> str:
        return self.text()

    def text(self) -> str:
        return f"{self.headline}\n{self.found}"

    @property
    def headline(self) -> str:
        return self.claim if self.holds else f"This run did not bear out the claim: {self.claim}"

    def to_dict(self) -> dict[str, Any]:
        words = {"lesson": self.name, "claim": self.claim, "holds": self.holds, "found": self.found}
        return {**words, "numbers": plain(self.numbers)}

    def made_from(self) -> Sequence[object]:
        return ()

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.lessons.charts import captioned

        return captioned(self.draw(), self.headline, self.found)
