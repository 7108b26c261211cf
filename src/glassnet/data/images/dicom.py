"""DICOM files, through pydicom: the picture as a viewer shows it, and the header's facts that may be confounds."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError, extra
from glassnet.core.progress import track

if TYPE_CHECKING:
    from glassnet.data.dataset import Dataset

SUFFIXES = (".dcm", ".dicom")
FACTS = {
    "manufacturer": "Manufacturer",
    "scanner model": "ManufacturerModelName",
    "view": "ViewPosition",
    "sex": "PatientSex",
}
YEARS, OLDEST = {"Y": 1, "M": 12, "W": 52, "D": 365}, 90  # a greater age would single a patient out


def read_dicom(path: Path) -> Image.Image:
    """The first frame in 8 bits, after the modality and window tables. Without a window, black and white are the ends
    of the stored bits; or if all 16 are stated, which they seldom fill, the image's own."""
    pixels = _pydicom("pydicom.pixels")
    try:
        with warnings.catch_warnings(action="ignore"):  # they may quote the header
            header = _pydicom().dcmread(path)
            if header.Rows * header.Columns > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
                raise ValueError(f"it has {header.Rows:,} by {header.Columns:,} pixels, which is too many")
            _lift(header)
            stored, bits = pixels.pixel_array(header, index=0), header.BitsStored
            ends = np.array([0, 2**bits - 1]) - header.PixelRepresentation * 2 ** (bits - 1)
            if header.PhotometricInterpretation == "PALETTE COLOR":
                values = pixels.apply_color_lut(stored, header)[..., :3]
                ends = np.array([0, np.iinfo(values.dtype).max])
            elif stored.ndim == 3:
                values = stored
            else:
                values, ends = _grey(pixels, header, stored, ends if bits < 16 else _own_range(stored, header))
    except Exception as error:  # pydicom passes on whatever a decoder raises
        raise OSError(" ".join(str(error).split())) from error
    levels = ((values - float(ends.min())) / (float(ends.max()) - float(ends.min()) or 1)).clip(0, 1)
    inverse = header.PhotometricInterpretation == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE"
    levels = 1 - levels if inverse else levels
    return Image.fromarray(np.rint(levels * 255).astype(np.uint8))


def _lift(header: Any) -> None:
    """An enhanced CT or MR keeps its rescale and window in groups, for all frames or for each."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for table in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
            for item in [each for group in header.get(groups, [])[:1] for each in group.get(table, [])[:1]]:
                header.update(item)


def _own_range(stored: np.ndarray, header: Any) -> np.ndarray:
    inside = stored[stored != header.get("PixelPaddingValue", np.nan)]
    return np.array([inside.min(), inside.max()] if inside.size else [0, 1])


def _grey(pixels: Any, header: Any, stored: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = pixels.apply_modality_lut(stored, header)
    if header.get("VOILUTSequence"):
        depth = header.VOILUTSequence[0].LUTDescriptor[2]
        return pixels.apply_voi(np.rint(values).astype(int), header), np.array([0, 2**depth - 1])
    if header.get("WindowWidth"):
        return pixels.apply_windowing(values, header), pixels.apply_windowing(np.array([-1e12, 1e12]), header)
    return values, pixels.apply_modality_lut(ends, header)


def with_headers(data: "Dataset") -> "Dataset":
    """With the facts as further columns, and the patients. No name, id or date becomes a column."""
    rows = [row for row, each in enumerate(data.sources) if isinstance(each, Path) and each.suffix.lower() in SUFFIXES]
    if not rows:
        return data
    found = {name: np.full(len(data), "", dtype=object) for name in (*FACTS, "age", "patient")}
    for row in track(rows, "Reading headers"):
        for name, value in _facts(data.sources[row]).items():
            found[name][row] = value
    patients, own = found.pop("patient"), {name.casefold() for name in data.columns}
    columns = {name: cells for name, cells in found.items() if any(cells) and name not in own}
    if data.patients is None and len(set(patients)) > 2:  # anonymisers may give everyone the same
        data = replace(data, patients=patients)
    return replace(data, columns={**data.columns, **columns})


def _facts(path: Path) -> dict[str, str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            header = _pydicom().dcmread(path, specific_tags=[*FACTS.values(), "PatientAge", "PatientID"])
            facts = {name: str(header.get(tag) or "") for name, tag in (FACTS | {"patient": "PatientID"}).items()}
            age = re.fullmatch(r"(\d+)([YMWD]?)", str(header.get("PatientAge") or ""))
    except InputError:
        raise
    except Exception:  # a damaged file is named when its picture is read
        return {}
    return facts | ({"age": str(min(int(age[1]) // YEARS[age[2] or "Y"], OLDEST))} if age else {})


def _pydicom(module: str = "pydicom") -> Any:
    return extra(module, "dicom", "Reading DICOM files")
