"""Every image behind each finding of a report."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from glassnet.auditing.report import Report
from glassnet.core.errors import InputError
from glassnet.data.images.photos import Unreadable, open_photo
from glassnet.lab.schemas import Schema
from glassnet.lab.subjects import Subjects
from glassnet.render.pictures import data_uri

PAGE = 24


class Place(Schema):
    """A page of a finding's images, or one of them. No request names a path."""

    finding: Annotated[int, Field(ge=0)]
    at: Annotated[int, Field(ge=0)] = 0


def routes(report: Report | None, home: Path, subjects: Subjects) -> APIRouter:
    """A path starts from the working folder, as it did for the audit, or else from `home`."""
    router, findings = APIRouter(prefix="/findings"), [f for f in (report.findings if report else ()) if f.examples]

    def listed(asked: Place, count: int) -> list[tuple[int, dict[str, str], Path]]:
        if asked.finding >= len(findings) or asked.at >= len(findings[asked.finding].examples):
            raise InputError("The report has no such image. Reload the page.")
        part = enumerate(findings[asked.finding].examples[asked.at :][:count], asked.at)
        return [(at, each, path if (path := Path(each["path"])).exists() else home / path) for at, each in part]

    @router.post("")
    def overview() -> dict[str, Any] | None:
        told = [{"title": f.title, "status": f.badge, "summary": f.summary, "count": len(f.examples)} for f in findings]
        if report is None:
            return None
        own = "own" in subjects.titles
        other = own and subjects["own"].sha256 != report.model.get("sha256")
        return {"other_model": other, "verdict": report.verdict, "findings": told, "page": PAGE, "model": own}

    @router.post("/images")
    def images(asked: Place) -> list[dict[str, Any]]:
        return [{**each, "at": at, "picture": _thumbnail(path)} for at, each, path in listed(asked, PAGE)]

    @router.post("/open")
    def for_inspect(asked: Place) -> dict[str, str]:
        ((_, each, path),) = listed(asked, 1)
        return {"model": "own", "photo": subjects["own"].add(path, each["path"], each.get("label"))}

    return router


def _thumbnail(path: Path) -> str | None:
    try:
        return data_uri(np.asarray(open_photo(path).convert("RGB")), side=160)
    except Unreadable:
        return None
