"""Small pictures as H x W x 3 uint8 arrays."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

Window = tuple[float, float, float, float]  # left, top, right, bottom, as shares of a photo
WHOLE: Window = (0.0, 0.0, 1.0, 1.0)


def picture(pixels: np.ndarray) -> np.ndarray:
    """C x H x W in 0..1 as RGB."""
    image = np.rint(np.asarray(pixels).clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0)
    return image if image.shape[2] == 3 else image.repeat(3, axis=2)


def enlarged(image: np.ndarray, side: int) -> np.ndarray:
    """At least `side` on its long edge, with the pixels left square."""
    zoom = -(-side // max(image.shape[:2]))
    return image.repeat(zoom, axis=0).repeat(zoom, axis=1)


def mosaic(images: Sequence[np.ndarray]) -> np.ndarray:
    """Up to four, two by two."""
    side = 110
    sheet = Image.new("RGB", (2 * side + 4,) * 2, "white")
    for turn, image in enumerate(images):
        method = Image.Resampling.NEAREST if max(image.shape) < side / 3 else Image.Resampling.BICUBIC
        tile = ImageOps.contain(Image.fromarray(image), (side, side), method)
        sheet.paste(tile, (turn % 2 * (side + 4), turn // 2 * (side + 4)))
    return np.asarray(sheet)


def strength(heat: np.ndarray) -> np.ndarray:
    """A map scaled to 0..1 by a high quantile, so that one extreme pixel does not darken the rest."""
    heat = heat.clip(min=0)
    top = np.quantile(heat, 0.995) or heat.max()
    return (heat / top).clip(max=1) if top > 0 else heat


def coloured(levels: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps

    return colormaps["inferno"](levels.astype(float), bytes=True)[..., :3]


def on_photo(heat: np.ndarray, shape: tuple[int, ...], window: Window) -> np.ndarray:
    """A map of the model's frame, laid over the whole photo. NaN where the model does not look."""
    left, top, right, bottom = window
    height, width = heat.shape
    x, y = width / (right - left), height / (bottom - top)
    placed = Image.fromarray(heat.astype(np.float32)).transform(
        (shape[1], shape[0]),
        Image.Transform.EXTENT,
        (-left * x, -top * y, (1 - left) * x, (1 - top) * y),
        Image.Resampling.BILINEAR,
        fillcolor=float("nan"),
    )
    return np.asarray(placed)


def overlay(photo: np.ndarray, heat: np.ndarray, window: Window = WHOLE) -> np.ndarray:
    """The photo in grey with the heat on it. What was cropped away is faded; an empty map adds nothing."""
    levels = on_photo(strength(heat), photo.shape, window)
    unseen, levels = np.isnan(levels)[..., None], np.nan_to_num(levels)
    grey = photo.mean(axis=2, keepdims=True)
    opacity = (0.3 + 0.4 * levels[..., None]) * (heat.max() > 0)
    mixed = grey * (1 - opacity) + coloured(levels) * opacity
    return np.where(unseen, 170 + grey / 3, mixed).astype(np.uint8)


def outlined(photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The masked part as it is, and the rest sunk in blue."""
    outside = photo.mean(axis=2, keepdims=True) * 0.3 + np.array([20, 45, 120])
    return np.where(mask[..., None], photo, outside).astype(np.uint8)


def data_uri(image: np.ndarray, side: int = 256) -> str:
    """For a page: a tiny image exactly, as PNG; a larger one as JPEG of at most `side`."""
    shown, buffer = Image.fromarray(image), io.BytesIO()
    if max(shown.size) <= 64:
        shown.save(buffer, kind := "png")
    else:
        shown.thumbnail((side, side), Image.Resampling.LANCZOS)
        shown.save(buffer, kind := "jpeg", quality=82)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def png_bytes(image: np.ndarray, notes: Mapping[str, str] | None = None) -> bytes:
    buffer, info = io.BytesIO(), PngInfo()
    for key, text in (notes or {}).items():
        info.add_text(key, text)
    Image.fromarray(image).save(buffer, "png", pnginfo=info)
    return buffer.getvalue()


def short(name: str, length: int = 32) -> str:
    """A class's name for a caption: ImageNet's `tench, Tinca tinca` is `tench`."""
    first = name.split(", ")[0]
    return first if len(first) <= length else first[: length - 1] + "…"
