"""The model, trained on the old data, the labelled new images and the teacher's labels for the rest."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.randomness import generator
from glassnet.data import ImageStore
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.outputs import two_sided
from glassnet.models.training import Examples, fit, optimizers
from glassnet.models.training.augment import jitter
from glassnet.models.training.budget import images_seen, is_large
from glassnet.models.training.scores import accuracy
from glassnet.models.training.temperature import best_temperature
from glassnet.shortcuts.shift.ridge import Probe, balancing, one_hot
from glassnet.shortcuts.shift.shift import Shift

FOLDS, DEEP_FOLDS = 5, 2
OLD_SHARES = (0.7, 1.4, 2, 2.8, 5.6, 11, 45)  # what the old images may count for, as multiples of the new
AFFORDABLE = 1 / 3  # of the most that a repair may cost: what it plans to spend, since the test split will differ
LABELLED_WEIGHT = 2
SEEN = 8000  # images in one fine-tuning, at most


@dataclass(frozen=True, eq=False)
class Candidate:
    method: str
    classifier: Classifier
    held_out: np.ndarray  # for each new image, the answer of a model that saw neither it nor its label


@dataclass(frozen=True, eq=False)
class Student:
    shift: Shift
    max_cost: float
    kinds: tuple[str, ...]  # of augmentation

    def last_layer(self) -> Candidate:
        shift, clf, (share, scores) = self.shift, self.shift.clf, self._plan
        known = np.concatenate([np.ones(len(shift.training), dtype=bool), shift.labelled])
        truths = np.concatenate([shift.training.data.labels, shift.labels])
        temperature = best_temperature(scores[known], truths[known])
        module = self._refitted(self._probe(np.ones(len(truths), dtype=bool), share), temperature)
        return Candidate("last layer refitted", clf.with_module(module), scores[len(shift.training) :].argmax(1))

    def every_layer(self) -> Candidate:
        """It is trained once for each fold of the new images, and once on them all."""
        shift = self.shift
        folds, held_out = shift.folds(DEEP_FOLDS, shift.new), np.empty(len(shift.new), dtype=int)
        for fold in np.unique(folds):
            held_out[folds == fold] = self._tuned(folds != fold).score(shift.new[folds == fold]).argmax(1)
        method = "fine-tuned" if is_large(shift.clf) else "retrained"
        return Candidate(method, self._tuned(np.ones(len(shift.new), dtype=bool)), held_out)

    def _lessons(self, shown: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """A label and a weight for each old image, then each new one. Those that are not `shown` weigh nothing."""
        shift, count = self.shift, len(self.shift.training)
        labels = np.concatenate([shift.training.data.labels, shift.best_labels(shown[count:])])
        weights, new = np.zeros(len(labels)), np.arange(len(labels)) >= count
        for side in (shown & new, shown & ~new):
            weights[side] = balancing(labels[side])
        weights[count:][shift.labelled] *= LABELLED_WEIGHT
        weights[:count] *= share * max(weights[count:].sum(), 1) / weights[:count].sum()
        return labels, weights

    @cached_property
    def _inputs(self) -> tuple[np.ndarray, Probe]:
        """What enters the last layer, and that layer scaled to give class memberships: the fit is drawn toward it,
        so that what it learned from images that we lack is kept."""
        shift, clf = self.shift, self.shift.clf
        assert clf.head is not None
        batches = (batch for side in (shift.training, shift.new) for batch in side.batches(64, "Refitting"))
        features = torch.cat(
            [clf.activations(pixels, clf.head, entering=True).flatten(1) for _, pixels in batches]
        ).numpy()
        weight, bias = (two_sided(part).numpy() for part in _parameters(self._head(self._module)))
        weight, bias = weight - weight.mean(1, keepdims=True), (bias - bias.mean())[0]
        logits = features[: len(shift.training)] @ weight + bias
        scale = max((logits * one_hot(shift.training.data.labels, len(bias))).sum(), 0) / (
            np.square(logits).sum() + 1e-12
        )
        return features, Probe(scale * weight, scale * bias)

    def _probe(self, shown: np.ndarray, share: float) -> Probe:
        (features, start), (labels, weights) = self._inputs, self._lessons(shown, share)
        missing = one_hot(labels[shown], len(start.bias)) - start(features[shown])
        change = Probe.fit(features[shown], missing, weights[shown], bias=self._head(self._module).bias is not None)
        return Probe(start.weight + change.weight, start.bias + change.bias)

    @cached_property
    def _plan(self) -> tuple[float, np.ndarray]:
        """The least weight for the old images at which they keep their accuracy, and the cross-validated scores."""
        shift, (features, start) = self.shift, self._inputs
        old, count = shift.training.data.labels, len(shift.training)
        folds = np.concatenate([np.arange(count) // len(start.bias) % FOLDS, shift.folds(FOLDS, shift.new)])

        def tried(share: float) -> tuple[float, np.ndarray]:
            scores = np.empty((len(features), len(start.bias)))
            for fold in np.unique(folds):
                scores[folds == fold] = self._probe(folds != fold, share)(features[folds == fold])
            return float(np.average(scores[:count].argmax(1) == old, weights=balancing(old))), scores

        most, kept = tried(OLD_SHARES[-1])
        for share in OLD_SHARES[:-1]:
            right, scores = tried(share)
            if right >= most - AFFORDABLE * self.max_cost:
                return share, scores
        return OLD_SHARES[-1], kept

    @cached_property
    def _module(self) -> nn.Module:
        return self.shift.clf.module()

    def _head(self, module: nn.Module) -> nn.Module:
        return module.get_submodule(str(self.shift.clf.head))

    @torch.no_grad()
    def _refitted(self, probe: Probe, temperature: float) -> nn.Module:
        module = copy.deepcopy(self._module)
        head = dict(self._head(module).named_parameters())
        for name, values in (("weight", probe.weight.T), ("bias", probe.bias)):
            if name in head:
                values = np.diff(values, axis=0) if len(head[name]) == 1 else values  # one unit is two classes
                head[name].copy_(torch.from_numpy(values / temperature).reshape(head[name].shape))
        return module

    def _tuned(self, shown: np.ndarray) -> Classifier:
        shift, clf, count = self.shift, self.shift.clf, len(self.shift.training)
        shown, share = np.concatenate([np.ones(count, dtype=bool), shown]), self._plan[0] if clf.head else 1.0
        module, gentle = copy.deepcopy(self._module), is_large(clf)
        if clf.head:
            module = self._refitted(self._probe(shown, share), 0.2)
        labels, weights = self._lessons(shown, share)
        seen = min(images_seen(clf), SEEN) * (4 if shift.thorough else 1)
        rows = generator(shift.seed, "student").choice(len(labels), seen, p=weights / weights.sum())

        def take(picked: np.ndarray) -> tuple[Tensor, Tensor]:
            old, new = (rows[picked][side] for side in (rows[picked] < count, rows[picked] >= count))
            pixels = torch.cat([_pixels(shift.training, old), _pixels(shift.new, new - count)])
            return pixels, torch.from_numpy(labels[np.concatenate([old, new])])

        def forward(pixels: Tensor) -> Tensor:
            module.training = False  # or an Inception would return its auxiliary heads as well
            return clf.run(module, pixels)

        module.to(clf.device)
        history = fit(
            module,
            Examples(len(rows), take),
            None,
            loss=F.cross_entropy,
            metrics={"accuracy": accuracy},
            optimizers=optimizers.fine_tuning(module) if gentle else optimizers.from_scratch(module, 0.02),
            epochs=1,
            batch_size=16 if gentle else 48,
            seed=shift.seed,
            forward=forward,
            perturb=lambda pixels, _: jitter(pixels, self.kinds),
            on_epoch=lambda *_: None,
            fine_tune=gentle,
        )
        if history.interrupted:
            raise KeyboardInterrupt
        return clf.with_module(module.cpu())


def _parameters(head: nn.Module) -> tuple[Tensor, Tensor]:
    """D x units, and 1 x units."""
    found = {name: value.detach() for name, value in head.named_parameters()}
    return found["weight"].flatten(1).T, found.get("bias", torch.zeros(len(found["weight"])))[None]


def _pixels(images: ImageStore, rows: np.ndarray) -> Tensor:
    return images.pixels(rows) if len(rows) else torch.empty(0, images.frame.channels, *images.frame.size)
