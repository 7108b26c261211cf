"""One image file or array, as it looks: upright, 8 bits, grey or RGB, on a white page."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from glassnet.errors import InputError, first_line

register_heif_opener()

# Formats that Pillow decodes itself. EPS, for one, would start Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "PPM", "GIF", "BMP", "JPEG2000", "TGA", "ICO")
SUFFIXES = {".mpo"} | {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}

TURNS = {  # what each EXIF orientation asks for
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

THUMBNAIL = 64  # px. An image no longer than this has little detail for a pretrained encoder to see.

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
        source.load()  # a TIFF turns itself as it loads
        return turned(_on_white(source), turn_of(source)).copy()
    image = decode(source)
    try:
        return turned(_on_white(image), turn_of(image))
    except ValueError as error:
        raise Unreadable(source, first_line(error)) from error


def turn_of(image: Image.Image) -> Image.Transpose | None:
    """What sets a loaded image upright. `ImageOps.exif_transpose` writes all tags anew, and fails on any odd one."""
    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # viewers show a photo whose EXIF is damaged as it is stored
        return None


def turned(image: Image.Image, turn: Image.Transpose | None) -> Image.Image:
    if turn is None:
        return image
    upright = image.transpose(turn)
    upright.info = {key: value for key, value in image.info.items() if key == "transparency"}  # or it would turn again
    return upright


def _deep_grey(image: Image.Image) -> np.ndarray:
    """More than 8 bits, in 0..1. Pillow leaves a TIFF's 12 bits unscaled, and its white-is-zero unflipped."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    if image.mode == "I" and (bits == 32 or image.format is None):  # 32 bits are a container, and say nothing of white
        bits = 8 if values.max() <= 255 else 16
    if image.mode != "F":
        if values.min() < 0 or values.max() >= 2**bits:
            raise InputError(
                f"Its values run from {values.min()} to {values.max()}. Save it with 8 or 16 unsigned bits."
            )
        values = np.where(values == image.info.get("transparency"), 1, values / (2**bits - 1))
    return 1 - values if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else values


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion would clip these at 255
        return Image.fromarray(to_uint8(_deep_grey(image)))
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
    if array.dtype.type is np.uint16:  # in either byte order
        return np.rint(array / 257).astype(np.uint8)
    if array.dtype.kind in "iu":
        if array.min() < 0 or array.max() > 255:
            raise InputError(f"Integer pixel values run from {array.min()} to {array.max()}. Convert them to 0..255.")
        return array.astype(np.uint8)
    if array.dtype.kind not in "fb":
        raise InputError(f"An array of {array.dtype} is not an image. Pass uint8, or floats in 0..1.")
    check_unit_range(array)
    return np.rint(array.clip(0, 1) * np.float32(255)).astype(np.uint8)
