"""What the checks of the data alone share, each computed once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from glassnet.auditing.phrases import count
from glassnet.auditing.runner import last_part
from glassnet.core.errors import InputError
from glassnet.data import Dataset, Frame, ImageStore
from glassnet.data.images.near_duplicates import THUMBNAIL
from glassnet.data.images.photos import open_photo
from glassnet.render.pictures import short
from glassnet.shortcuts.confounds import Survey

if TYPE_CHECKING:
    from glassnet.auditing.model.evidence import Evidence

SHOWN = 192  # px


@dataclass(frozen=True, eq=False, kw_only=True)
class DataEvidence:
    data: Dataset  # every split
    seed: int
    thorough: bool
    words: bool
    allowed: Sequence[str]  # cues
    device: str | None  # for the encoders
    _unreadable: list[dict[str, str]] = field(default_factory=list)
    unit: ClassVar[str] = "image"

    @property
    def with_model(self) -> "Evidence | None":
        return None

    @cached_property
    def survey(self) -> Survey:
        survey = Survey.of(self.data, seed=self.seed, thorough=self.thorough)
        self._unreadable.extend(survey.data.skipped)
        return survey

    @cached_property
    def scored_survey(self) -> Survey | None:
        """Of the scored split by itself, if `survey` has none of it."""
        scored = self.data.scored()
        if scored.splits[0] in self.survey.data.splits or len(np.unique(scored.labels)) < 2:
            return None
        with suppress(InputError):  # too little of it can be read; the other split is judged all the same
            survey = Survey.of(scored, seed=self.seed, thorough=self.thorough)
            self._unreadable.extend(survey.data.skipped)
            return survey
        return None

    def name(self, label: int) -> str:
        return short(self.data.classes[label])

    def whole_photo(self, source: Any) -> np.ndarray:
        """For the page: all of the stored photo, in a square."""
        photo = open_photo(source)
        side = min(max(photo.size), SHOWN)
        return Frame((side, side), letterbox=True, fill=(255, 255, 255)).view(photo, (side, side))

    def thumbnails(self, data: Dataset) -> ImageStore:
        """For the search for copies. The survey has made those of its own images."""
        known: dict[Path, np.ndarray] = {}
        with suppress(InputError):  # copies can be sought where classes cannot be compared
            seen = zip(self.survey.data.sources, self.survey.glances.prints, strict=True)
            known = {source: levels for source, levels in seen if isinstance(source, Path)}
        return self.decode(data, THUMBNAIL, known)

    def decode(self, data: Dataset, frame: Frame, known: Mapping[Path, np.ndarray] | None = None) -> ImageStore:
        """Further images. The report will name those that cannot be read."""
        images = ImageStore.of(data, frame, known)
        self._unreadable.extend(images.data.skipped)
        return images

    def skipped(self) -> tuple[dict[str, str], ...]:
        """Every image that a check wanted and could not use."""
        return tuple({(e["path"], e["reason"]): e for e in (*self.data.skipped, *self._unreadable)}.values())

    def about_model(self) -> dict[str, Any]:
        return {}

    def about_data(self) -> dict[str, Any]:
        return self._about(self.data)

    def notes(self) -> list[str]:
        notes = [] if self.with_model else ["No model was given, so only the data was checked."]
        if self.data.passed_over:
            notes.append(f"Passed over, as no labelled images: {'; '.join(self.data.passed_over)}.")
        if skipped := len(self.skipped()):
            notes.append(f"{count(skipped, 'image')} could not be used; the end of this report names them.")
        return notes

    def _about(self, data: Dataset) -> dict[str, Any]:
        classes = len(np.unique(data.labels))
        return {"name": last_part(self.data.origin), "split": data.split_names(), "n": len(data), "classes": classes}
