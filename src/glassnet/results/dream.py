"""A photo as a network dreamed it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassnet.files import PathLike, check_output, replacing
from glassnet.render.pictures import png_bytes

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


@dataclass(frozen=True, eq=False)
class Dream:
    image: np.ndarray = field(repr=False)  # H x W x 3 uint8, at the photo's own size
    layer: str
    octaves: int
    input: str

    def to_dict(self) -> dict[str, Any]:
        return {"input": self.input, "layer": self.layer, "octaves": self.octaves, "size": list(self.image.shape[:2])}

    def save(self, path: PathLike) -> Path:
        path = check_output(path, suffixes=SUFFIXES, inputs=[self.input])
        with replacing(path) as temporary:
            Image.fromarray(self.image).save(temporary, quality=92)
        return path

    def _repr_png_(self) -> bytes:
        return png_bytes(self.image)
