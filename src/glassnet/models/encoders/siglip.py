"""SigLIP (Zhai et al., 2023): images and texts as unit vectors that are near when the text fits the image."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.core.files import cache_folder, replacing
from glassnet.core.progress import track
from glassnet.data.images.store import chunks
from glassnet.models.classifier.devices import in_float32, pick_device
from glassnet.models.encoders.download import fetch, open_encoder

MODEL, FILES = "google/siglip-base-patch16-224", ("config.json", "tokenizer.json", "model.safetensors")
# It was trained on photos stretched to 224 px square. At 160 their vectors keep a cosine of 0.93 with those, in half
# the time; at 144, only 0.83.
SIDE = 160
TOKENS = 64  # as it was trained: padded with the end token. It computes in the padding, so that cannot be shortened.
END = "</s>"
CACHE_VECTORS = 20_000  # about 60 MB


class Siglip:
    """Vectors are cached under a hash of the pixels or the text, so a second audit of the data needs no network."""

    def __init__(self, device: str | None) -> None:
        self.folder = fetch(MODEL, FILES, purpose="names a confound in words", megabytes=815)
        self.device = pick_device(device)
        try:
            self._known = load_file(_cache_file())
        except (OSError, SafetensorError):
            self._known = {}

    def images(self, photos: Iterable[Image.Image]) -> np.ndarray:
        views = np.stack([np.asarray(p.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC)) for p in photos])

        def run(batch: Tensor) -> Any:
            pixels = (batch.permute(0, 3, 1, 2) / 127.5 - 1).to(self._model.dtype)
            return self._model.vision_model(pixels, interpolate_pos_encoding=True)

        return self._embedded(views, run)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        tokens = np.array([self._tokenizer.encode(text).ids for text in texts])
        return self._embedded(tokens, lambda batch: self._model.text_model(batch))

    def save(self) -> None:
        with (
            suppress(InputError, SafetensorError),
            replacing(_cache_file()) as temporary,
        ):  # a full disk costs only time
            save_file(dict(list(self._known.items())[-CACHE_VECTORS:]), temporary)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id(END), pad_token=END)
        return tokenizer

    @cached_property
    def _model(self) -> Any:
        return open_encoder(self.folder, self.device)

    def _embedded(self, inputs: np.ndarray, run: Callable[[Tensor], Any]) -> np.ndarray:
        keys = [hashlib.sha256(each.tobytes()).hexdigest() for each in inputs]
        missing = np.flatnonzero([key not in self._known for key in keys])
        for rows in track(chunks(missing, 8), "Reading with SigLIP"):
            with in_float32(self.device):
                vectors = run(torch.from_numpy(inputs[rows]).to(self.device)).pooler_output.float().cpu()
            self._known.update(
                zip((keys[row] for row in rows), (vectors / vectors.norm(dim=1)[:, None]).numpy(), strict=True)
            )
        return np.stack([self._known[key] for key in keys])


def _cache_file() -> Path:
    return cache_folder() / "siglip-1.safetensors"
