"""What a recurrent model attended to: source words, places in a photo, or a clip's frames. A page an input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.render.paged import FigureResult
from glassnet.render.pictures import overlay, short
from glassnet.render.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class TextAttention:
    source: list[str]
    output: list[str]
    translation: str
    weights: np.ndarray = field(repr=False)  # output words x source words; each row adds up to 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "value": self.translation,
            "source": self.source,
            "output": self.output,
            "attention": self.weights.tolist(),
        }

    def text(self) -> str:
        rows = [
            [word, self.source[row.argmax()], f"{row.max():.0%}"]
            for word, row in zip(self.output, self.weights, strict=True)
        ]
        return f"{self.translation}\n" + aligned([["Word", "Looked most at", ""], *rows], numeric=1)

    def figure(self) -> "Figure":
        from glassnet.tasks.attention_plot import word_grid

        return word_grid(self.weights, self.output, self.source)


@dataclass(frozen=True, eq=False)
class ImageAttention:
    input: str
    caption: str
    words: list[str]
    maps: np.ndarray = field(repr=False)  # words x h x w, over the whole photo; each adds up to 1
    photo: np.ndarray = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"input": self.input, "value": self.caption, "words": self.words, "attention": self.maps.tolist()}

    def text(self) -> str:
        return f"{self.input}\t{self.caption}"

    def figure(self) -> "Figure":
        from glassnet.render.figures import grid

        panels = [(self.photo, short(Path(self.input).name, 20))]
        panels += [(overlay(self.photo, heat), word) for word, heat in zip(self.words, self.maps, strict=True)]
        return grid([panels[at : at + 6] for at in range(0, len(panels), 6)], inches=1.9)


@dataclass(frozen=True, eq=False)
class VideoAttention:
    input: str
    target: str
    probability: float
    numbers: list[int]  # of the frames that the model saw, from 0
    effects: np.ndarray = field(repr=False)  # how far the target's log-odds fall without each
    frames: Sequence[np.ndarray] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        named = {"input": self.input, "target": self.target, "probability": self.probability}
        return {**named, "frames": self.numbers, "effects": self.effects.tolist()}

    def text(self) -> str:
        most = dict.fromkeys(
            self.numbers[i] for i in np.argsort(-self.effects, kind="stable")[:3] if self.effects[i] > 0
        )
        frames = f"; it rests most on frames {', '.join(map(str, most))}" * bool(most)
        return f"{self.input}\t{self.target} ({self.probability:.0%}){frames}"

    def figure(self) -> "Figure":
        from glassnet.tasks.attention_plot import film_strip

        title = f"{short(Path(self.input).name)}: {short(self.target)} ({self.probability:.0%})"
        return film_strip(title, self.frames, self.numbers, self.effects)


@dataclass(frozen=True, eq=False)
class Attention(FigureResult):
    items: Sequence[TextAttention | ImageAttention | VideoAttention]
    sources: Sequence[object] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"items": [item.to_dict() for item in self.items]}

    def text(self) -> str:
        return "\n".join(item.text() for item in self.items)

    def made_from(self) -> Sequence[object]:
        return self.sources

    @property
    def pages(self) -> int:
        return len(self.items)

    def figure(self, page: int = 0) -> "Figure":
        return self.items[page].figure()
