"""Three ways to retrain a model on images whose cues are scrambled, from the lightest to the deepest."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.outputs import two_sided
from glassnet.models.training import Examples, fit, optimizers
from glassnet.models.training.augment import AUGMENTATIONS, jitter
from glassnet.models.training.budget import images_seen, is_large
from glassnet.models.training.head import drift, fit_head
from glassnet.models.training.loop import Diverged
from glassnet.models.training.scores import accuracy
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.pool import Pool

FINE_TUNING_SEEN = 5000
RETRAIN_FROM = 300  # on fewer images, a large model would only forget what it knew
HEAD_IMAGES, HEAD_EACH = 480, 20  # that the last layer is fitted to, or as many of each class; it needs few
HEAD_COPIES = 2000  # edited images made of those, up to eight of each
PENALTIES = (1000.0, 100.0, 10.0, 1.0)
PAIRED_PENALTIES = PENALTIES[:2]  # memorised images always favour the weakest, which fits what the edit left behind


def few_of(pool: Pool, thorough: bool) -> Pool:
    """For the last layer. The other images' masks are found only if a deeper training comes."""
    return pool if thorough else pool[pool.order[: max(HEAD_IMAGES, HEAD_EACH * len(pool.clf.classes))]]


@dataclass(frozen=True, eq=False)
class Retraining:
    cues: Sequence[Cue]
    fitting: Pool
    choosing: Pool  # never trained on; it picks the penalty, the epoch and the depth
    thorough: bool = False
    kinds: tuple[str, ...] = tuple(AUGMENTATIONS)  # of augmentation

    def candidates(self) -> Iterator[tuple[str, Classifier]]:
        """Each starts from the one before, and is made only if it is asked for."""
        clf = self.fitting.clf
        module, seen = clf.module(), images_seen(clf)
        if clf.head is not None:
            self._refit(module.get_submodule(clf.head), clf.head)
            yield "last layer refitted", clf.with_module(module)
        steps = [("fine-tuned", True, min(seen, FINE_TUNING_SEEN)), ("retrained", False, seen)]
        if is_large(clf) and len(self.fitting) < RETRAIN_FROM:
            steps.pop()
        for name, gentle, count in [] if clf.last_layer_only else steps:
            trained = copy.deepcopy(module)
            try:
                self._train(trained, count, gentle=gentle)
            except Diverged:
                continue
            module = trained
            yield name, clf.with_module(module)

    def score(self, clf: Classifier) -> float:
        """Accuracy on the scrambled held-out images, halfway between the mean class and the worst."""
        pixels, labels = self._held_out
        right = torch.cat([clf.logits(part / 255).argmax(1) for part in pixels.split(256)]) == labels
        recalls = torch.stack([right[labels == c].float().mean() for c in labels.unique()])
        return float(recalls.mean() + recalls.min()) / 2

    def scrambled(self, pool: Pool, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        pixels = pool.pixels(rows)
        for cue in self.cues:
            pixels = cue.scramble(pool, pixels, rows, draws)
        return pixels

    @property
    def _paired(self) -> bool:
        """A cue that cannot be removed is scrambled by giving it to all, and the model would never meet an image
        without it. So each is shown unedited too: with no label, only the demand that the answer stay the same."""
        return not all(cue.removable for cue in self.cues)

    def _rows(self, pool: Pool, copies: int) -> np.ndarray:
        return np.tile(np.flatnonzero(np.all([pool.remembered(cue.editable) for cue in self.cues], axis=0)), copies)

    @cached_property
    def _held_out(self) -> tuple[Tensor, Tensor]:
        pool, draws = self.choosing, generator(self.choosing.seed, "choosing")
        rows = self._rows(pool, int(np.clip(200 // len(pool), 2, 8)))
        pixels = torch.cat([(self.scrambled(pool, part, draws) * 255).round().byte() for part in chunks(rows, 16)])
        return pixels, torch.from_numpy(pool.labels[rows])

    def _refit(self, head: nn.Module, layer: str) -> None:
        pool, draws = few_of(self.fitting, self.thorough), generator(self.fitting.seed, "head")
        features = partial(pool.clf.activations, layer=layer, entering=True)
        rows = self._rows(pool, int(np.clip(HEAD_COPIES // len(pool), 2, 8)))
        batches = track(chunks(rows, 16), "Refitting the last layer")
        inputs = torch.cat([features(self.scrambled(pool, part, draws)) for part in batches])
        held = torch.cat([features(part / 255) for part in self._held_out[0].split(256)])
        ignored = None
        # Moving a mark leaves a seam that real images lack. And where the model has memorised the images,
        # their labels fit whatever the layer does; the demand for the same answer still tells it what to ignore.
        if self._paired or any(cue.foreign for cue in self.cues):
            unedited = torch.cat([features(pixels) for _, pixels in pool.images.batches(64, "Pairing")])
            ignored = inputs - unedited[torch.from_numpy(rows)]
        fits = []
        for penalty in PENALTIES if ignored is None else PAIRED_PENALTIES:
            fit_head(head, inputs, torch.from_numpy(pool.labels[rows]), penalty=penalty, ignored=ignored)
            with torch.no_grad():
                loss = F.cross_entropy(two_sided(head(held).flatten(1)), self._held_out[1])
            fits.append((float(loss), copy.deepcopy(head.state_dict())))
        head.load_state_dict(min(fits, key=lambda each: each[0])[1])

    def _train(self, module: nn.Module, seen: int, *, gentle: bool) -> None:
        pool, draws = self.fitting, generator(self.fitting.seed, "training", gentle)
        passes = int(np.clip(round(seen / len(pool)), 8 if self.thorough else 1, 10 if gentle else 30))
        copies = ceil(passes / (5 if gentle else 10))  # or validating would take as long as training
        rows, (pixels, labels) = self._rows(pool, copies), self._held_out

        def take(picked: np.ndarray) -> tuple[Tensor, Tensor]:
            views = [self.scrambled(pool, rows[picked], draws)] + [pool.pixels(rows[picked])] * self._paired
            return torch.cat(views, dim=1), torch.from_numpy(pool.labels[rows[picked]])  # jittered as one

        def forward(batch: Tensor) -> Tensor:
            module.training = False  # or an Inception would return its auxiliary heads as well
            views = torch.cat(batch.split(pool.clf.frame.channels, dim=1))
            return pool.clf.run(module, views).unflatten(0, (-1, len(batch)))  # views x N x K

        module.to(pool.clf.device)
        history = fit(
            module,
            Examples(len(rows), take),
            Examples(len(labels), lambda i: (pixels[i] / 255, labels[i])),
            loss=lambda logits, truth: (
                F.cross_entropy(logits[0], truth, label_smoothing=0.05) + drift(logits[0] - logits[-1])
            ),
            metrics={"accuracy": lambda logits, truth: accuracy(logits[0], truth)},
            optimizers=optimizers.fine_tuning(module, 5e-3) if gentle else optimizers.from_scratch(module, 0.02),
            epochs=ceil(passes / copies),
            batch_size=16 if gentle else 48,
            seed=pool.seed,
            forward=forward,
            perturb=lambda batch, _: jitter(batch, self.kinds),
            fine_tune=gentle,
        )
        if history.interrupted:
            raise KeyboardInterrupt
        module.cpu()
