"""The geometry between a photo and a model's input, in both directions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from glassnet.data.images.framed import is_framed
from glassnet.data.images.photos import Source, open_photo

Size = tuple[int, int]  # height, width

INTERPOLATIONS = {method.name.lower(): method for method in Image.Resampling}


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How a photo is opened and placed in a frame.

    `resize` is the short side's new length, a height and width to stretch to, or None to stretch to the frame. With
    `letterbox` the whole photo is fitted inside that, and with `cover` it fills that; both keep its shape.
    """

    resize: int | Size | None = None
    letterbox: bool = False
    fill: tuple[int, int, int] = (0, 0, 0)
    interpolation: str = "bilinear"
    floor_crop: bool = False  # transformers rounds an odd margin down; torchvision rounds it to even
    cover: bool = False
    bits: int | None = None  # of a 16-bit file that are in use. None: all, and images that use fewer are refused
    page: str = "auto"  # behind what is transparent: white, black, none, or auto for black under a white drawing only


@dataclass(frozen=True)
class Frame(Framing):
    """Resize a photo, then cut `size` from its centre, padding where it falls short."""

    size: Size
    channels: int = 3

    @property
    def crops(self) -> bool:
        """Whether it changes even a photo that is of its size."""
        return self.placement(self.size) != (self.size, (0, 0))

    @property
    def pads(self) -> bool:
        """Whether some photo would not fill it."""
        return self.letterbox or bool(np.any(np.less(self.resize or self.size, self.size)))

    def open(self, source: Source | Callable[[], Source]) -> Image.Image:
        return open_photo(source, self.bits, self.page)

    def around(self, photo: Image.Image) -> "Frame":
        """This frame; or for one of our own outputs, which has been through it already, one that changes nothing."""
        return replace(self, resize=None) if photo.size[::-1] == self.size and self.crops and is_framed(photo) else self

    def placement(self, photo: Size) -> tuple[Size, tuple[int, int]]:
        """The photo's size once resized, and the frame's top and left inside it."""
        h, w = photo
        goal = self.resize or self.size
        if self.letterbox or self.cover:
            box = (goal, goal) if isinstance(goal, int) else goal
            scale = (min if self.letterbox else max)(box[0] / h, box[1] / w)
            goal = (max(1, round(h * scale)), max(1, round(w * scale)))
        elif isinstance(goal, int):
            goal = (goal, int(goal * w / h)) if h <= w else (int(goal * h / w), goal)
        top, left = (
            int((have - want) / 2) if self.floor_crop or have < want else round((have - want) / 2)
            for have, want in zip(goal, self.size, strict=True)
        )
        return goal, (top, left)

    def cut(self, photo: Image.Image) -> np.ndarray:
        """The photo as the model sees it: C x H x W, uint8."""
        fill = self.fill[0] if self.channels == 1 else self.fill
        converted = photo.convert("L" if self.channels == 1 else "RGB")
        framed = self.around(photo)._place(converted, self.size, INTERPOLATIONS[self.interpolation], fill)
        return np.atleast_3d(np.asarray(framed)).transpose(2, 0, 1)

    def view(self, photo: Image.Image, size: Size) -> np.ndarray:
        """What the model sees of the photo, at another resolution: H x W x 3, uint8."""
        return np.asarray(self.around(photo)._place(photo.convert("RGB"), size, Image.Resampling.BICUBIC, self.fill))

    def cut_mask(self, mask: np.ndarray, photo: Size) -> np.ndarray:
        """A mask of the whole photo, of any resolution, in the frame."""
        image = Image.fromarray(mask.astype(np.uint8) * 255).resize(photo[::-1], Image.Resampling.BILINEAR)
        return np.asarray(self._place(image, self.size, Image.Resampling.BILINEAR, 0)) > 127

    def covered(self, photo: Image.Image) -> np.ndarray:
        """H x W: the places that show the photo, and are no padding."""
        return self.around(photo).cut_mask(np.ones((1, 1)), photo.size[::-1])

    def window(self, photo: Size) -> tuple[float, float, float, float]:
        """The frame's left, top, right and bottom, as shares of the photo's width and height."""
        (h, w), (top, left) = self.placement(photo)
        return left / w, top / h, (left + self.size[1]) / w, (top + self.size[0]) / h

    def _place(
        self, image: Image.Image, size: Size, method: Image.Resampling, fill: int | tuple[int, ...]
    ) -> Image.Image:
        (h, w), (top, left) = self.placement((image.height, image.width))
        zoom_y, zoom_x = size[0] / self.size[0], size[1] / self.size[1]
        h, top, w, left = round(h * zoom_y), round(top * zoom_y), round(w * zoom_x), round(left * zoom_x)
        if h * w > 64 * size[0] * size[1] and top >= 0 and left >= 0:  # a thin strip: resize only what is kept
            x, y = image.width / w, image.height / h
            box = (left * x, top * y, min(left + size[1], w) * x, min(top + size[0], h) * y)
            return image.resize(size[::-1], method, box=box)
        canvas = Image.new(image.mode, size[::-1], fill)
        canvas.paste(image.resize((max(w, 1), max(h, 1)), method), (-left, -top))
        return canvas
