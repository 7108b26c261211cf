"""DINOv2-small's view of an image (Oquab et al., 2023): its patches, and the whole."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from glassnet.core.distributed import divided, team
from glassnet.core.errors import InputError
from glassnet.core.files import cache_folder, replacing
from glassnet.core.progress import track
from glassnet.data import Dataset, Frame, ImageStore
from glassnet.data.images.photos import THUMBNAIL, Unreadable, open_photo
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Preprocess
from glassnet.models.classifier.devices import in_float32
from glassnet.models.encoders.download import fetch, open_encoder

MODEL = "facebook/dinov2-small"
SIDE, SMALL_SIDE = 224, 168  # thumbnails have no detail to spend the larger size on
PREPROCESS = Preprocess(size=SIDE, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
CACHE_VERSION = 1  # raise it when anything above, or what is stored, changes
CACHE_FILES = {"embeddings": 5000, "summaries": 20_000}  # about 1 GB, and 80 MB


class Embedding(NamedTuple):
    patches: np.ndarray  # P x 384, for P patches of 14 px; float16, so that a cached one equals a fresh one
    attention: np.ndarray  # P: what the class token gives each patch in the last block


@cache
def dinov2(device: torch.device) -> Any:
    folder = fetch(
        MODEL, ("config.json", "model.safetensors"), purpose="finds objects and compares images", megabytes=88
    )
    from transformers import AttentionInterface

    AttentionInterface.register(__name__, _attention)
    return open_encoder(folder, device, attn_implementation=__name__)


def _attention(
    _module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, scaling: float, **_: Any
) -> tuple[Tensor, Tensor]:
    """The fused kernel keeps no weights, so the class token's alone are worked out beside it."""
    mixed = scaled_dot_product_attention(query, key, value, scale=scaling).transpose(1, 2).contiguous()
    return mixed, (query[:, :, :1] @ key.mT * scaling).softmax(-1)


def side_for(data: Dataset) -> int:
    sides = []
    for source in data.sources[data.shuffled_rows(0)[:15]]:
        with suppress(Unreadable):
            sides.append(max(open_photo(source).size))
    return SMALL_SIDE if sides and np.median(sides) <= THUMBNAIL else SIDE


def embed(views: np.ndarray, device: torch.device) -> list[Embedding]:
    """`views` is N x side x side x 3, uint8."""

    def computed(some: np.ndarray) -> Iterable[tuple[np.ndarray, ...]]:
        output = _run(some, device, output_attentions=True)
        attention = output.attentions[-1][:, :, 0, 1:].float().mean(1).cpu().numpy()
        return zip(output.last_hidden_state[:, 1:].half().cpu().numpy(), attention, strict=True)

    return [Embedding(*parts) for parts in _through_cache(views, "embeddings", Embedding._fields, computed)]


def summaries(data: Dataset, frame: Frame, device: torch.device, side: int) -> np.ndarray:
    """N x 384: the class token of each whole photo, whatever the frame crops. All must be readable."""
    whole = Frame((side, side), interpolation="bicubic", bits=frame.bits, page=frame.page)

    def computed(some: np.ndarray) -> Iterable[tuple[np.ndarray]]:
        return zip(_run(some, device).last_hidden_state[:, 0].half().cpu().numpy(), strict=True)

    def seen(rows: np.ndarray, share: slice) -> list[np.ndarray]:
        views = ImageStore(data, whole, None).levels(rows[share]).transpose(0, 2, 3, 1)
        return [token for (token,) in _through_cache(views, "summaries", ("token",), computed)]

    parts = track(chunks(np.arange(len(data)), team().size * (8 if device.type == "cpu" else 64)), "Asking DINOv2")
    found = np.stack([token for rows in parts for share in divided(partial(seen, rows), len(rows)) for token in share])
    trim_cache("summaries")
    return found


def _run(views: np.ndarray, device: torch.device, **options: Any) -> Any:
    pixels = torch.from_numpy(views).to(device).permute(0, 3, 1, 2) / 255
    with in_float32(device):
        return dinov2(device)(PREPROCESS(pixels).to(dinov2(device).dtype), **options)


def _through_cache(
    views: np.ndarray, kind: str, names: tuple[str, ...], compute: Callable[[np.ndarray], Iterable[tuple]]
) -> list[tuple[np.ndarray, ...]]:
    """The arrays of each view, which are kept under a hash of its pixels."""
    paths = [_folder(kind) / f"{hashlib.sha256(view.tobytes()).hexdigest()}.npz" for view in views]
    found = {i: cached for i, path in enumerate(paths) if (cached := _read(path, names)) is not None}
    if missing := [i for i in range(len(views)) if i not in found]:
        for i, parts in zip(missing, compute(views[missing]), strict=True):
            found[i] = parts
            with suppress(InputError), replacing(paths[i]) as temporary:  # a full cache costs only time
                np.savez(temporary, **dict(zip(names, parts, strict=True)))
    return [found[i] for i in range(len(views))]


def trim_cache(kind: str = "embeddings") -> None:
    """Drop the files that have gone unused the longest."""
    with suppress(OSError):
        if len(paths := list(_folder(kind).glob("*.npz"))) > CACHE_FILES[kind]:
            for path in sorted(paths, key=lambda p: -p.stat().st_mtime)[CACHE_FILES[kind] :]:
                path.unlink()


def _folder(kind: str) -> Path:
    return cache_folder() / f"{kind}-{CACHE_VERSION}"


def _read(path: Path, names: tuple[str, ...]) -> tuple[np.ndarray, ...] | None:
    """None if the file is absent or damaged: a zip file carries a checksum."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            cached = tuple(stored[name] for name in names)
        path.touch()
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
    return cached
