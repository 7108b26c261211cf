"""What the page sends, with its limits, and the pictures and answers that go back."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from glassnet.render.pictures import data_uri, picture, png_bytes, short

Share = Annotated[float, Field(ge=0, le=1)]
Strokes = Annotated[
    list[Annotated[list[tuple[Share, Share]], Field(min_length=1, max_length=2000)]], Field(max_length=200)
]
SHOWN = 5  # classes


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def drawn(strokes: Sequence[Sequence[tuple[float, float]]], size: tuple[int, int], brush: float) -> np.ndarray:
    """H x W booleans. Places and the brush's width are shares of the picture."""
    image, width = Image.new("1", size[::-1]), brush * size[1]
    pen = ImageDraw.Draw(image)
    for stroke in strokes:
        points = [(x * size[1], y * size[0]) for x, y in stroke]
        pen.line(points, fill=1, width=max(round(width), 1))
        for point in points:
            pen.circle(point, width / 2, fill=1)
    return np.array(image)


def shown(pixels: Tensor) -> str:
    """C x H x W in 0..1, for the page."""
    return data_uri(picture(pixels.numpy()), side=512)


def exact(image: np.ndarray) -> str:
    """Without the blur of JPEG."""
    return "data:image/png;base64," + base64.b64encode(png_bytes(image)).decode()


def likeliest(logits: Tensor, classes: Sequence[str]) -> list[dict[str, Any]]:
    values, indices = logits.softmax(0).topk(min(SHOWN, len(classes)))
    return [
        {"index": i, "label": short(classes[i]), "probability": p}
        for i, p in zip(indices.tolist(), values.tolist(), strict=True)
    ]


def rounded(values: np.ndarray | Tensor) -> list:
    """Three decimals are all that a picture can show."""
    return np.round(np.asarray(values, dtype=float), 3).tolist()


def plane(low: float, high: float, side: int) -> np.ndarray:
    """The middles of a square's cells as points (x, y), row by row from the top."""
    steps = low + (np.arange(side) + 0.5) / side * (high - low)
    return np.stack(np.meshgrid(steps, steps[::-1]), axis=2).reshape(-1, 2).astype(np.float32)
