"""Running a model: our own copy of it, the device, and batches."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks
from torch.utils.flop_counter import FlopCounterMode

from glassnet.core.distributed import divided, team
from glassnet.core.errors import InputError, first_line
from glassnet.core.progress import checkpoint
from glassnet.core.randomness import SEEDING, seeded
from glassnet.models.classifier.devices import batch_size_for, in_float32, pick_device
from glassnet.models.classifier.outputs import Output
from glassnet.models.classifier.preprocess import Preprocess, likely_channels
from glassnet.models.classifier.private_copy import (
    Model,
    is_quantised,
    let_gradients_through,
    private_copy,
    refuse_unsettled,
)
from glassnet.models.classifier.probe import probe_pixels

T = TypeVar("T")
Device = str | torch.device | None


class once(cached_property[T]):
    """Computed in the runner's own turn. Python 3.11's holds a second lock, and two threads could each hold one."""

    def __get__(self, runner: Any, owner: type | None = None) -> Any:
        if runner is None:
            return self
        with runner._turn:
            if self.attrname not in vars(runner):
                vars(runner)[self.attrname] = self.func(runner)
            return vars(runner)[self.attrname]


class Runner:
    """The part of `Classifier` that knows nothing of classes, layers or speed. Threads take turns with it, since
    hooks are set on the one model."""

    def __init__(self, model: Model, preprocess: Preprocess, device: Device, seed: int, output: Output) -> None:
        self.seed, self._draws, self._output = seed, True, output
        chosen = device not in (None, "auto")
        portable = isinstance(model, nn.Module) and not is_quantised(model)
        self.device = pick_device(device if chosen or portable else "cpu")
        try:
            self._start(model, preprocess)
        except InputError:
            if chosen or self.device.type == "cpu":
                raise
            # `.to` leaves behind a tensor that is a plain attribute, or that `forward` makes.
            self.device = torch.device("cpu")
            self._start(model, preprocess)
        # Processes that share a job must cut it into the same batches, whatever memory each has free.
        self.batch_size = team().least(batch_size_for(self.frame.size, self.device, self._bytes_an_image))
        self._fitting = float("inf")  # images, once more have run out of memory

    def _start(self, model: Model, preprocess: Preprocess) -> None:
        with self._running():
            self._model = private_copy(model).to(self.device)
            refuse_unsettled(self._model)
            for layer in self._model.modules() if self.device.type == "cuda" else ():
                if isinstance(layer, nn.RNNBase):  # cuDNN refuses its backward pass in eval mode
                    layer.training, layer.dropout = True, 0.0
            self.preprocess, self._output = self._first_run(preprocess)
            self.frame, state = self.preprocess.frame, torch.get_rng_state()
            first = self._run(self._model, self._probe())
            second = let_gradients_through(self._model, lambda: self._run(self._model, self._probe()))
            drew = not torch.equal(state, torch.get_rng_state())
        self.is_random = not torch.allclose(first, second, rtol=1e-4, atol=1e-4 * float(first.abs().max()))
        self._outputs, self._draws, self._lock = first.shape[1], drew or self.is_random, threading.RLock()

    @property
    def _turn(self) -> AbstractContextManager:
        return SEEDING if self._draws else self._lock

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @once
    def operations(self) -> int:
        """The floating-point operations of one image's forward pass."""
        with self._running(), FlopCounterMode(display=False) as counter:
            self._run(self._model, probe := self._probe())
        return counter.get_total_flops() // len(probe)

    def _bytes_an_image(self) -> int:
        """What a backward pass holds, and as much again for its gradients and workspace."""
        held: dict[int, int] = {}

        def count(tensor: Tensor) -> Tensor:
            if tensor.grad_fn is not None:  # not a weight
                held[tensor.data_ptr()] = tensor.nbytes
            return tensor.detach()

        probe = self._probe()
        with self._running(gradients=True), saved_tensors_hooks(count, lambda x: x), suppress(NotImplementedError):
            self._run(self._model, probe.clone().requires_grad_())
        # A model that passes no gradient saves nothing, and is taken to be ResNet-50's size.
        return (2 * sum(held.values()) or 300 * probe.nbytes) // len(probe)

    def _run(self, model: nn.Module, pixels: Tensor) -> Tensor:
        checkpoint()
        return self._output.logits(model, self.preprocess(pixels))

    def _batched(
        self,
        work: Callable[..., tuple[Tensor, ...]],
        *tensors: Tensor,
        gradients: bool = False,
        device: torch.device | None = None,
        times: int = 1,
    ) -> list[Tensor]:
        """`work` is given copies on the model's device, or on `device`. Results go to where the pixels are."""
        shape = (self.frame.channels, *self.frame.size)
        if tensors[0].shape[1:] != shape:
            raise InputError(f"Pixels of shape {tuple(tensors[0].shape)} came, not N×{shape}. Use clf.pixels(images).")

        def done(batch: Sequence[Tensor]) -> list[Tensor]:
            ours = (
                t.detach().to(device or self.device, copy=True, memory_format=torch.contiguous_format) for t in batch
            )
            return [result.detach().to(tensors[0].device, torch.float32) for result in work(*ours)]  # it may autocast

        def share(rows: slice) -> list[list[Tensor]]:
            while True:
                size = int(min(self.batch_size, self._fitting))
                try:
                    return list(map(done, zip(*(t[rows].split(times * size) for t in tensors), strict=True)))
                except torch.OutOfMemoryError:  # another program may have taken what was free
                    if size == 1:
                        raise
                    self._fitting = size // 2

        with self._pass(gradients=gradients, images=len(tensors[0])):
            batches = [batch for part in divided(share, len(tensors[0])) for batch in part]
            return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    @contextmanager
    def _pass(self, *, gradients: bool, images: int) -> Iterator[None]:
        """Round all work with the model. About so many images go through it."""
        with self._running(gradients=gradients):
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
        """Float32, whatever mode the caller is in; and our own seed, if the model draws at random."""
        draws = seeded(self.seed) if self._draws else nullcontext()
        with self._turn, in_float32(self.device, gradients=gradients), draws:
            yield

    def _probe(self) -> Tensor:
        return probe_pixels(self.frame.channels, self.frame.size).to(self.device)

    def _first_run(self, preprocess: Preprocess) -> tuple[Preprocess, Output]:
        failures: list[Exception] = []
        for channels in (preprocess.channels,) if preprocess.channels else likely_channels(self._model):
            settled = replace(preprocess, channels=channels)
            try:
                probe = probe_pixels(channels, settled.frame.size).to(self.device)
                return settled, self._output.learn(self._model, settled(probe))
            except InputError:
                raise
            except Exception as error:  # the user's own code may raise anything
                failures.append(error)
        height, width = preprocess.frame.size
        raise InputError(
            f"The model failed on a batch of {height}×{width} images: {first_line(failures[0])}. "
            "Check the size, channels and layout that it was built for (--size)."
        ) from failures[0]
