"""Copies of one image that differ from it in a small box: only what the box reaches is computed again.

After Nakandala, Kumar and Papakonstantinou (2019). The model's own `forward` runs, on a tensor that holds just the
changed patches. At the first operation that is not known to be local, it becomes an ordinary tensor.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import torch
from torch import Tensor

aten = torch.ops.aten
POOL_DEFAULTS: tuple = ([], 0, 1)  # stride, padding, dilation


class Original:
    """The unchanged input (1 x C x H x W), and what each operation makes of it."""

    def __init__(self, inputs: Tensor, conv2d: Callable[..., Tensor] = torch.conv2d) -> None:
        self._inputs, self._batches, self.conv2d = inputs, 0, conv2d
        self._results: dict[tuple, tuple[Tensor, list]] = {}

    def patched(self, variants: Tensor) -> "PatchedTensor":
        self._batches += 1
        differs = (variants != self._inputs).any(dim=1)
        lines = differs.any(dim=2).numpy(), differs.any(dim=1).numpy()
        starts = np.stack([line.argmax(1) for line in lines], axis=1)
        stops = np.stack([line.shape[1] - line[:, ::-1].argmax(1) for line in lines], axis=1)
        boxes = Boxes(starts, np.where(lines[0].any(1, keepdims=True), stops, 1), variants.shape[2:])
        places = _places(boxes.corners, boxes.size, variants.shape[2:], apart=True)
        return PatchedTensor(self, self._inputs, boxes, _maps(_picked(_rows(variants), places), boxes.size))

    def result(self, func: Any, args: tuple, kwargs: dict) -> Tensor:
        args = _each_patched(lambda x: x.unchanged, args)
        given = [*_flat(args), *kwargs.items()]
        key = (func, *((id(x), x._version) if isinstance(x, Tensor) else repr(x) for x in given))
        if key in self._results:
            return self._results[key][0]
        result = _first(func(args[0].clone() if func._schema.is_mutable else args[0], *args[1:], **kwargs))
        if self._batches == 1:  # what a later batch does not find here will never be asked for again
            self._results[key] = result, given  # held, so that no other tensor takes their ids
        return result


class Boxes:
    """Where each copy differs (N x 2: row, column), and patches of one size that cover that."""

    def __init__(self, starts: np.ndarray, stops: np.ndarray, sides: Any) -> None:
        sides = np.array(sides)
        self.starts = starts.clip(0, sides - 1)
        self.stops = stops.clip(self.starts + 1, sides)
        self.size = (self.stops - self.starts).max(axis=0)
        self.corners = np.minimum(self.starts, sides - self.size)


class PatchedTensor(Tensor):
    """N x C x H x W: `unchanged` (1 x C x H x W) with a patch laid on each copy."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def __new__(cls, original: Original, unchanged: Tensor, boxes: Boxes, patches: Tensor) -> "PatchedTensor":
        shape, strides = (len(patches), *unchanged.shape[1:]), (unchanged.numel(), *unchanged.stride()[1:])
        return Tensor._make_wrapper_subclass(cls, shape, strides, dtype=unchanged.dtype)

    def __init__(self, original: Original, unchanged: Tensor, boxes: Boxes, patches: Tensor) -> None:
        self.original, self.unchanged, self.boxes, self.patches = original, unchanged, boxes, patches

    @cached_property
    def whole(self) -> Tensor:
        """From now on it stands for this tensor, which a view may share and an operation may change."""
        whole = self.window(np.zeros_like(self.boxes.corners), np.array(self.shape[2:]))
        return (
            whole
            if whole.stride() == self.stride()
            else whole.new_empty_strided(self.shape, self.stride()).copy_(whole)
        )

    @property
    def in_parts(self) -> bool:
        return "whole" not in vars(self) and bool((self.boxes.size < self.shape[2:]).any())

    def window(self, corners: np.ndarray, size: np.ndarray, outside: float = 0.0) -> Tensor:
        """A window of each copy, which may reach over the edge."""
        if (size == self.boxes.size).all() and (corners == self.boxes.corners).all():
            return self.patches
        patched = _places(corners - self.boxes.corners, size, self.boxes.size, apart=True)
        rows, (ring,) = _picked(_rows(self.patches), patched), np.nonzero(patched < 0)
        places = _places(corners, size, self.shape[2:])[ring]
        rows.index_copy_(0, torch.from_numpy(ring), _picked(_rows(self.unchanged), places))
        return _maps(rows.index_fill_(0, torch.from_numpy(ring[places < 0]), outside), size)

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:  # type: ignore[override]
        kwargs = kwargs or {}
        if all(x.in_parts for x in _patched(args)) and not any(isinstance(x, Tensor) for x in kwargs.values()):
            if _is_pointwise(func, args):
                return _pointwise(func, args, kwargs)
            if func is aten.convolution.default and not args[6] and len(list(_patched(args[1:]))) == 0:
                source, weight, bias, stride, padding, dilation, *_, groups = args
                geometry, conv2d = (weight.shape[2:], stride, padding, dilation), source.original.conv2d
                return _sliding(
                    func, args, geometry, 0.0, lambda x: conv2d(x, weight, bias, stride, 0, dilation, groups)
                )
            if func is aten.max_pool2d_with_indices.default:
                kernel, stride, padding, dilation = (*args[1:], *POOL_DEFAULTS[len(args) - 2 :])[:4]
                geometry = kernel, stride or kernel, padding, dilation
                pooled = _sliding(func, args, geometry, -inf, lambda x: func(x, kernel, stride, 0, dilation)[0])
                return pooled, torch.empty(
                    0, dtype=torch.long
                )  # a model that reads the indices fails, and runs plainly
        args, values = _each_patched(lambda x: x.whole, (args, list(kwargs.values())))
        return func(*args, **dict(zip(kwargs, values, strict=True)))


def _is_pointwise(func: Any, args: tuple) -> bool:
    """Whether each place of the result depends on that place alone, and in the same way everywhere."""
    first, tensors = next(_patched(args)), [x for x in _flat(args) if isinstance(x, Tensor)]
    if any(x.shape[0] != first.shape[0] or x.shape[2:] != first.shape[2:] for x in _patched(args)):
        return False
    plain = [x for x in tensors if not isinstance(x, PatchedTensor)]
    if func is aten.cat.default:
        return args[1:] == (1,) and not plain
    if func is aten.native_batch_norm.default:
        return args[0] is first and not args[5]
    by_channel = all(x.numel() == 1 or (x.ndim in (3, 4) and x.numel() == x.shape[-3]) for x in plain)
    return torch.Tag.pointwise in func.tags and by_channel and (args[0] is first or not func._schema.is_mutable)


def _pointwise(func: Any, args: tuple, kwargs: dict) -> Any:
    parts = list(_patched(args))
    first, unchanged = parts[0], parts[0].original.result(func, args, kwargs)
    boxes = first.boxes
    if len(parts) > 1:
        starts, stops = np.min([x.boxes.starts for x in parts], axis=0), np.max([x.boxes.stops for x in parts], axis=0)
        boxes = Boxes(starts, stops, first.shape[2:])
    found = func(*_each_patched(lambda x: x.window(boxes.corners, boxes.size), args), **kwargs)
    if func._schema.is_mutable:
        first.unchanged, first.boxes, first.patches = unchanged, boxes, found
        return first
    result = PatchedTensor(first.original, unchanged, boxes, _first(found))
    return (result, *found[1:]) if isinstance(found, tuple) else result


def _sliding(
    func: Any, args: tuple, geometry: tuple, outside: float, unpadded: Callable[[Tensor], Tensor]
) -> PatchedTensor:
    """A convolution or a pooling: the box grows by the kernel's reach, and shrinks by the stride."""
    kernel, stride, padding, dilation = (np.broadcast_to(np.array(each), 2) for each in geometry)
    source, reach = args[0], dilation * (kernel - 1)
    unchanged = source.original.result(func, args, {})
    starts = -((reach - padding - source.boxes.starts) // stride)
    boxes = Boxes(starts, (source.boxes.stops - 1 + padding) // stride + 1, unchanged.shape[2:])
    seen = source.window(boxes.corners * stride - padding, (boxes.size - 1) * stride + reach + 1, outside)
    return PatchedTensor(source.original, unchanged, boxes, unpadded(seen))


def _places(corners: np.ndarray, size: np.ndarray, sides: Any, *, apart: bool = False) -> np.ndarray:
    """The `_rows` that windows cover in one map, or with `apart` each in a map of its own; -1 over the edge."""
    y, x = corners[:, :1, None] + np.arange(size[0])[:, None], corners[:, 1:, None] + np.arange(size[1])
    maps = np.arange(len(corners))[:, None, None] * apart
    inside = ((y >= 0) & (y < sides[0])) & ((x >= 0) & (x < sides[1]))
    return np.where(inside, (maps * sides[0] + y) * sides[1] + x, -1).ravel()


def _rows(maps: Tensor) -> Tensor:
    """One for each place, holding its channels."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _picked(rows: Tensor, places: np.ndarray) -> Tensor:
    return rows.index_select(0, torch.from_numpy(np.maximum(places, 0)))


def _maps(rows: Tensor, size: np.ndarray) -> Tensor:
    return rows.unflatten(0, (-1, *size.tolist())).permute(0, 3, 1, 2)


def _flat(args: tuple) -> Iterator[Any]:
    """An operator's arguments hold lists, but no lists of lists. torch's general `tree_leaves` is much slower."""
    return (x for arg in args for x in (arg if isinstance(arg, list | tuple) else (arg,)))


def _patched(args: tuple) -> Iterator[PatchedTensor]:
    return (x for x in _flat(args) if isinstance(x, PatchedTensor))


def _each_patched(change: Callable[[PatchedTensor], Tensor], given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [_each_patched(change, x) for x in given]
    return change(given) if isinstance(given, PatchedTensor) else given


def _first(result: Any) -> Tensor:
    return result[0] if isinstance(result, tuple) else result
