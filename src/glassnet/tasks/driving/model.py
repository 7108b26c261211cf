"""ALVINN as a model of a recorded drive: from a frame to the steering, in the recording's own units."""

import os
from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.integrated_gradients import contributions
from glassnet.core.progress import note
from glassnet.data import Frame, ImageStore
from glassnet.data.images.inputs import input_names, list_images, readable_files, to_pixels
from glassnet.data.images.photos import Source
from glassnet.data.images.store import announce_skipped, chunks
from glassnet.data.splits import UNSPLIT, scored_split
from glassnet.data.tables.table import TABLE_SUFFIXES
from glassnet.models.prediction import Values
from glassnet.tasks.driving.alvinn import DIRECTIONS, RETINA, Alvinn, centre_of_mass
from glassnet.tasks.driving.maps import SteeringMaps
from glassnet.tasks.driving.recording import listed_frames, read_recordings
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.regression import Regression

FRAME = Frame(RETINA, channels=1, bits=16, page="white")  # the whole image, in grey
BATCH = 1024


class SteeringModel(Predictor):
    """The network's -1 and 1 stand for `straight` less and plus `reach`."""

    task = "steering"
    module: Alvinn

    def __init__(self, straight: float, reach: float, target: str | None) -> None:
        if not (isfinite(straight) and isfinite(reach) and reach > 0):
            raise ValueError("its range of steering is not a range")
        self.module, self.straight, self.reach, self.target = Alvinn(), straight, reach, target

    def settings(self) -> dict[str, Any]:
        return {"straight": self.straight, "reach": self.reach, "target": self.target}

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**settings)

    def about(self) -> str:
        low, high = self.straight - self.reach, self.straight + self.reach
        return f"From a 30×32 grey retina to the steering, between {low:.4g} and {high:.4g}."

    def predict(self, inputs: Any) -> Values:
        """The steering for images, folders of them, or the frames that a log lists."""
        sources, retinas = _read(inputs)
        return Values(inputs=input_names(sources), values=self.steer(retinas).tolist())

    def evaluate(self, data: Any, *, target: str | None = None) -> Regression:
        splits = read_recordings(data, target=target or self.target)
        frames = ImageStore.of(splits[split := scored_split(splits)], FRAME)
        announce_skipped(frames.data.skipped)
        if split in (UNSPLIT, "train"):
            note("Every frame was scored. If the model was trained on these frames, the figures flatter it.")
        return self.score(frames, split)

    def explain(self, inputs: Any) -> SteeringMaps:
        """What each pixel adds to the steering, against the usual frame (integrated gradients), and what each
        hidden unit looks for."""
        sources, retinas = _read(inputs)
        with self.running():
            outputs = self.module(retinas.to(self.device)).sigmoid().cpu().numpy()
            usual = centre_of_mass(self.module.vote(torch.zeros_like(self.module.usual)[None])).item()
        return SteeringMaps(
            maps=np.concatenate([self._pulls(part) for part in retinas.split(BATCH)]) * self.reach,
            values=self.steer(retinas),
            usual=self.straight + usual * self.reach,
            weights=self.module.hidden_weights(),
            outputs=outputs,
            directions=self.straight + DIRECTIONS * self.reach,
            retinas=retinas[:, 0].numpy(),
            inputs=input_names(sources),
            sources=sources,
        )

    def steer(self, retinas: Tensor) -> np.ndarray:
        with self.running():
            votes = centre_of_mass(self.module(retinas.to(self.device)))
        return self.straight + votes.cpu().double().numpy() * self.reach

    def score(self, frames: ImageStore, split: str) -> Regression:
        steered = np.concatenate([self.steer(frames.pixels(rows)) for rows in chunks(np.arange(len(frames)), BATCH)])
        baseline = f"straight ahead ({self.straight:.4g})"
        return Regression(
            frames.data.columns["steering"], steered, split, self.straight, baseline, frames.data.skipped, in_order=True
        )

    def _pulls(self, retinas: Tensor) -> np.ndarray:
        with self.running(gradients=True):
            levels = self.module.levels(retinas.to(self.device).clone())
            pulls = contributions(lambda x: centre_of_mass(self.module.vote(x)), torch.zeros_like(levels), levels)
        return pulls.reshape(-1, *RETINA).cpu().numpy()


def _read(inputs: Any) -> tuple[list[Source], Tensor]:
    """Each frame, and its retina."""
    sources: list[Source] = []
    for given in inputs if isinstance(inputs, list | tuple) and inputs else [inputs]:
        if not isinstance(given, str | os.PathLike):
            sources += list_images(given, channels=3)
        elif Path(given).suffix.lower() in TABLE_SUFFIXES:
            frames = ImageStore.of(listed_frames(given), FRAME).data
            announce_skipped(frames.skipped)
            sources += list(frames.sources)
        else:
            sources += readable_files([Path(given)])
    return sources, to_pixels(sources, FRAME)
