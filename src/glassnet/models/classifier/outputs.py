"""From whatever a model returns to logits for at least two classes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from traceback import walk_tb
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from glassnet.core.errors import InputError
from glassnet.data.dataset import Kind
from glassnet.data.kinds import Question
from glassnet.models.classifier.private_copy import Function

SQUASHES: dict[str, Callable[[Tensor], Tensor]] = {
    "softmax": lambda z: z.softmax(1),
    "log_softmax": lambda z: z.log_softmax(1),
    "sigmoid": torch.sigmoid,
    "log_sigmoid": nn.functional.logsigmoid,
}
CURVES = ("sigmoid", "expit", "exp")
WEIGHTED = ("linear", "conv1d", "conv2d", "matmul", "mm", "addmm", "bmm", "einsum")
TINY = 1e-38  # about the least normal float32


class _Squashes(TorchFunctionMode):
    """Keeps the input of the last softmax or sigmoid. A module hook would miss a functional one."""

    last: Tensor | None = None
    curved = False  # a sigmoid came after the last weights, as in an average of several models' probabilities

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        name = getattr(func, "__name__", "").removeprefix("special_").split(".")[0].rstrip("_")
        if name in CURVES or name.strip("_") in WEIGHTED:
            self.curved = name in CURVES
        if name in SQUASHES or name == "expit":
            self.last = (args[0] if args else (kwargs or {})["input"]).clone()
        return func(*args, **(kwargs or {}))


@dataclass(frozen=True)
class Output:
    """What a model's last step is, and so how to get logits from it."""

    kind: str = "logits"  # "logits", or a key of SQUASHES
    seen: bool = False  # its input can be caught, which is exact even where probabilities round to 0 or 1
    reading: Kind | None = None  # what the outputs mean. None is classes, until the data says otherwise.
    width: int | None = None  # of the scores, among several outputs
    question: Question | None = None  # one of the outputs, as two classes

    def learn(self, model: nn.Module, inputs: Tensor) -> "Output":
        with torch.no_grad(), _Squashes() as squashes:
            scores = _scores(model(inputs.clone()), len(inputs), inputs.device, self.width)
        if scores.isnan().any():
            raise InputError("The model returns NaN. Check its weights, and the mean and std given.")
        found = replace(self, width=scores.shape[1])
        if self.reading == "regression":  # a number is what comes out, also of a sigmoid
            return found
        found = replace(found, kind=_kind_by_values(model, inputs, scores, curved=squashes.curved))
        if squashes.last is not None and squashes.last.numel() == scores.numel():
            before = squashes.last.reshape(scores.shape).float()
            matches = (k for k, squash in SQUASHES.items() if torch.allclose(squash(before), scores, atol=1e-4))
            found = next((replace(found, kind=kind, seen=True) for kind in matches), found)
        if "softmax" in found.kind and self.reading == "multi-label":
            raise InputError("The model ends in a softmax, so it gives one class an image, and not several labels.")
        if "sigmoid" in found.kind and scores.shape[1] > 1:
            return replace(found, reading=self.reading or "multi-label")
        return found

    def logits(self, model: nn.Module, inputs: Tensor, rows: int | None = None) -> Tensor:
        """`rows` is the size of the batch at the output, where a hook has changed it."""
        rows = rows or len(inputs)
        if self.seen:
            with _Squashes() as squashes:
                model(inputs)
            assert squashes.last is not None
            scores = squashes.last.reshape(rows, -1).float()
        else:
            scores = _scores(model(inputs), rows, inputs.device, self.width)
            if self.kind == "softmax":
                scores = scores.clamp_min(TINY).log()
            elif self.kind == "sigmoid":
                scores = scores.clamp_min(TINY).log() - (1 - scores).clamp_min(1e-8).log()
        if asked := self.question:
            return two_sided((scores[:, asked.column, None] - asked.cut) / asked.spread)
        return two_sided(scores) if self.reading in (None, "classes") else scores


@contextmanager
def unless_refused() -> Iterator[None]:
    """Round a trial of the model on an unusual input, which its own code may refuse in any way, or answer in another
    shape. A lack of memory is no refusal, and nor is anything that fails outside the model."""
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        frames = {frame.f_code for frame, _ in walk_tb(error.__traceback__)}
        if frames.isdisjoint([nn.Module._call_impl.__code__, Output.logits.__code__, _scores.__code__]):
            raise


def finite(logits: Tensor) -> Tensor:
    """Logits that stay on a GPU are not looked at, which would mean waiting for it."""
    if logits.is_cpu and not logits.isfinite().all():
        raise InputError("The model returns NaN or infinity for some of the images. Check its weights, mean and std.")
    return logits


def two_sided(scores: Tensor) -> Tensor:
    """One unit z is two classes: softmax(-z/2, z/2) = (1 - sigmoid(z), sigmoid(z))."""
    return torch.cat([-scores, scores], dim=1) / 2 if scores.shape[1] == 1 else scores


def _kind_by_values(model: nn.Module, inputs: Tensor, scores: Tensor, *, curved: bool) -> str:
    """For a model that cannot be watched (a traced one, a function), or that goes on after its squash."""
    in_unit_range = bool(((scores >= 0) & (scores <= 1)).all())
    if in_unit_range and scores.shape[1] > 1 and bool(((scores.sum(1) - 1).abs() < 1e-2).all()):  # bfloat16
        return "softmax"
    if isinstance(model, torch.jit.ScriptModule):
        steps = [node.kind() for node in model.inlined_graph.nodes() if node.kind().startswith("aten::")]
        return "sigmoid" if in_unit_range and any("sigmoid" in step for step in steps[-3:]) else "logits"
    return (
        "sigmoid"
        if in_unit_range and (curved or isinstance(model, Function)) and _is_bounded(model, inputs, scores.shape[1])
        else "logits"
    )


def _is_bounded(model: nn.Module, inputs: Tensor, width: int) -> bool:
    """Small logits may lie in 0..1 by chance. A probability stays there however wild the input."""
    for gain in (100, -100):
        with unless_refused(), torch.no_grad():
            scores = _scores(model(inputs * gain), len(inputs), inputs.device, width)
            if ((scores < 0) | (scores > 1.001)).any():
                return False
    return True


def _scores(output: Any, count: int, device: torch.device, width: int | None = None) -> Tensor:
    """The one N x K tensor in a model's output."""
    if isinstance(output, Mapping) and "logits" in output:
        output = output["logits"]
    found = _tensors(getattr(output, "logits", output))
    rows = [t for t in found if t.is_floating_point() and t.shape[:1] == (count,) and t.squeeze().ndim <= 2]
    if count == 1:  # the model may have squeezed the batch away
        rows = [t for t in found if t.is_floating_point() and t.squeeze().ndim <= 1]
    if len(rows) == 2 and rows[0].shape == rows[1].shape:  # logits beside their own probabilities
        rows = [z for z, p in (rows, rows[::-1]) if _squashes_to(z.reshape(count, -1), p.reshape(count, -1))] or rows
    if len(rows) > 1:  # logits beside features
        rows = [t for t in rows if t.numel() == count * (width or 0)] or rows
    if len(rows) != 1:
        if any(t.ndim > 2 and t.squeeze().ndim > 2 for t in found) or (
            isinstance(output, list) and isinstance(output[0], Mapping)
        ):
            raise InputError(
                f"The model gives maps or boxes, such as {tuple(found[0].shape) if found else ()}, as a segmenter or a "
                "detector does, and glassnet judges one answer an image. "
                "In a file.py:factory, wrap it so that it returns each class's highest score (for maps, "
                "out.amax((2, 3))), and add --outputs multi-label."
            )
        shapes = ", ".join(str(tuple(t.shape)) for t in found) or f"a {type(output).__name__}"
        raise InputError(
            f"For {count} images the model returned {shapes}, and one tensor of class scores, shaped "
            f"({count}, classes), was expected. Wrap it so that it returns the scores alone, unless the count of "
            "--classes tells them from the rest."
        )
    return rows[0].reshape(count, -1).to(device, torch.float32)


def _squashes_to(logits: Tensor, probabilities: Tensor) -> bool:
    return torch.allclose(two_sided(logits.float()).softmax(1)[:, -logits.shape[1] :], probabilities.float(), atol=2e-3)


def _tensors(output: Any) -> list[Tensor]:
    if isinstance(output, Tensor):
        return [output]
    if isinstance(output, np.ndarray):
        return [torch.tensor(output)]
    if isinstance(output, Mapping):
        output = list(output.values())
    return [t for item in output for t in _tensors(item)] if isinstance(output, tuple | list) else []
