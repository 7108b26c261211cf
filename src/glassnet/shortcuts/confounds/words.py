"""The cause of a confound in words: phrases that fit one class's images and not the others'."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core.errors import Unsupported
from glassnet.core.intervals import Estimate
from glassnet.core.status import decide, looking_early, looks
from glassnet.data import Dataset
from glassnet.data.dataset import rank_in_class
from glassnet.data.images.photos import THUMBNAIL, open_photo
from glassnet.data.labels import plain
from glassnet.shortcuts.confounds.baseline import excess
from glassnet.shortcuts.confounds.survey import Survey

if TYPE_CHECKING:
    from glassnet.models.encoders.siglip import Siglip

SEARCHED, SEARCHED_FEWEST, SEARCHED_MOST = 48, 8, 16  # images: in all, and of a class
FIRST, CONFIRMED = 12, 32  # images of a class on which a phrase is counted: to begin with, and at most
SAID = 0.5  # the gap from which a phrase is reported
MOST_CLASSES, MOST_PHRASES, FIRST_CLASSES = 12, 8, 3
LEAD = 1 / 117  # by which a phrase must beat "none of these": one logit, at SigLIP's learned temperature
RARE_FIELD = 0.1  # a field with less of the images than this is a misreading, and its groups are not tried
WORTH_CONFIRMING = 0.45  # the gap on the searched images


@dataclass(frozen=True)
class Phrase:
    text: str
    group: str
    noun: str = field(default="", compare=False)

    @property
    def whole(self) -> str:
        return f"{self.noun} {self.text}".strip()

    @property
    def cue(self) -> str | None:
        """The --allow that covers it."""
        return vocabulary()["groups"].get(self.group, {}).get("cue")

    def restates(self, name: str) -> bool:
        """Whether the phrase is the class's own name: as `forest` is, and `snow leopard` is not, of a place."""
        own, said = (
            {word.removesuffix("s") for word in re.findall(r"[^\W\d]{3,}", plain(t))} for t in (name, self.text)
        )
        return bool(own) and own <= said


@dataclass(frozen=True, eq=False)
class Attribute:
    """A phrase that was chosen for a class on some images, counted on others."""

    label: int
    phrase: Phrase
    data: Dataset
    fits: np.ndarray

    @property
    def rates(self) -> tuple[float, float]:
        """In its class, and in the rest."""
        inside = self.data.labels == self.label
        return float(self.fits[inside].mean()), float(self.fits[~inside].mean())

    @property
    def gap(self) -> Estimate:
        return excess(self.fits, self.data.labels == self.label)


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, eq=False)
class Words:
    survey: Survey
    siglip: "Siglip"

    @cached_property
    def classes(self) -> list[int]:
        """All of them, or those that a border gives away most."""
        skills = self.survey.skills["border"]
        return sorted((c for c in skills if c is not None), key=lambda c: -skills[c].value)[:MOST_CLASSES]

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Strongest first."""
        return self.counted(self.candidates, self._halves[1], SAID)

    @cached_property
    def _halves(self) -> tuple[Dataset, Dataset]:
        """The images that are searched, and those that confirm."""
        data, shots = self.survey.data, self.survey.shots
        rows = data.shuffled_rows(self.survey.seed)
        rows = rows[np.sort(np.unique(shots[rows], return_index=True)[1])]  # one image of each shot
        rows = rows[np.isin(data.labels[rows], self.classes)]
        labels, turn = data.labels[rows], rank_in_class(data.labels[rows])
        each = np.clip(SEARCHED // len(self.classes), SEARCHED_FEWEST, SEARCHED_MOST)
        first = turn < np.minimum(each, np.bincount(labels)[labels] // 2)
        return data[rows[first]], data[rows[~first & (turn < each + CONFIRMED)]]

    @cached_property
    def candidates(self) -> list[Attribute]:
        """The phrases that stand out on the searched images, strongest first."""
        searched = self._halves[0]
        if len(np.unique(searched.labels)) < 2:
            return []
        fitting = self.fitting(searched)
        names = [searched.classes[c] for c in self.classes]
        # If many classes are named after a group's phrases, then that group is what the labels are about.
        topics = {
            p.group
            for p in fitting
            if 4 * sum(any(q.restates(n) for q in fitting if q.group == p.group) for n in names) >= len(names)
        }
        found = [
            Attribute(int(c), phrase, searched, fits)
            for phrase, fits in fitting.items()
            for c in np.unique(searched.labels[fits])
            if phrase.group not in topics and not phrase.restates(searched.classes[c])
        ]
        return [a for a in _strongest(found)[:MOST_PHRASES] if a.gap.value >= WORTH_CONFIRMING]

    def counted(self, attributes: list[Attribute], data: Dataset, limit: float) -> list[Attribute]:
        """The same phrases on other images: up to `CONFIRMED` of each one's class, and at least as many of the rest.

        It begins with the classes of the first few, and stops once a gap is surely past the `limit`. A class is left
        once all of its gaps surely fall short."""
        if not attributes:
            return []
        rows, undecided = data.shuffled_rows(self.survey.seed), list(dict.fromkeys(a.label for a in attributes))
        labels, turn, counts = data.labels[rows], rank_in_class(data.labels[rows]), dict[int, int]()
        for part in looks(CONFIRMED, FIRST):
            counts |= dict.fromkeys(undecided[: None if part.start else FIRST_CLASSES], part.stop)
            own, rest = rows[turn < [counts.get(c, 0) for c in labels]], rows[~np.isin(labels, list(counts))]
            seen = data[np.concatenate([own, rest[: part.stop]])]
            fitting = self.fitting(seen)
            found = [Attribute(a.label, a.phrase, seen, fitting[a.phrase]) for a in attributes if a.label in counts]
            with looking_early():
                statuses = [decide(a.gap, limit) for a in found]
            doubted = {a.label for a, status in zip(found, statuses, strict=True) if status != "ok"}
            undecided = [c for c in undecided if c in doubted or c not in counts]
            if "problem" in statuses or not undecided:
                break
        return _strongest(found)

    def fitting(self, data: Dataset) -> dict[Phrase, np.ndarray]:
        """For each phrase that fits any of the images, whether it fits each."""
        fields, groups = vocabulary()["fields"], vocabulary()["groups"]
        images = self.siglip.images(map(open_photo, data.sources))
        found: dict[Phrase, np.ndarray] = defaultdict(lambda: np.zeros(len(data), dtype=bool))

        def choose(rows: np.ndarray, group: str, noun: str, phrases: list[str], none: list[str]) -> np.ndarray:
            scores = images[rows] @ self.siglip.texts([f"{noun} {text}" for text in phrases + none]).T
            scores[:, len(phrases) :] += LEAD
            for row, best in zip(rows, scores.argmax(1), strict=True):
                if best < len(phrases):
                    found[Phrase(phrases[best], group, noun)][row] = True
            return scores.argmax(1)

        media, usual = (
            {t: name for name, each in fields.items() for t in each.get(key, [])} for key in ("media", "plain")
        )
        taken = np.array([*media.values(), *usual.values()])[
            choose(np.arange(len(data)), "medium", "", [*media], [*usual])
        ]
        for name, group in groups.items():
            for kind in group["fields"]:
                if (taken == kind).mean() >= RARE_FIELD:
                    choose(np.flatnonzero(taken == kind), name, fields[kind]["noun"], group["phrases"], group["none"])
        self.siglip.save()
        return found


def words_for(survey: Survey, device: str | None, *, wanted: bool = True) -> tuple[Words | None, str]:
    """For photos, unless the user declines; else why there are none."""
    if not wanted or survey.usual_side <= THUMBNAIL:
        return None, ""
    from glassnet.models.encoders.siglip import Siglip

    try:
        return Words(survey, Siglip(device)), ""
    except Unsupported as reason:
        return None, f"The search for a cause in words was skipped: {reason}"


def _strongest(attributes: list[Attribute]) -> list[Attribute]:
    return sorted(attributes, key=lambda attribute: -attribute.gap.value)
