"""What translating and captioning share: training the decoder, and decoding with it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import AdamW

from glassnet.core.errors import InputError
from glassnet.data.images.store import chunks
from glassnet.models.training import Examples, fit
from glassnet.models.training.history import History
from glassnet.models.training.optimizers import Muon
from glassnet.models.training.scores import every_tenth
from glassnet.tasks.sequence_networks import Captioner, Translator
from glassnet.tasks.text.decoder import END, PAD

BEAM, WIDEST_BEAM = 5, 100
LONGEST = 200  # subwords in a sentence that is trained on
BEAMS_AT_ONCE = 512


def check_beam(beam: int) -> None:
    if not 1 <= beam <= WIDEST_BEAM:
        raise InputError(f"The beam is {beam}. Give 1 for greedy decoding, or up to {WIDEST_BEAM}.")


def same_length(sizes: np.ndarray, most: int) -> list[np.ndarray]:
    """Batches of rows that have one size, so that no source is padded."""
    order = np.argsort(sizes, kind="stable")
    return [rows for run in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) for rows in chunks(run, most)]


def written(sources: Callable[[np.ndarray], Tensor], sizes: np.ndarray, sentences: Sequence[Sequence[int]]) -> Examples:
    """Examples of a source and the sentence that is written for it. `sizes` are the sources' lengths."""
    lengths = np.array([len(sentence) + 1 for sentence in sentences])

    def take(rows: np.ndarray) -> tuple[tuple[Tensor, Tensor], Tensor]:
        padded = np.full((len(rows), lengths[rows].max()), PAD)
        for line, row in zip(padded, rows, strict=True):
            line[: lengths[row]] = [*sentences[row], END]
        words = torch.from_numpy(padded)
        return (sources(rows), words), words[words != PAD]

    def split(draws: np.random.Generator | None, words: int) -> list[np.ndarray]:
        """About `words` words a batch, from sentences of like lengths. The blur changes who meets whom."""
        order = np.lexsort((lengths + (draws.uniform(0, 3, len(lengths)) if draws else 0), sizes))
        batches = []
        for run in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            before = np.cumsum(lengths[run]) - lengths[run]
            parts = max(round(lengths[run].sum() / words), 1)
            batches += np.split(
                run, np.unique(np.searchsorted(before, np.arange(1, parts) * lengths[run].sum() / parts))
            )
        batches = [rows for rows in batches if len(rows)]
        return [batches[i] for i in draws.permutation(len(batches))] if draws else batches

    return Examples(len(sentences), take, split)


def fit_writer(
    net: Translator | Captioner,
    training: Examples,
    validation: Examples | None,
    *,
    learning_rate: float,
    epochs: int,
    **options: Any,
) -> History:
    """Muon for the matrices inside, and AdamW for the embeddings and the rest. `batch_size` counts words."""
    embeddings = [layer.weight for layer in net.modules() if isinstance(layer, nn.Embedding)]
    inner = [p for p in net.parameters() if p.ndim == 2 and not any(p is weight for weight in embeddings)]
    rest = [p for p in net.parameters() if not any(p is weight for weight in inner)]
    return fit(
        net,
        training,
        validation,
        loss=F.cross_entropy,
        forward=lambda inputs: net.decoder(net.memory(inputs[0]), inputs[1]),
        optimizers=[
            Muon(inner, learning_rate, weight_decay=0.05),
            AdamW(rest, learning_rate / 4, (0.9, 0.98), fused=True),
        ],
        clip=1.0,
        epochs=epochs,
        on_epoch=every_tenth(epochs),
        **options,
    )
