"""DINOv2-small's view of an image (Oquab et al., 2023): a feature and an attention weight for each patch."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch

from glassnet.classifier import Preprocess
from glassnet.classifier.devices import without_autocast
from glassnet.errors import InputError
from glassnet.files import cache_folder, replacing
from glassnet.loading.encoders import fetch, open_encoder

MODEL = "facebook/dinov2-small"
SIDE, SMALL_SIDE = 224, 168  # thumbnails have no detail to spend the larger size on
PREPROCESS = Preprocess(size=SIDE, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
CACHE_VERSION = 1  # raise it when anything above, or what is stored, changes
CACHE_FILES = 5000  # about 1 GB


class Embedding(NamedTuple):
    patches: np.ndarray  # P x 384, for P patches of 14 px; float16, so that a cached one equals a fresh one
    attention: np.ndarray  # P: what the class token gives each patch in the last block


@cache
def dinov2(device: torch.device) -> Any:
    folder = fetch(MODEL, ("config.json", "model.safetensors"), purpose="finds the objects", megabytes=88)
    return open_encoder(folder, device, attn_implementation="eager")


def embed(views: np.ndarray, device: torch.device) -> list[Embedding]:
    """`views` is N x side x side x 3, uint8. Each is cached under a hash of its pixels."""
    paths = [_folder() / f"{hashlib.sha256(view.tobytes()).hexdigest()}.npz" for view in views]
    found = {i: cached for i, path in enumerate(paths) if (cached := _read(path)) is not None}
    if missing := [i for i in range(len(views)) if i not in found]:
        pixels = torch.from_numpy(views[missing]).to(device).permute(0, 3, 1, 2) / 255
        with torch.no_grad(), without_autocast(device):
            output = dinov2(device)(PREPROCESS(pixels).to(dinov2(device).dtype), output_attentions=True)
        patches = output.last_hidden_state[:, 1:].half().cpu().numpy()
        attention = output.attentions[-1][:, :, 0, 1:].float().mean(1).cpu().numpy()
        for i, *parts in zip(missing, patches, attention, strict=True):
            found[i] = Embedding(*parts)
            with suppress(InputError), replacing(paths[i]) as temporary:  # a full cache costs only time
                np.savez(temporary, **found[i]._asdict())
    return [found[i] for i in range(len(views))]


def trim_cache() -> None:
    """Drop the files that have gone unused the longest."""
    with suppress(OSError):
        for path in sorted(_folder().glob("*.npz"), key=lambda p: -p.stat().st_mtime)[CACHE_FILES:]:
            path.unlink()


def _folder() -> Path:
    return cache_folder() / f"embeddings-{CACHE_VERSION}"


def _read(path: Path) -> Embedding | None:
    """None if the file is absent or damaged: a zip file carries a checksum."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            cached = Embedding(stored["patches"], stored["attention"])
        path.touch()
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
    return cached
