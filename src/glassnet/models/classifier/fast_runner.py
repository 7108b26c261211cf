"""Which fast paths a model takes. Each is tried on the probe images first, and falls away if it differs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

import torch
from torch import Tensor, nn

from glassnet.core.progress import checkpoint
from glassnet.models.classifier.class_token import spare_the_patches
from glassnet.models.classifier.devices import fast_paths, has_bfloat16
from glassnet.models.classifier.fuse_bn import faster
from glassnet.models.classifier.layers import collect, visiting
from glassnet.models.classifier.logit_cache import LogitCache
from glassnet.models.classifier.outputs import Output, finite, unless_refused
from glassnet.models.classifier.patches import Original
from glassnet.models.classifier.preprocess import Preprocess
from glassnet.models.classifier.private_copy import Model
from glassnet.models.classifier.probe import alike
from glassnet.models.classifier.runner import Device, Runner, once
from glassnet.models.classifier.targets import target_gradient
from glassnet.models.classifier.winograd import Winograd

CPU = torch.device("cpu")
ROUGH_FROM = 10**9  # operations an image; below it, converting to bfloat16 costs what it saves
ROUGH_ERROR = 0.25
TILES_FROM = 4  # images; fewer would not repay mixing the weights
ANCHOR = 0.4  # of the way along a line: off centre, where a symmetric curve would pass for straight
PATCHES_FROM = 96  # px
VARIANTS = 3  # batches of patched images run as one, since each is so little work


class FastRunner(Runner):
    def __init__(self, model: Model, preprocess: Preprocess, device: Device, seed: int, output: Output) -> None:
        super().__init__(model, preprocess, device, seed, output)
        self._twins: dict[str, bool] = {}  # by layer: whether the fast twin computes the same there
        self._remembered: LogitCache | None = None

    def forward(self, pixels: Tensor, *, rough: bool = False) -> Tensor:
        """With `rough`, in bfloat16 where that is faster: for a search whose result float32 will confirm."""
        with self._precision(rough):
            return self._run(self._fast, pixels)

    def logits(self, pixels: Tensor) -> Tensor:
        return self._logits(pixels, keep=False)

    def raw_logits(self, pixels: Tensor) -> Tensor:
        """They may be NaN or infinite."""
        return self._batched(lambda batch: (self.forward(batch),), pixels)[0]

    def variants_of(self, image: Tensor) -> Callable[[Tensor], Tensor]:
        """`logits`, for copies of one image (C x H x W) that each differ from it in a small box."""
        if not self._takes_patches:
            return self.logits
        with self._running():
            conv2d = torch.conv2d if self._tiles is None else self._tiles.conv2d
            run = partial(self._run_patched, Original(self.preprocess(image[None]), conv2d))
        return lambda pixels: finite(self._batched(lambda batch: (run(batch),), pixels, times=VARIANTS)[0])

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Inside this block, an image that has been scored does not go through the model again for its logits."""
        self._remembered = LogitCache() if fast_paths() and not self.is_random else None
        try:
            yield
        finally:
            self._remembered = None

    @once
    def searches_roughly(self) -> bool:
        """Whether bfloat16 is faster here, and keeps what tells the probe images apart."""
        if self.is_random or not has_bfloat16(self.device) or self.operations < ROUGH_FROM:
            return False
        with self._running(), unless_refused():
            expected = self.forward(self._probe())
            with torch.autocast(self.device.type, torch.bfloat16):
                return alike(self.forward(self._probe()), expected, within=ROUGH_ERROR)
        return False

    def _precision(self, rough: bool) -> AbstractContextManager:
        return torch.autocast(self.device.type, torch.bfloat16) if rough and self.searches_roughly else nullcontext()

    def _logits(self, pixels: Tensor, *, keep: bool) -> Tensor:
        if (known := self._remembered) is None or not pixels.is_cpu:
            return finite(self.raw_logits(pixels))

        def run(batch: Tensor) -> Tensor:
            return self.forward(batch.to(self.device)).cpu()

        # Looked up within a process's share, since each remembers other images.
        return finite(self._batched(lambda batch: (known.logits(batch, run, keep=keep),), pixels, device=CPU)[0])

    @once
    def _takes_patches(self) -> bool:
        """On a GPU, and for thumbnails, the bookkeeping would cost more than it saves."""
        if min(self.frame.size) < PATCHES_FROM or not self._has_cpu_twin:
            return False
        (image, *others), (height, width) = self._probe(), (side // 5 for side in self.frame.size)
        variants = image.repeat(2, 1, 1, 1)
        variants[0, :, :height, -width:] = others[0][:, :height, -width:]
        variants[1, :, 2 * height : 3 * height, :width] = others[1][:, :height, :width]
        with self._running(), unless_refused():
            return alike(self._run_patched(Original(self.preprocess(image[None])), variants), self.forward(variants))
        return False

    @once
    def _stem(self) -> str | None:
        """The first convolution, if it is linear in the pixels and nothing else reads them."""
        if not self._has_cpu_twin:
            return None
        stem = next(name for name, module in self._fast.named_modules() if isinstance(module, nn.Conv2d))
        ends, places = self._probe()[1:], torch.tensor([0.1, 0.6, 1.0]).view(-1, 1, 1, 1)
        with self._running(), unless_refused():
            found, expected = self._run_along(stem, ends, places), self.forward(ends[0].lerp(ends[1], places))
            return stem if found is not None and alike(found[1], expected) else None
        return None

    def _run_along(self, stem: str, ends: Tensor, places: Tensor) -> tuple[Tensor, Tensor] | None:
        """One image on the line between two, and the logits at places on that line, whose gradients all flow to it.
        None unless the stem's output is linear there."""
        anchor = ends[:1].lerp(ends[1:], ANCHOR)
        outputs = collect(self._fast, partial(self.forward, torch.cat([ends, anchor])), [stem])[stem]
        rise = outputs[:2].diff(dim=0)
        if not torch.dist(outputs[2:], outputs[:1] + ANCHOR * rise) <= 1e-4 * rise.norm():
            return None

        def spread(_name: str, _module: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
            copies = output.movedim(1, 3).expand(len(places), -1, -1, -1)  # their gradients sum fastest in this order
            return copies.movedim(3, 1).addcmul(rise, places - ANCHOR)

        with visiting(self._fast, spread, [stem]):
            return anchor, self._output.logits(self._fast, self.preprocess(anchor.requires_grad_()), rows=len(places))

    def _run_patched(self, original: Original, pixels: Tensor) -> Tensor:
        checkpoint()
        return self._output.logits(self._fast, original.patched(self.preprocess(pixels)))

    @contextmanager
    def _pass(self, *, gradients: bool, images: int) -> Iterator[None]:
        tiles = self._tiles if images >= TILES_FROM and (not gradients or self._tiles_keep_gradients) else None
        with super()._pass(gradients=gradients, images=images), tiles or nullcontext():
            yield

    @once
    def _tiles(self) -> Winograd | None:
        if not self._has_cpu_twin or not (tiles := Winograd(self._fast)).weights:
            return None
        with self._running(), unless_refused():
            with tiles:
                found = self.forward(self._probe())
            return tiles if tiles.mixed and alike(found, self.forward(self._probe())) else None
        return None

    @once
    def _tiles_keep_gradients(self) -> bool:
        """Not where a max-pool follows them, as in VGG: on a flat part of an image, rounding would break its ties."""
        if self._tiles is None:
            return False
        with self._running(gradients=True), unless_refused():
            flat = torch.full_like(self._probe()[:1], 0.8).requires_grad_()
            plain = self.forward(flat)
            with self._tiles:
                tiled = self.forward(flat)
            found, expected = (target_gradient(logits, plain.argmax(1), flat) for logits in (tiled, plain))
            return bool((found - expected).norm() <= 0.02 * expected.norm())
        return False

    @once
    def _fast(self) -> nn.Module:
        if self.is_random or not fast_paths():
            return self._model
        with self._running():
            twin = faster(self._model, self.preprocess(self._probe()), self._output.logits)
            if twin is not self._model and any(isinstance(module, nn.LayerNorm) for module in twin.modules()):
                spare_the_patches(twin, partial(self._run, twin, self._probe()))
            return twin

    @property
    def _has_cpu_twin(self) -> bool:
        return self.device.type == "cpu" and self._fast is not self._model

    def _fastest_with(self, layers: Iterable[str]) -> nn.Module:
        return self._fast if self._fast is self._model or all(map(self._twin_has, layers)) else self._model

    def _twin_has(self, layer: str) -> bool:
        if layer not in self._twins:
            with self._running():
                fast, plain = (
                    collect(model, partial(self._run, model, self._probe()), [layer])[layer]
                    for model in (self._fast, self._model)
                )
            self._twins[layer] = alike(fast, plain)
        return self._twins[layer]
