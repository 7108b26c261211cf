"""Which of a table's columns a model's answers rest on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core.intervals import Estimate
from glassnet.render.paged import FigureResult
from glassnet.render.pictures import short
from glassnet.render.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN, ROWS_LISTED = 20, 100


@dataclass(frozen=True, eq=False)
class Importance(FigureResult):
    columns: tuple[str, ...]
    contributions: np.ndarray = field(repr=False)  # N x columns; a row's add up to its answer less an average row's
    answers: tuple[str, ...] = field(repr=False)  # what each row's contributions are toward
    first_row: tuple[str, ...] = field(repr=False)  # its cells
    unit: str  # of the contributions
    losses: tuple[Estimate, ...] | None = field(repr=False)  # the rise with each column shuffled; needs the truth
    loss_name: str = field(repr=False)
    origin: str = field(repr=False)

    @property
    def importance(self) -> dict[str, float]:
        """Each column's mean contribution, sign aside; largest first."""
        sizes = np.abs(self.contributions).mean(0)
        return {self.columns[i]: float(sizes[i]) for i in np.argsort(-sizes, kind="stable")}

    def to_dict(self) -> dict[str, Any]:
        shuffled = {
            name: {"shuffled": loss.value, "interval": [loss.low, loss.high]}
            for name, loss in zip(self.columns, self.losses or (), strict=False)
        }
        rows = zip(self.answers, self.contributions[:ROWS_LISTED].tolist(), strict=False)
        return {
            "n": len(self.contributions),
            "unit": self.unit,
            "columns": [
                {"column": n, "importance": size, **shuffled.get(n, {})} for n, size in self.importance.items()
            ],
            "rows": [{"answer": a, "contributions": dict(zip(self.columns, row, strict=True))} for a, row in rows],
        }

    def text(self) -> str:
        rows = [
            ["Column", f"Moves the answer by ({self.unit})"]
            + [f"Shuffled: rise in {self.loss_name}"] * bool(self.losses)
        ]
        for entry in self.to_dict()["columns"][:SHOWN]:
            loss = ["{:.3g} ({:.3g} to {:.3g})".format(entry["shuffled"], *entry["interval"])] if self.losses else []
            rows.append([entry["column"], f"{entry['importance']:.3g}", *loss])
        return aligned(rows, numeric=len(rows[0]) - 1)

    def made_from(self) -> Sequence[object]:
        return [self.origin]

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.tasks.tabular.importance_plot import Panel, column_bars

        ranked = list(self.importance.items())[:SHOWN]
        order, count = [self.columns.index(name) for name, _ in ranked], len(self.contributions)
        panels = [Panel(f"Over {count:,} rows", f"mean effect ({short(self.unit)})", [s for _, s in ranked])] * (
            count > 1
        )
        if self.losses:
            losses = [self.losses[i] for i in order]
            reach = [loss.high - loss.value for loss in losses]
            panels.append(
                Panel("With the column shuffled", f"rise in {self.loss_name}", [x.value for x in losses], reach)
            )
        cells = [short(self.first_row[i]) or "missing" for i in order]
        effects = self.contributions[0, order].tolist()
        panels.append(Panel(f"Row 1: {short(self.answers[0])}", f"effect ({short(self.unit)})", effects, cells=cells))
        return column_bars([short(name) for name, _ in ranked], panels)
