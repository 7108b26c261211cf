"""The sample of a data set that the blind baselines are fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassnet.core.errors import InputError, Unsupported
from glassnet.data import Dataset
from glassnet.data.dataset import rank_in_class
from glassnet.data.labels import plain
from glassnet.shortcuts.confounds.baseline import Baseline, Guesses, Skills, excess
from glassnet.shortcuts.confounds.columns import OURS, Column, suspect_columns
from glassnet.shortcuts.confounds.shots import find_shots
from glassnet.shortcuts.confounds.views import BAND, FILE_FACTS, SIDE, ImageViews, levels, views

IMAGES, FEWEST_EACH, MOST_EACH = 900, 40, 200
THOROUGH = 10  # times as many
FOLDS = 8
CARRIERS = 0.25  # the least share of a class on which a cue is looked for
STANDS_OUT = 0.4  # a skill


@dataclass(frozen=True, eq=False)
class Survey:
    glances: ImageViews
    seed: int

    @classmethod
    def of(cls, data: Dataset, *, seed: int, thorough: bool = False) -> "Survey":
        """Of the images that a model learns from: a test split without the confound must not hide it."""
        trained = data.splits == "train"
        inside, outside = (np.bincount(data.labels, side) for side in (trained, ~trained))
        data = data[trained] if (inside >= np.minimum(outside, FEWEST_EACH)).all() else data
        if len(np.unique(data.labels)) < 2:
            raise Unsupported("The images are all of one class.")
        glances = ImageViews.of(sample(data, seed, times=THOROUGH if thorough else 1))
        if len(np.unique(glances.data.labels)) < 2:
            last = glances.data.skipped[-1]
            raise InputError(
                f"The images that can be read are all of one class, {data.classes[glances.data.labels[0]]!r}. Of the "
                f"others, '{last['path']}': {last['reason']}. Check the files."
            )
        return cls(glances, seed)

    @property
    def data(self) -> Dataset:
        return self.glances.data

    @property
    def usual_side(self) -> float:
        """Of the stored photos: the longer one."""
        return float(np.median(self.glances.files[:, 0]))

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {f"column {name}": column for name, column in suspect_columns(self.data).items()}

    @property
    def restating_columns(self) -> list[str]:
        return [
            name
            for name in self.data.columns
            if f"column {name}" not in self.columns
            and plain(name) not in OURS
            and len(set(self.data.columns[name])) > 1
        ]

    @property
    def telling_file_facts(self) -> list[str]:
        """Those that by themselves have at least half of the skill of the best."""
        files, labels = self.glances.files, self.data.labels
        alone = {
            fact: Guesses(Baseline(files[:, places], labels, self.folds).predicted, labels).skills
            for fact, places in FILE_FACTS.items()
        }
        best = {fact: max(skill.value for skill in skills.values()) for fact, skills in alone.items()}
        return [fact for fact in best if best[fact] >= max(best.values()) / 2]

    def features(self, glances: ImageViews) -> dict[str, np.ndarray]:
        return views(glances) | {view: column.features(glances.data) for view, column in self.columns.items()}

    @cached_property
    def _features(self) -> dict[str, np.ndarray]:
        return self.features(self.glances)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        return {view: Baseline(x, self.data.labels, self.folds) for view, x in self._features.items()}

    def guesses(self, others: ImageViews | None = None) -> dict[str, Guesses]:
        """Each view's answers: cross-validated, or for other images."""
        if others is None:
            return {view: Guesses(fitted.predicted, self.data.labels) for view, fitted in self.baselines.items()}
        features = self.features(others)
        return {
            view: Guesses(fitted.predict(features[view]), others.data.labels) for view, fitted in self.baselines.items()
        }

    def typicality(self, view: str) -> np.ndarray:
        return self.baselines[view].typicality(self._features[view], self.data.labels)

    @cached_property
    def skills(self) -> dict[str, Skills]:
        return blind_skills(self.guesses())

    def ties(self, view: str) -> Skills:
        """A view's skills. A cue on a quarter of a class leaves the rest to be guessed, which blurs its skill, so the
        highest scores are also judged by themselves; the surer figure stands."""
        fitted, ties = self.baselines[view], dict(self.skills[view])
        for label, scores in zip(fitted.classes.tolist(), fitted.scores.T, strict=True):
            own = self.data.labels == label
            tail = excess(scores > np.quantile(scores[own], 1 - CARRIERS), own)
            ties[label] = max(ties[label], tail, key=lambda tie: tie.low)
        return ties

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        return find_shots(self.glances, 1 / FOLDS)

    @property
    def bursts(self) -> np.ndarray:
        return self._groups[0]

    @property
    def shots(self) -> np.ndarray:
        return self._groups[1]

    @cached_property
    def folds(self) -> np.ndarray:
        return self.folds_keeping(self.shots)

    def folds_keeping(self, groups: np.ndarray) -> np.ndarray:
        """Runs of neighbouring files, which are often of one session or patient. A group lies in one fold, unless it
        is most of its class: the other folds would have nothing like it to learn from."""
        labels, counts = self.data.labels, np.bincount(self.data.labels)[self.data.labels]
        folds = rank_in_class(labels) * FOLDS // counts
        _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
        return np.where(sizes[groups] <= counts * 3 / 4, folds[first][groups], folds)

    @cached_property
    def is_all_subject(self) -> bool:
        """Whether the whole picture may be the subject, as in a scene or on a surface: its middle can hardly be told
        from its side at the same height, and tells the class about as well as the border does."""
        band, labels = self.glances.colours[:, :, BAND], self.data.labels
        width = BAND.stop - BAND.start
        side = np.where(np.arange(len(band))[:, None, None, None] % 2, band[..., :width], band[..., SIDE - width :])
        middle, beside = (
            np.hstack([levels(x), levels(np.abs(np.diff(x))), levels(np.abs(np.diff(x, axis=2)))])
            for x in (band[..., BAND], side)
        )
        places = np.repeat([0, 1], len(band))
        apart = _skill(np.vstack([middle - beside, beside - middle]), places, np.tile(self.folds, 2))
        return apart < STANDS_OUT and _skill(middle, labels, self.folds) >= 0.75 * self.skills["border"][None].value


def _skill(features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> float:
    return Guesses(Baseline(features, labels, folds).predicted, labels).skills[None].value


def sample(data: Dataset, seed: int, *, times: int = 1) -> Dataset:
    """Evenly from the classes, in the data's own order."""
    each = times * np.clip(IMAGES // len(np.unique(data.labels)), FEWEST_EACH, MOST_EACH)
    rows = data.shuffled_rows(seed)
    return data[np.sort(rows[rank_in_class(data.labels[rows]) < each])]


def blind_skills(guesses: dict[str, Guesses]) -> dict[str, Skills]:
    """Each view's skills. A tightly cropped subject touches the border but seldom fills the corners, so the border
    counts only where the corners have at least half of its skill."""
    skills = {view: found.skills for view, found in guesses.items()}
    border, corners = skills["border"], skills["corners"]
    return skills | {"border": {c: corners[c] if corners[c].value < e.value / 2 else e for c, e in border.items()}}
