"""How ALVINN drove, and how it took being pushed."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core.files import PathLike, all_or_none, check_output, write_bytes
from glassnet.core.intervals import Estimate, paired_difference, proportion

if TYPE_CHECKING:
    from glassnet.lessons.driving.dashboard import Shot


@dataclass(frozen=True, eq=False)
class Recovery:
    """After each push, did the van stay on the road and return to the centre?"""

    standard: np.ndarray  # pushes of 0.5 to 1 m sideways with 0.10 to 0.15 rad
    by_size: np.ndarray  # sizes x pushes

    @property
    def estimate(self) -> Estimate:
        return proportion(self.standard)

    def to_dict(self) -> dict[str, Any]:
        return _figure(self.estimate) | {"by_size": [_figure(proportion(back)) for back in self.by_size]}


@dataclass(frozen=True, eq=False, repr=False)
class Drive:
    weights: int  # without biases
    recovery: bool  # did the network that drove learn from recovery views?
    minutes: float  # beside the driver
    mph: int
    miles: float
    departures: int
    mean_offset: float  # metres from the centre line
    worst_offset: float
    with_views: Recovery
    without_views: Recovery
    driver: Recovery  # what the tyres allow
    sizes: tuple[float, ...]  # of the pushes in `by_size`, in metres
    turn_a_metre: float  # the radians that go with them
    verge: float  # the offset at which a wheel leaves the road
    directions: np.ndarray  # the steering that each output stands for
    film: tuple["Shot", ...]

    def __repr__(self) -> str:
        return f"Drive({self.miles:g} miles, departures={self.departures}, recovered={self.recovered:.0%})"

    @property
    def estimate(self) -> Estimate:
        return (self.with_views if self.recovery else self.without_views).estimate

    @property
    def recovered(self) -> float:
        return self.estimate.value

    @property
    def pilots(self) -> dict[str, Recovery]:
        return {"With recovery views": self.with_views, "Without": self.without_views, "The driver": self.driver}

    @property
    def remark(self) -> str:
        """Where the two curves part: the first size at which the interval of their difference leaves out zero."""
        gaps = map(paired_difference, self.with_views.by_size, self.without_views.by_size)
        gap = next((at for at, found in enumerate(gaps) if not found.low <= 0 <= found.high), None)
        if gap is None:
            return "No size of push shows a clear gap."
        if gap <= 1:
            return "Even the smallest pushes show a gap."
        return f"Small pushes, up to {self.sizes[gap - 1]:g} m, show no clear gap."

    def to_dict(self) -> dict[str, Any]:
        names = ("weights", "recovery", "minutes", "mph", "miles", "departures", "mean_offset", "worst_offset")
        return {
            **{name: getattr(self, name) for name in names},
            **_figure(self.estimate),
            "sizes": [{"metres": size, "radians": round(size * self.turn_a_metre, 6)} for size in self.sizes],
            "with_views": self.with_views.to_dict(),
            "without_views": self.without_views.to_dict(),
            "driver": self.driver.to_dict(),
            "remark": self.remark,
        }

    @all_or_none()
    def save(self, path: PathLike) -> Path:
        """The animation, and beside it the chart of recovery."""
        from glassnet.lessons.driving.dashboard import animation

        path, chart = drive_paths(path)
        write_bytes(path, animation(self.film, directions=self.directions, verge=self.verge))
        write_bytes(chart, self._repr_png_())
        return path

    def _repr_png_(self) -> bytes:
        from glassnet.lessons.driving.recovery_chart import recovery_chart
        from glassnet.render.figures import figure_bytes

        curves = {name: [proportion(back) for back in pilot.by_size] for name, pilot in self.pilots.items()}
        return figure_bytes(recovery_chart(self.sizes, self.turn_a_metre, curves, self.remark))


def drive_paths(path: PathLike) -> tuple[Path, Path]:
    """The animation's and the chart's, once both are known to be writable."""
    path = check_output(path, suffixes=(".gif",))
    return path, check_output(path.with_suffix(".recovery.png"))


def _figure(share: Estimate) -> dict[str, Any]:
    return {"recovered": share.value, "interval": [share.low, share.high], "n": share.n}
