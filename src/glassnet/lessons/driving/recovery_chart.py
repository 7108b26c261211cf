"""Recovery against the size of the push."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from glassnet.core.intervals import Estimate
from glassnet.render.figures import BLUE, GREY, ORANGE


def recovery_chart(
    sizes: Sequence[float], turn_a_metre: float, curves: Mapping[str, Sequence[Estimate]], remark: str
) -> Figure:
    """Two networks' curves, each with its 95% band, and last the driver's."""
    figure = Figure(figsize=(6.6, 4.2), layout="constrained")
    axis = figure.subplots()
    *networks, (name, driver) = curves.items()
    for (label, shares), colour, style in zip(networks, (BLUE, ORANGE), ("o-", "s--"), strict=True):
        axis.plot(sizes, [share.value for share in shares], style, ms=5, color=colour, label=label)
        axis.fill_between(sizes, [s.low for s in shares], [s.high for s in shares], color=colour, alpha=0.15, lw=0)
    axis.plot(sizes, [share.value for share in driver], ":", color=GREY, label=name)
    axis.set_xticks(sizes, [f"{size:g} m\n{size * turn_a_metre:.2g} rad" for size in sizes])
    axis.set(xlabel=f"push, sideways and outward ({driver[0].n} of each size; bands are 95% intervals)")
    axis.set(ylabel="on the road, and back in the centre", ylim=(-0.03, 1.03))
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="lower left")
    axis.set_title("A driver who never errs teaches no recovery", fontweight="bold", pad=22)
    axis.text(0.5, 1.02, remark, ha="center", transform=axis.transAxes)
    return figure
