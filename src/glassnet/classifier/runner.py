"""Running a model: our own copy of it, its fast twin, the device, and batches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

import torch
from torch import Tensor, nn

from glassnet.classifier.devices import batch_size_for, pick_device
from glassnet.classifier.fast import faster
from glassnet.classifier.layers import collect
from glassnet.classifier.outputs import Output
from glassnet.classifier.preprocess import Preprocess, likely_channels
from glassnet.classifier.private_copy import Model, private_copy, refuse_unsettled
from glassnet.classifier.probe import alike, probe_pixels
from glassnet.distributed import divided
from glassnet.errors import InputError, first_line
from glassnet.progress import checkpoint
from glassnet.randomness import seeded


class Runner:
    """The part of `Classifier` that knows nothing of classes, layers or methods."""

    def __init__(self, model: Model, preprocess: Preprocess, device: str | torch.device | None, seed: int) -> None:
        self.device = pick_device(device or (None if isinstance(model, nn.Module) else "cpu"))
        self.seed = seed
        self.batch_size = batch_size_for(preprocess.frame.size, self.device)
        with self._running():
            self._model = private_copy(model).to(self.device)
            refuse_unsettled(self._model)
            self.preprocess, self._output = self._first_run(preprocess)
            self.frame = self.preprocess.frame
            first, second = (self._run(self._model, self._probe()) for _ in range(2))
        self.is_random = not torch.allclose(first, second, rtol=1e-4, atol=1e-4 * float(first.abs().max()))
        self._outputs = first.shape[1]
        self._twins: dict[str, bool] = {}  # by layer: whether the fast twin computes the same there

    def forward(self, pixels: Tensor) -> Tensor:
        return self._run(self._fast, pixels)

    @cached_property
    def _fast(self) -> nn.Module:
        if self.is_random:
            return self._model
        with self._running():
            return faster(self._model, self.preprocess(self._probe()), self._output.logits)

    def _twin_has(self, layer: str) -> bool:
        if layer not in self._twins:
            with self._running():
                fast, plain = (
                    collect(model, partial(self._run, model, self._probe()), [layer])[layer]
                    for model in (self._fast, self._model)
                )
            self._twins[layer] = alike(fast, plain)
        return self._twins[layer]

    def _run(self, model: nn.Module, pixels: Tensor) -> Tensor:
        checkpoint()
        return self._output.logits(model, self.preprocess(pixels))

    def _batched(
        self, work: Callable[..., tuple[Tensor, ...]], *tensors: Tensor, gradients: bool = False
    ) -> list[Tensor]:
        shape = (self.frame.channels, *self.frame.size)
        if tensors[0].shape[1:] != shape:
            raise InputError(f"Pixels of shape {tuple(tensors[0].shape)} came, not N×{shape}. Use clf.pixels(images).")

        def share(rows: slice) -> list[list[Tensor]]:
            results = []
            for batch in zip(*(tensor[rows].split(self.batch_size) for tensor in tensors), strict=True):
                ours = (t.detach().to(self.device, copy=True, memory_format=torch.contiguous_format) for t in batch)
                results.append([result.detach().float().cpu() for result in work(*ours)])  # a forward may autocast
            return results

        with self._pass(gradients=gradients):
            batches = [batch for part in divided(share, len(tensors[0])) for batch in part]
            return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    @contextmanager
    def _pass(self, *, gradients: bool) -> Iterator[None]:
        # cuDNN refuses a recurrent layer's backward pass in eval mode.
        recurrent = (
            gradients and self.device.type == "cuda" and any(isinstance(m, nn.RNNBase) for m in self._model.modules())
        )
        with (
            self._running(gradients=gradients),
            torch.backends.cudnn.flags(enabled=not recurrent, deterministic=True, allow_tf32=False),
        ):
            try:
                yield
            except RuntimeError as error:
                if "torch.utils.checkpoint" not in str(error):
                    raise
                raise InputError(
                    "The model calls torch.utils.checkpoint in eval mode, which breaks this method's gradients. "
                    "Call it only `if self.training`."
                ) from error

    @contextmanager
    def _running(self, *, gradients: bool = False) -> Iterator[None]:
        """Float32 and our own seed, whatever `no_grad`, `inference_mode` or autocast the caller is in."""
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(gradients),
            torch.autocast(self.device.type, enabled=False),
            seeded(self.seed),
        ):
            yield

    def _probe(self) -> Tensor:
        return probe_pixels(self.frame.channels, self.frame.size).to(self.device)

    def _first_run(self, preprocess: Preprocess) -> tuple[Preprocess, Output]:
        failures: list[Exception] = []
        for channels in (preprocess.channels,) if preprocess.channels else likely_channels(self._model):
            settled = replace(preprocess, channels=channels)
            try:
                probe = probe_pixels(channels, settled.frame.size).to(self.device)
                return settled, Output.learn(self._model, settled(probe))
            except InputError:
                raise
            except Exception as error:  # the user's own code may raise anything
                failures.append(error)
        height, width = preprocess.frame.size
        raise InputError(
            f"The model failed on a batch of {height}×{width} images: {first_line(failures[0])}. "
            "Check the size, channels and layout that it was built for (--size)."
        ) from failures[0]
