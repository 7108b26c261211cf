"""One image file or array, as it looks: upright, 8 bits, grey or RGB, on a white page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from glassnet.errors import InputError, first_line

register_heif_opener()

# Formats that Pillow decodes itself. EPS, for one, would start Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "PPM", "GIF", "BMP", "JPEG2000", "TGA", "ICO")
SUFFIXES = {".mpo"} | {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}

Source = Path | np.ndarray | Image.Image


class Unreadable(InputError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read the image '{path}': {reason}. Replace the file or leave it out.")
        self.reason = reason


def decode(path: Path) -> Image.Image:
    """The file's first frame as it is stored."""
    try:
        if path.stat().st_size == 0:
            raise OSError("the file is empty")
        with Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN]) as image:
            image.load()
            return image
    except UnidentifiedImageError as error:
        raise Unreadable(path, "it is not an image in a known format") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
        raise Unreadable(path, getattr(error, "strerror", None) or first_line(error)) from error


def open_photo(source: Source | Callable[[], Source]) -> Image.Image:
    """An upright image in mode L or RGB."""
    source = source() if callable(source) else source
    if isinstance(source, np.ndarray):
        array = to_uint8(source)
        return _on_white(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))
    if isinstance(source, Image.Image):
        return _on_white(ImageOps.exif_transpose(source))
    image = decode(source)
    try:
        ImageOps.exif_transpose(image, in_place=True)
        return _on_white(image)
    except ValueError as error:
        raise Unreadable(source, first_line(error)) from error


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion would clip these at 255
        values = np.asarray(image)
        if image.mode != "F":
            values = np.where(values == image.info.get("transparency"), 1, values / 65535)
        return Image.fromarray(to_uint8(values))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        flat = Image.alpha_composite(page, image.convert("RGBA"))
        return flat.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def check_unit_range(array: np.ndarray) -> None:
    """Floats must lie in 0..1; say what else they look like."""
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise InputError("The image holds NaN or infinite values. Pass uint8, or floats in 0..1.")
    if low < -1e-3:
        raise InputError(
            f"Pixel values run from {low:.3g} to {high:.3g}, so they look normalised. Pass uint8 or floats "
            "in 0..1; the model's mean and std are applied for you."
        )
    if high > 1 + 1e-3:
        raise InputError(
            f"Float pixel values run up to {high:.4g}, but must lie in 0..1. If they are in 0..255, "
            "divide by 255 or convert to uint8."
        )


def to_uint8(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype == np.uint16:
        return np.rint(array / 257).astype(np.uint8)
    if array.dtype.kind in "iu":
        if array.min() < 0 or array.max() > 255:
            raise InputError(f"Integer pixel values run from {array.min()} to {array.max()}. Convert them to 0..255.")
        return array.astype(np.uint8)
    if array.dtype.kind not in "fb":
        raise InputError(f"An array of {array.dtype} is not an image. Pass uint8, or floats in 0..1.")
    check_unit_range(array)
    return np.rint(array.clip(0, 1) * np.float32(255)).astype(np.uint8)
