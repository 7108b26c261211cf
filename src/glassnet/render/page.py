"""The report as one self-contained page."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from glassnet.render.pictures import data_uri


def percent(share: float) -> str:
    """Whole per cent, except where that would pass for all or none."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{round(share * 100):d}%"


def report_page(report: Any, **told: Any) -> str:
    pages = Environment(
        loader=PackageLoader("glassnet.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(data_uri=data_uri, percent=percent)
    return pages.get_template("report.html").render(report=report, **told)
