"""Training a translator on pairs of sentences."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError
from glassnet.core.progress import note
from glassnet.core.randomness import seeded
from glassnet.data.holdout import hold_out
from glassnet.data.images.store import announce_skipped
from glassnet.models.classifier.devices import pick_device
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import set_aside, training_and_held_out
from glassnet.tasks.text.decoder import END
from glassnet.tasks.text.pairs import read_pairs
from glassnet.tasks.text.seq2seq import LONGEST, fit_writer, written
from glassnet.tasks.text.subwords import Subwords
from glassnet.tasks.text.translation_model import TranslationModel, source_spelling

SOURCE_WORDS, TARGET_WORDS, WIDTH = 6000, 4000, 256
WORDS_SEEN = 2_600_000  # the default number of epochs shows the network about this many target subwords
VALIDATION_SHARE, VALIDATION_MOST, FEWEST = 0.05, 1000, 10


def train(
    data: Any,
    *,
    test: Any = None,
    epochs: int | None = None,
    learning_rate: float = 0.02,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[TranslationModel], None] | None = None,
) -> TrainingRun:
    """Learn to write each pair's second sentence from its first."""
    pairs, val, held = training_and_held_out(read_pairs, data, test)
    announce_skipped(pairs.skipped, unit="line")
    spelled = list(map(source_spelling, pairs.sources))
    source, target = Subwords.learn(spelled, SOURCE_WORDS), Subwords.learn(pairs.targets, TARGET_WORDS)
    sources = source.encode([*spelled, *map(source_spelling, val.sources if val else ())])
    targets = target.encode([*pairs.targets, *(val.targets if val else ())])
    sizes, lengths = (np.array([len(sentence) + 1 for sentence in side]) for side in (sources, targets))
    short = np.flatnonzero(np.maximum(sizes, lengths) <= LONGEST)
    rows = short[short < len(pairs)]
    if len(rows) < FEWEST:
        raise InputError(f"'{pairs.origin}' has {len(rows)} pairs of up to {LONGEST} subwords. Give at least {FEWEST}.")
    if len(rows) < len(pairs):
        note(f"Leaving out {len(pairs) - len(rows):,} pairs that are longer than {LONGEST} subwords.")
    words = int(lengths[rows].sum())
    epochs = epochs or int(np.clip(round(WORDS_SEEN / words), 1, 30))
    with seeded(seed):
        model = TranslationModel(
            source.merges,
            target.merges,
            characters="".join(sorted(set().union(*spelled))),
            longest=int(1.25 * np.quantile([len(spelled[row]) for row in rows], 0.999)),
            stretch=max(float(np.quantile(lengths[rows] / sizes[rows], 0.999)), 2.0),
            width=WIDTH if words > 50_000 else WIDTH // 2,
            dropout=0.0 if epochs <= 3 else 0.2,  # a network that meets each pair twice cannot learn them by heart
        )
    model.module.to(pick_device(device))

    def examples(part: np.ndarray) -> Any:
        def take(picked: np.ndarray) -> torch.Tensor:
            return torch.tensor([[*sources[row], END] for row in part[picked]])

        return written(take, sizes[part], [targets[row] for row in part]) if len(part) else None

    if val:
        training, validation = rows, short[short >= len(pairs)]
    else:  # a sentence with several translations stays on one side
        draw = partial(hold_out, np.zeros_like(rows), seed=seed, groups=np.array(spelled, dtype=object)[rows])
        parts = set_aside(np.zeros(len(rows), dtype=bool), lambda share: draw(share) & (share * len(rows) >= 1))
        training, validation = (rows[part] for part in parts)
    history = fit_writer(
        model.net,
        examples(training),
        examples(validation),
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=int(np.clip(words / 100, 200, 2000)),
        seed=seed,
        on_best=(lambda: on_best(model)) if on_best else None,
    )
    return TrainingRun(model, history, None if held is None or history.interrupted else model.score(*held))
