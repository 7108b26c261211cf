"""One image file or array, as it looks: upright, 8 bits, grey or RGB, on a page."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from glassnet.core.errors import InputError, extra, first_line
from glassnet.data.images import dicom

TIFF = (".tif", ".tiff")
HEIF = {".heic", ".heics", ".heif", ".heifs", ".hif"}
NEEDS = dict.fromkeys(HEIF, ("pillow_heif", "heif")) | dict.fromkeys(dicom.SUFFIXES, ("pydicom", "dicom"))
with suppress(InputError):  # it is told when such a file is met
    extra("pillow_heif", "heif", "").register_heif_opener()

# Formats that Pillow decodes itself. EPS, for one, would start Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "PPM", "GIF", "BMP", "JPEG2000", "TGA", "ICO")
SUFFIXES = {".mpo", *HEIF, *dicom.SUFFIXES} | {
    suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS
}

TURNS = {  # what each EXIF orientation asks for
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

PAGES = ("auto", "white", "black", "none")  # auto: white, or black under a white drawing. none: the stored colours
NEARLY_WHITE = 224
DEPTHS, DEPTH_SAMPLE = (8, 10, 12, 14, 16), 20  # what sensors store in 16 bits; files in which one is looked for
THUMBNAIL = 64  # px. An image no longer than this has little detail for a pretrained encoder to see.

Source = Path | np.ndarray | Image.Image


class Unreadable(InputError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read the image '{path}': {reason}. Replace the file or leave it out.")
        self.path, self.reason = path, reason

    def __reduce__(self) -> tuple:
        return Unreadable, (self.path, self.reason)  # for the other processes under torchrun


def decode(path: Path) -> Image.Image:
    """The file's first frame as it is stored."""
    with opened(path) as image:
        image.load()
        return image


def decode_bytes(content: BinaryIO, name: Path) -> Image.Image:
    with opened(name, content) as image:
        image.load()
        return image


@contextmanager
def opened(path: Path, content: BinaryIO | None = None) -> Iterator[Image.Image]:
    """Only the header is read yet, but for what Pillow does not know: DICOM, and most TIFFs of floats."""
    if needed := NEEDS.get(path.suffix.lower()):
        extra(*needed, f"Reading '{path}'")
    try:
        if content is None and path.stat().st_size == 0:
            raise OSError("the file is empty")
        with _image(path, content) as image:
            yield image
    except UnidentifiedImageError as error:
        raise Unreadable(path, "it is not an image in a known format") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
        raise Unreadable(path, getattr(error, "strerror", None) or first_line(error)) from error


def _image(path: Path, content: BinaryIO | None) -> Image.Image:
    if path.suffix.lower() in dicom.SUFFIXES:
        return dicom.read_dicom(path)
    is_tiff = content is None and path.suffix.lower() in TIFF
    try:
        image = Image.open(content or path, formats=[name for name in FORMATS if name in Image.OPEN])
        if not (is_tiff and image.mode == "F" and getattr(image, "tag_v2", None) and image.tag_v2.prefix == b"MM"):  # type: ignore[attr-defined]
            return image
        image.close()  # Pillow leaves such floats' bytes in the wrong order if they are compressed
    except UnidentifiedImageError:
        if not is_tiff:
            raise
    return Image.fromarray(to_uint8(_by_tifffile(path)))


def _by_tifffile(path: Path) -> np.ndarray:
    from tifffile import TiffFile

    with TiffFile(path) as file:
        page = file.pages.first
        if page.size > 6 * (Image.MAX_IMAGE_PIXELS or np.inf):
            raise ValueError(f"it holds {page.size:,} values, which is too many")
        if page.samplesperpixel not in (1, 3, 4) or page.ndim != 2 + (page.samplesperpixel > 1):
            raise ValueError(f"it has the shape {page.shape}, and 1, 3 or 4 channels were expected")
        return np.moveaxis(page.asarray(), page.axes.index("S"), 2) if page.ndim == 3 else page.asarray()


def _unless_deep_colour(source: Source) -> Source:
    """A colour TIFF of 16 bits as an array, since Pillow would keep the top eight, however few are in use."""
    if isinstance(source, Path) and source.suffix.lower() in TIFF:
        with opened(source) as image, suppress(ValueError):  # tifffile lacks some codecs
            if image.mode == "RGB" and image.format == "TIFF" and _stated_bits(image) == 16 and turn_of(image) is None:
                return _by_tifffile(source)
    return source


def open_photo(source: Source | Callable[[], Source], bits: int | None = None, page: str = "auto") -> Image.Image:
    """An upright image in mode L or RGB. `bits` of a 16-bit file are in use; None, for showing it, goes by its own
    values. `page` is one of `PAGES`, and lies behind what is transparent."""
    return stored_and_photo(source, bits, page)[1]


def stored_and_photo(
    source: Source | Callable[[], Source], bits: int | None = None, page: str = "auto"
) -> tuple[Image.Image, Image.Image]:
    """The image as it is stored, with what its header says; and `open_photo`'s."""
    image = _stored(source := source() if callable(source) else source, bits)
    try:
        photo = turned(_flattened(image, bits, page), turn_of(image))
    except ValueError as error:
        if isinstance(source, Path):
            raise Unreadable(source, first_line(error)) from error
        raise
    return image, photo.copy() if photo is source else photo


def bits_used(sources: Iterable[Source | Callable[[], Source]]) -> int | None:
    """The depth that holds the values of all the 16-bit images here. None if the first few have no such image."""
    highest = None
    for turn, source in enumerate(sources):
        if (highest is None and turn == DEPTH_SAMPLE) or (highest or 0) >= 2 ** DEPTHS[-2]:
            break
        with suppress(Unreadable):
            if (values := _sixteen_bits(source() if callable(source) else source)) is not None:
                highest = max(highest or 0, int(values.max()))
    return None if highest is None else _depth(highest)


def _depth(highest: int) -> int:
    return next((bits for bits in DEPTHS if highest < 2**bits), DEPTHS[-1])


def _sixteen_bits(source: Source) -> np.ndarray | None:
    if isinstance(source := _unless_deep_colour(source), np.ndarray):
        return source if source.dtype.type is np.uint16 else None
    if isinstance(source, Path):
        with opened(source) as image:  # the header alone
            return _sixteen_bits(image)
    deep = source.mode.startswith("I;16") and _stated_bits(source) == 16
    return np.asarray(source) if deep else None


def _stored(source: Source, bits: int | None) -> Image.Image:
    if isinstance(source := _unless_deep_colour(source), Path):
        return decode(source)
    if isinstance(source, np.ndarray):
        array = to_uint8(_in_unit_range(source, bits) if source.dtype.type is np.uint16 else source)
        return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    source.load()  # a TIFF turns itself as it loads
    return source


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


def _stated_bits(image: Image.Image) -> int:
    return getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]


def _deep_grey(image: Image.Image, bits: int | None) -> np.ndarray:
    """More than 8 bits, in 0..1. Pillow leaves a TIFF's 12 bits unscaled, and its white-is-zero unflipped."""
    values, stated = np.asarray(image), _stated_bits(image)
    if image.mode == "I" and (stated == 32 or image.format is None):  # a container, which says nothing of white
        bits = 8 if values.max() <= 255 else bits
    elif stated != 16:
        bits = stated
    if image.mode != "F":
        values = np.where(values == image.info.get("transparency"), 1, _in_unit_range(values, bits))
    return 1 - values if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0 else values


def _in_unit_range(values: np.ndarray, bits: int | None) -> np.ndarray:
    bits = bits or _depth(int(values.max()))
    if values.min() < 0 or values.max() >= 2**bits:
        fix = "Give more --bits" if values.min() >= 0 and values.max() < 2**16 else "Save it with 8 or 16 unsigned bits"
        raise InputError(f"Its values run from {values.min()} to {values.max()}, beyond {bits} bits. {fix}.")
    return values / (2**bits - 1)


def _flattened(image: Image.Image, bits: int | None, page: str) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion would clip these at 255
        return Image.fromarray(to_uint8(_deep_grey(image, bits)))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    drawn = image.convert("RGBA")
    if page == "auto":
        page = "black" if _is_white(drawn) else "white"
    return (drawn if page == "none" else Image.alpha_composite(Image.new("RGBA", image.size, page), drawn)).convert(
        mode
    )


def _is_white(drawn: Image.Image) -> bool:
    """Whether nothing of it would show on a white page. A cut-out of a white dog has its eyes and shadows."""
    seen = drawn.convert("L").histogram(drawn.getchannel("A").point(lambda alpha: 255 * (alpha >= 32)))
    return sum(seen[NEARLY_WHITE:]) > 0.99 * sum(seen)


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


def as_levels(array: np.ndarray) -> np.ndarray:
    """uint8, but 16 bits stay until it is known how many are in use."""
    return array if array.dtype.type is np.uint16 else to_uint8(array)


def to_uint8(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind in "iu":
        if array.min() < 0 or array.max() > 255:
            raise InputError(f"Integer pixel values run from {array.min()} to {array.max()}. Convert them to 0..255.")
        return array.astype(np.uint8)
    if array.dtype.kind not in "fb":
        raise InputError(f"An array of {array.dtype} is not an image. Pass uint8, or floats in 0..1.")
    check_unit_range(array)
    return np.rint(array.clip(0, 1) * np.float32(255)).astype(np.uint8)
