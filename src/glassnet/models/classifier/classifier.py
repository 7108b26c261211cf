"""The wrapper that every method talks to."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.distributed import divided
from glassnet.core.errors import InputError, Unsupported, closest
from glassnet.core.progress import checkpoint, note, track
from glassnet.core.randomness import generator, seeded
from glassnet.data import ImageStore
from glassnet.data.dataset import Kind
from glassnet.data.images import framed
from glassnet.data.images.inputs import Images, framed_image, input_names, list_images, stacked, to_pixels
from glassnet.data.images.photos import Source, Unreadable, bits_used
from glassnet.data.images.store import chunks, in_threads, read_ahead
from glassnet.data.kinds import Question
from glassnet.data.labels import ClassIndex, made_unique
from glassnet.models.classifier.fast_runner import FastRunner
from glassnet.models.classifier.layers import OUTPUT, Layer, collect, find_layers, summarise, visiting
from glassnet.models.classifier.outputs import Output, finite, two_sided, unless_refused
from glassnet.models.classifier.preprocess import Preprocess
from glassnet.models.classifier.private_copy import Model, is_quantised, private_copy
from glassnet.models.classifier.rectifiers import Rectifiers
from glassnet.models.classifier.runner import once
from glassnet.models.classifier.stages import map_candidates
from glassnet.models.classifier.targets import settled, target_gradient
from glassnet.models.prediction import LabelsPrediction, Numbers, Prediction
from glassnet.models.summary import Summary

SURE = 15  # a logit that leaves no doubt


class Classifier(FastRunner):
    """Pixels in 0..1 (N x C x H x W) in, float32 logits (N x K) out. `gn.load` makes one.

    It works on its own copy of the model. Methods split tensors into batches, and return them where they came from;
    `forward` alone takes one batch on `device`, and lets gradients through.
    """

    def __init__(
        self,
        model: Model,
        preprocess: Preprocess,
        classes: Sequence[str] | None = None,
        *,
        name: str | None = None,
        architecture: Mapping[str, Any] | None = None,
        files: Sequence[object] = (),
        unchecked: bool = False,
        outputs: Kind | None = None,
        device: str | torch.device | None = None,
        seed: int = 0,
    ) -> None:
        self.name = name or getattr(model, "__name__", type(model).__name__)
        self.architecture = architecture  # how our file format rebuilds the model; None if it cannot
        self.files = files  # what it was loaded from, which a repair must not overwrite
        self.unchecked = unchecked  # its preprocessing did not come with its weights, so labels are to confirm it
        self.last_layer_only = False  # the other layers serve further outputs, so a repair must leave them alone
        super().__init__(
            model, preprocess, device, seed, Output(reading=outputs, width=(classes and len(classes)) or None)
        )
        count = self._outputs
        if classes is not None and len(classes) != count:
            other = " If it gives a number or one label, add --outputs regression or multi-label." * (self.units == 1)
            raise InputError(f"The model has {count} classes, but {len(classes)} names came. Give one for each.{other}")
        self.named = classes is not None
        self.classes = made_unique([str(name) for name in (range(count) if classes is None else classes)])
        self.class_index = ClassIndex(self.classes)

    def __repr__(self) -> str:
        return f"Classifier({self.name!r}, {len(self.classes)} classes, size {self.frame.size}, {self.device})"

    @property
    def kind(self) -> Kind:
        """For `multi-label` the logits are each label's own, and for `regression` they are the numbers themselves."""
        return "classes" if self.question else self._output.reading or "classes"

    @property
    def kind_is_known(self) -> bool:
        return self._output.reading is not None or "softmax" in self._output.kind

    @property
    def units(self) -> int:
        return self._output.width or len(self.classes)

    @property
    def question(self) -> Question | None:
        return self._output.question

    def read_as(self, kind: Kind) -> "Classifier":
        names = self.classes[-self.units :] if self.named else None
        return Classifier(self._model, self.preprocess, names, outputs=kind, unchecked=self.unchecked, **self._kept())

    def asked(self, question: Question) -> "Classifier":
        """One output as a model of two classes. It runs on this one's network."""
        view = copy.copy(self)
        for name in ("head", "map_layer", "averages_its_map", "has_gradients"):
            vars(view).pop(name, None)
        view._output, view._lock, view.unchecked = replace(self._output, question=question), self._lock, False
        view.classes, view.class_index, view.named = question.classes, ClassIndex(question.classes), True
        return view

    def probabilities(self, logits: Tensor) -> Tensor:
        """What the outputs mean: a probability of each class or of each label, or the numbers as they are."""
        return {"classes": partial(torch.softmax, dim=-1), "multi-label": torch.sigmoid}.get(self.kind, torch.clone)(
            logits
        )  # type: ignore[operator]

    def require_classes(self, job: str) -> None:
        if self.kind != "classes":
            raise Unsupported(f"{job} needs a model with one class an image, and this is a {self.kind} model.")

    def announce(self) -> None:
        note(f"Preprocessing: {self.preprocess.text()}")

    def predict(self, images: Images) -> Any:
        """A `Prediction`; of a regression model, `Numbers`."""
        numbers, _ = self.score_sources(sources := self.list_images(images), strict=True)
        return self.prediction(input_names(sources), numbers)

    def prediction(self, names: tuple[str, ...], numbers: np.ndarray) -> Any:
        logits = torch.from_numpy(numbers)
        if self.kind == "regression":
            return Numbers(inputs=names, classes=self.classes, logits=numbers)
        unsure = self.units == 1 and not (self.named or self.kind_is_known) and self._output.kind == "logits"
        if unsure and min(logits[:, 1].min(), self.logits(self._probe())[:, 1].median().cpu()) > SURE / 2:
            raise InputError(
                f"The model's one output is {2 * numbers[0, 1]:.4g} here, and as large for test patterns, so it may "
                "be a number and not a logit. Say which: --outputs regression, or --outputs classes."
            )
        made = LabelsPrediction if self.kind == "multi-label" else Prediction
        return made(
            inputs=names, classes=self.classes, logits=numbers, probabilities=self.probabilities(logits).numpy()
        )

    def score(self, images: ImageStore) -> np.ndarray:
        """The logits of a whole data set."""

        def share(rows: slice) -> np.ndarray:
            batches = images.batches(self.batch_size, "Scoring", rows)
            return np.concatenate([self._logits(pixels, keep=True).numpy() for _, pixels in batches])

        return np.concatenate(divided(share, len(images)))

    def score_sources(self, sources: Any, *, strict: bool = False) -> tuple[np.ndarray, dict[int, Unreadable]]:
        """The logits of the images that can be read, each of which is decoded once and not kept; and by their rows,
        the others' errors. With `strict` the first of those is raised."""

        def share(part: slice) -> tuple[np.ndarray, dict[int, Unreadable]]:
            rows, found = np.arange(len(sources))[part], [np.empty((0, len(self.classes)), np.float32)]
            errors: dict[int, Unreadable] = {}
            decoded = in_threads(sources[part], partial(framed_image, self.frame))
            for batch in track(chunks(rows, self.batch_size), "Scoring"):
                images = dict(zip(batch.tolist(), decoded, strict=False))
                errors |= {row: each for row, each in images.items() if isinstance(each, Unreadable)}
                if errors and strict:
                    raise next(iter(errors.values()))
                if readable := [each for each in images.values() if isinstance(each, np.ndarray)]:
                    found.append(self.logits(stacked(readable)).numpy())
            return np.concatenate(found), errors

        logits, errors = zip(*divided(share, len(sources)), strict=True)
        return np.concatenate(logits), {row: error for each in errors for row, error in each.items()}

    def list_images(self, images: Images) -> list[Source]:
        self.check_depth(sources := list_images(images, channels=self.frame.channels))
        return sources

    def check_depth(self, sources: Iterable[Any]) -> None:
        """A loader may have divided such images by either number, and one of the two leaves them nearly black."""
        if self.preprocess.bits is None and (bits := bits_used(sources) or 16) < 16:
            raise InputError(
                f"These images are stored in 16 bits but use only {bits}. Say what white was in training: "
                f"--bits {bits} for {2**bits - 1:,}, or --bits 16 for 65,535 (in Python, gn.load(..., bits={bits}))."
            )

    def pixels(self, images: Images) -> Tensor:
        return self.framed(to_pixels(self.list_images(images), self.frame))

    def framed(self, pixels: Tensor) -> Tensor:
        """The same pixels, which will not be cropped again if they come back as `images`."""
        if self.frame.crops:
            framed.remember(pixels.detach().cpu().numpy())
        return pixels

    def repeated(self, pixels: Tensor, times: int, *, purpose: str) -> Tensor:
        """N x times x K: a random model's logits, with draws of this purpose's own."""

        def run(batch: Tensor) -> Tensor:
            return torch.stack([self.forward(batch) for _ in range(times)], dim=1)

        with self._running(), seeded(int(generator(self.seed, purpose).integers(2**63))):
            return torch.cat([run(batch.to(self.device)).cpu() for batch in pixels.split(self.batch_size)])

    def batches(self, sources: list[Source], description: str) -> Iterator[tuple[slice, Tensor]]:
        parts = [slice(start, start + self.batch_size) for start in range(0, len(sources), self.batch_size)]
        return read_ahead(parts, lambda rows: to_pixels(sources[rows], self.frame), description)

    def input_gradient(self, pixels: Tensor, targets: Tensor) -> Tensor:
        """The gradient of each image's target logit with respect to its pixels."""
        self.require_gradients()
        return self._batched(self._input_gradient, pixels, targets, gradients=True)[0]

    def gradient_along(self, ends: Tensor, places: Tensor, weights: Tensor, target: Tensor) -> Tensor:
        """The weighted sum of `input_gradient` at one batch of places (N x 1 x 1 x 1, from 0 to 1) on the line
        between two images."""
        targets = target.expand(len(places), *target.shape)
        if self._stem is not None:
            with self.differentiating():
                if found := self._run_along(self._stem, ends, places):
                    anchor, logits = found
                    return target_gradient(logits * weights.view(-1, 1).clone(), targets.clone(), anchor)[0]
        return (weights * self.input_gradient(ends[0].lerp(ends[1], places), targets)).sum(0)

    def layer_gradient(self, pixels: Tensor, layer: str, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A layer's output and the target logit's gradient with respect to it, both N x C x h x w; and the logits."""
        found = self.layer(layer)
        model = self._fastest_with([layer])

        def both(batch: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
            kept: list[Tensor] = []

            def start_graph(_name: str, _module: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
                torch.set_grad_enabled(True)  # the model may have frozen this layer with `no_grad`
                kept.append(output.detach().requires_grad_())
                return kept[0].clone()  # an in-place ReLU may follow

            with visiting(model, start_graph, [layer]):
                logits = self._run(model, batch)
            gradients = target_gradient(logits, settled(logits.detach(), wanted), kept[0])
            return found.as_maps(kept[0]), found.as_maps(gradients), logits

        features, gradients, logits = self._batched(both, pixels, targets, gradients=True)
        return features, gradients, finite(logits)

    def activations(self, pixels: Tensor, layer: str, *, entering: bool = False) -> Tensor:
        return self.outputs(pixels, [layer], entering=entering)[layer]

    def outputs(self, pixels: Tensor, layers: Sequence[str], *, entering: bool = False) -> dict[str, Tensor]:
        """These layers' outputs as N x C x h x w, or with `entering` their inputs as they are. `OUTPUT` names the
        logits. Later layers do not run."""

        def until(batch: Tensor) -> tuple[Tensor, ...]:
            return tuple(map(self.forward_to(batch, layers, entering=entering).__getitem__, layers))

        return dict(zip(layers, self._batched(until, pixels), strict=True))

    def forward_to(
        self, pixels: Tensor, layers: Sequence[str], *, entering: bool = False, rough: bool = False
    ) -> dict[str, Tensor]:
        """As `forward`, but it gives what `outputs` does."""
        hidden = [self.layer(name) for name in layers if name != OUTPUT]
        model = self._fastest_with(layer.name for layer in hidden)
        with self._precision(rough):
            found = collect(model, partial(self._run, model, pixels), layers, entering=entering)
        return found if entering else found | {x.name: x.as_maps(found[x.name]).float() for x in hidden}

    def logits_from(self, pixels: Tensor, layer: str, maps: Tensor) -> Tensor:
        """The logits of one image (C x H x W) with each of `maps` (M x C x h x w) in place of a layer's output."""
        found, model = self.layer(layer), self._fastest_with([layer])

        def run(batch: Tensor, edits: Tensor) -> Tensor:
            checkpoint()
            with visiting(model, lambda _n, _m, _i, output: found.from_maps(edits, output), [layer]):
                return self._output.logits(model, self.preprocess(batch), rows=len(edits))

        with self._pass(gradients=False, images=1):
            image, maps = pixels[None].to(self.device), maps.to(self.device)
            with unless_refused():  # the earlier layers run once, unless later ones count the batch
                logits = run(image, maps)
                if logits.shape == (len(maps), len(self.classes)):
                    return logits.cpu()
            return torch.cat(
                [run(image.repeat(len(part), 1, 1, 1), part) for part in maps.split(self.batch_size)]
            ).cpu()

    def module(self) -> nn.Module:
        """A plain copy of the model on the CPU, with the original's state-dict keys, ready to be trained."""
        with torch.inference_mode(False):
            module = private_copy(self._model).cpu()
        for parameter in module.parameters():
            parameter.requires_grad_(parameter.is_floating_point())
        return module

    def with_module(self, module: nn.Module) -> "Classifier":
        """This classifier's names and preprocessing round a retrained `module()`."""
        classes = self.classes if self.named else None
        return Classifier(module, self.preprocess, classes, outputs=self._output.reading, **self._kept())

    def _kept(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "architecture", "files", "device", "seed")}

    def run(self, module: nn.Module, pixels: Tensor) -> Tensor:
        """The logits of a `module()` copy, which may be in training."""
        return self._run(module, pixels)

    @once
    def layers(self) -> dict[str, Layer]:
        with self._running():
            return find_layers(self._model, self._probe(), self.preprocess)

    def layer(self, name: str) -> Layer:
        if name not in self.layers:
            raise InputError(
                f"No layer named {name!r}.{closest(name, self.layers)} `glassnet summary MODEL` lists them all."
            )
        return self.layers[name]

    def reaches_output(self, layer: str) -> bool:
        probe = self._probe()
        _, gradients, _ = self.layer_gradient(probe, layer, torch.arange(len(probe)) % len(self.classes))
        return bool(gradients.abs().sum() > 0)

    @once
    def map_layer(self) -> str:
        """The latest layer that still has a height and width, and a gradient there."""
        if is_quantised(self._model):
            raise Unsupported("The model is quantised, so its layers have no gradient. Try --method occlusion.")
        for layer in map_candidates(self.layers):
            if self.reaches_output(layer.name):
                return layer.name
        if map_candidates(self.layers):
            raise Unsupported(
                "No gradient passes from the model's output to a layer with a height and a width. Take `detach`, "
                "`no_grad` or `inference_mode` out of its forward, or try --method occlusion."
            )
        why = "has no layer with a height and a width" if self.layers else "shows no layers"
        raise Unsupported(f"The model {why}, and this method needs one. Try --method occlusion.")

    @once
    def averages_its_map(self) -> bool:
        """Whether every place of `map_layer` counts alike, as before a global average."""
        _, gradients, _ = self.layer_gradient(self._probe()[:1], self.map_layer, torch.tensor([0]))
        return bool((gradients - gradients[..., :1, :1]).abs().max() <= 1e-3 * gradients.abs().max())

    @once
    def head(self) -> str | None:
        """The dense or 1 x 1 layer whose output is the logits, if there is one."""
        last = next((x for x in reversed(self.layers.values()) if x.kind in ("Linear", "Conv2d")), None)
        if last is None or "#" in last.name:
            return None
        if not isinstance(getattr(self._model.get_submodule(last.name), "weight", None), nn.Parameter):
            return None  # pruned, normalised or packed: a new weight written there would not last
        outputs, logits = self.activations(self._probe(), last.name).flatten(1), self.logits(self._probe())
        outputs = two_sided(outputs) if self.kind == "classes" else outputs
        same = outputs.shape == logits.shape and torch.allclose(outputs, logits, atol=1e-3 * float(logits.abs().max()))
        return last.name if same else None

    def summary(self) -> Summary:
        return summarise(self._model, self.layers, (self.frame.channels, *self.frame.size), len(self.classes))

    @once
    def has_gradients(self) -> bool:
        """False if rounding, `detach` or a bare function stands between the pixels and the output."""
        if is_quantised(self._model):  # what gets round its integer layers is not the model's gradient
            return False
        probe = self._probe()
        with suppress(NotImplementedError):
            targets = torch.arange(len(probe)) % len(self.classes)
            (gradient,) = self._batched(self._input_gradient, probe, targets, gradients=True)
            return bool(gradient.nan_to_num().abs().sum() > 0)
        return False

    @once
    def has_relus(self) -> bool:
        with self._running(), Rectifiers(lambda _: None) as relus:
            self._run(self._model, self._probe())
        return relus.count > 0

    @property
    def rescales_as_inception(self) -> bool:
        """torchvision's GoogLeNet and Inception v3 may turn ImageNet's normalisation into that of -1..1."""
        return any(getattr(module, "transform_input", False) is True for module in self._model.modules())

    def require_gradients(self) -> None:
        if not self.has_gradients:
            raise Unsupported(
                "No gradient reaches this model's input, and this method needs one. Pass an nn.Module "
                "that does not round, detach or run under inference_mode. "
                "The heat map occlusion and the attack square need none."
            )

    @contextmanager
    def differentiating(self) -> Iterator[None]:
        """Gradients through `forward` work inside this block, whatever mode the caller is in."""
        self.require_gradients()
        with self._pass(gradients=True, images=self.batch_size):
            yield

    def _input_gradient(self, batch: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
        return (target_gradient(self.forward(batch.requires_grad_()), targets, batch),)
