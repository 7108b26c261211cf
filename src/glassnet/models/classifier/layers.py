"""A model's layers in the order that they run, and the one place where hooks are set."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from math import ceil, log, prod
from typing import Any, Literal

import torch
from torch import Tensor, nn

from glassnet.core.errors import Unsupported
from glassnet.models.summary import Summary

Layout = Literal["nchw", "nhwc", "tokens", "flat"]

CHANNELS_FIRST = (nn.Conv2d, nn.BatchNorm2d, nn.GroupNorm, nn.MaxPool2d, nn.AvgPool2d)
OUTPUT = "<output>"  # stands for the logits where layers are named
MAX_PREFIX = 9  # class, distillation and register tokens


@dataclass(frozen=True)
class Layer:
    """One call of a module. A module's second call is named `relu#2`."""

    name: str
    kind: str
    shape: tuple[int, ...]  # of its output, for one image
    layout: Layout
    grid: tuple[int, int]  # its height and width; (1, 1) if it has none

    def as_maps(self, output: Tensor) -> Tensor:
        """The layer's output as N x C x h x w, without class or register tokens."""
        if self.layout == "tokens":
            patches = output[:, -self.grid[0] * self.grid[1] :]
            return patches.transpose(1, 2).unflatten(2, self.grid)
        if self.layout == "flat":
            return output.reshape(len(output), -1, 1, 1)
        return output.permute(0, 3, 1, 2) if self.layout == "nhwc" else output

    def from_maps(self, maps: Tensor, output: Tensor) -> Tensor:
        """The reverse of `as_maps`. Class and register tokens come from `output`, which may be of one image."""
        if self.layout == "tokens":
            prefix = output[:, : output.shape[1] - self.grid[0] * self.grid[1]].expand(len(maps), -1, -1)
            return torch.cat([prefix, maps.flatten(2).transpose(1, 2)], dim=1)
        if self.layout == "flat":
            return maps.reshape(len(maps), *self.shape).clone()
        return (maps.permute(0, 2, 3, 1) if self.layout == "nhwc" else maps).clone(
            memory_format=torch.contiguous_format
        )

    @property
    def channels(self) -> int:
        return prod(self.shape) if self.layout == "flat" else self.shape[0 if self.layout == "nchw" else -1]


Visit = Callable[[str, nn.Module, tuple, Tensor], Tensor | None]


@contextmanager
def visiting(model: nn.Module, visit: Visit, names: list[str] | None = None) -> Iterator[None]:
    """Call `visit(name, module, inputs, output)` after the named layers, or all. It may replace the output."""
    calls: Counter[str] = Counter()

    def hook(path: str, module: nn.Module, inputs: tuple, output: Any) -> Any:
        calls[path] += 1
        name = path if calls[path] == 1 else f"{path}#{calls[path]}"
        tensor = output[0] if type(output) is tuple and output else output
        if not isinstance(tensor, Tensor) or (names is not None and name not in names):
            return None
        new = visit(name, module, inputs, tensor)
        return new if new is None or tensor is output else (new, *output[1:])

    paths = None if names is None else {name.split("#")[0] for name in names}
    with ExitStack() as hooks:
        for path, module in model.named_modules():
            if path and not isinstance(module, torch.jit.ScriptModule) and (paths is None or path in paths):
                hooks.enter_context(module.register_forward_hook(partial(hook, path)))
        yield


class _Reached(Exception):
    """Ends a forward pass once it has passed every layer that was asked for."""


def collect(
    model: nn.Module, run: Callable[[], Tensor], layers: Sequence[str], *, entering: bool = False
) -> dict[str, Tensor]:
    """The outputs of these layers, or their inputs, during `run`. Later layers do not run."""
    found: dict[str, Tensor] = {}

    def keep(name: str, _module: nn.Module, inputs: tuple, output: Tensor) -> None:
        found[name] = inputs[0] if entering else output
        if found.keys() >= set(layers):
            raise _Reached
        found[name] = found[name].clone()  # an in-place ReLU may follow

    with suppress(_Reached), visiting(model, keep, list(layers)):
        found[OUTPUT] = run()
    if missing := set(layers) - found.keys():
        raise Unsupported(f"The layer {min(missing)!r} did not run for these images. Choose another.")
    return found


def find_layers(model: nn.Module, pixels: Tensor, preprocess: Callable[[Tensor], Tensor]) -> dict[str, Layer]:
    """Every layer whose output has a row for each image."""
    size, striped = (pixels.shape[2], pixels.shape[3]), pixels[:1].clone()
    striped[..., 0] = (striped[..., 0] + 0.5) % 1
    inputs = preprocess(torch.cat([pixels[:1], striped, pixels[2:]]))  # the first two differ in one column
    grids: list[tuple[int, int]] = []
    layers: dict[str, Layer] = {}
    layouts: dict[tuple[int, ...], Layout] = {}

    def record(name: str, module: nn.Module, _: tuple, output: Tensor) -> None:
        if output.shape[:1] != inputs.shape[:1] or not output.is_floating_point():
            return
        if "parametrizations" in name.split("."):  # its output is a weight
            return
        shape = tuple(output.shape[1:])
        if len(shape) == 3:
            if getattr(module, "keeps_channels_last", False):
                layouts[shape] = "nhwc"
            elif isinstance(module, CHANNELS_FIRST):
                layouts[shape] = "nchw"
            elif type(module) in (nn.LayerNorm, nn.Linear) or shape not in layouts:
                layouts[shape] = _layout(module, shape, size)
            layout = layouts[shape]
            grid = (shape[1], shape[2]) if layout == "nchw" else (shape[0], shape[1])
        else:
            if len(shape) == 2 and not grids and (shown := _grid_shown(output, size)):
                grids.append(shown)
            grid = _token_grid(shape[0], size, grids) if len(shape) == 2 else (1, 1)
            layout = "flat" if grid == (1, 1) else "tokens"
        layers[name] = Layer(name, type(module).__name__, shape, layout, grid)

    with torch.no_grad(), visiting(model, record):
        model(inputs.clone())
    return layers


def _layout(module: nn.Module, shape: tuple[int, ...], size: tuple[int, int]) -> Layout:
    """The pair of axes that is shaped most like the image holds its height and width."""
    if type(module) in (nn.LayerNorm, nn.Linear) and getattr(module, "normalized_shape", (0,))[1:] == ():
        return "nhwc"  # these work on the last axis
    first, last = (abs(log(h / w * size[1] / size[0])) for h, w in (shape[1:], shape[:2]))
    return "nchw" if first <= last else "nhwc"


def _grid_shown(tokens: Tensor, size: tuple[int, int]) -> tuple[int, int] | None:
    """Until attention mixes them, one column of pixels changes the first token of each row of patches."""
    change = (tokens[0] - tokens[1]).abs().amax(1).cpu()
    changed = change > 1e-3 * change.max()
    starts = (changed & ~torch.cat([changed.new_zeros(1), changed[:-1]])).nonzero()[:, 0]
    widths = starts.diff().unique().tolist()
    fits = len(widths) == 1 and 0 <= len(change) - len(starts) * widths[0] <= MAX_PREFIX
    return (len(starts), widths[0]) if fits and len(starts) <= size[0] and widths[0] <= size[1] else None


def _token_grid(tokens: int, size: tuple[int, int], shown: list[tuple[int, int]]) -> tuple[int, int]:
    """The grid that accounts for all the tokens but a few: the one that the patches showed, or a halving of it; else
    one of square patches."""
    halved = [(ceil(h / step), ceil(w / step)) for h, w in shown for step in (1, 2, 4, 8) if step < min(h, w)]
    square = [(size[0] // patch, size[1] // patch) for patch in range(1, min(size) // 2 + 1)]
    return next((g for g in halved + square if 0 <= tokens - g[0] * g[1] <= MAX_PREFIX), (1, 1))


def summarise(model: nn.Module, layers: dict[str, Layer], shape: tuple[int, ...], classes: int) -> Summary:
    """A layer's count is of its own parameters, not its children's, and stands at its first call."""
    own = {name: sum(p.numel() for p in module.parameters(recurse=False)) for name, module in model.named_modules()}
    counts = {name: parameter.numel() for name, parameter in model.named_parameters()}
    biases = sum(n for name, n in counts.items() if re.search(r"(^|[._])bias(_[a-z]{2}_l\w+)?$", name))
    rows = [
        {"name": x.name, "type": x.kind, "shape": list(x.shape), "parameters": own.get(x.name, 0)}
        for x in layers.values()
    ]
    return Summary(shape, classes, sum(counts.values()), sum(counts.values()) - biases, rows)
