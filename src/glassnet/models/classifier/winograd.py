"""Wide 3 x 3 convolutions with a quarter of the multiplications: F(4 x 4, 3 x 3) of Lavin and Gray (2016).

Along each axis, every six inputs are mixed into six numbers, from which four outputs follow. Between the two mixings,
the convolution is 36 matrix products. The mixings are sparse sums of whole rows, which `embedding_bag` does fastest.
"""

from functools import lru_cache, partial
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

INPUTS = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
OUTPUTS = ((1, 0, 0, 0), (1, 1, 1, 1), (1, -1, 1, -1), (1, 2, 4, 8), (1, -2, 4, -8), (0, 0, 0, 1))
WEIGHTS = np.array([(6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24)]) / 24

# Below these the mixing costs what it saves. Other processors have no vector code for `embedding_bag`.
LEAST_CHANNELS = {"AVX2": 64, "AVX512": 128}.get(torch.backends.cpu.get_cpu_capability(), inf)
LEAST_SIDE, LEAST_WORK = 6, 2**24  # of the output; multiplications for one image
MOST_AT_ONCE = 2**21  # numbers; more would leave the cache, and need longer lists of sums
MOST_WEIGHTS = 2**24  # mixed, they take 256 MB; further layers run plainly


class Winograd(TorchFunctionMode):
    """Inside this block, those of the model's convolutions that gain by it run on tiles. The model must not change."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        wide = [module.weight for module in model.modules() if isinstance(module, nn.Conv2d) and _is_wide(module)]
        totals = accumulate(weight.numel() for weight in wide)
        self.weights = {weight for weight, total in zip(wide, totals, strict=True) if total <= MOST_WEIGHTS}
        self.mixed: dict[Tensor, Tensor] = {}  # of those that have run

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if func is torch.conv2d and len(args) == 7:  # as `nn.Conv2d` calls it
            return self.conv2d(*args)
        return func(*args, **(kwargs or {}))

    def conv2d(self, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any, *rest: Any) -> Tensor:
        """The rest are the dilation and the groups."""
        plain = partial(torch.conv2d, x, weight, bias, stride, padding, *rest)
        if weight not in self.weights or torch.is_autocast_enabled("cpu"):
            return plain()
        if type(x) is not Tensor or x.ndim != 4 or len(x) == 0:
            return plain()
        pads = np.broadcast_to({"same": 1, "valid": 0}[padding] if isinstance(padding, str) else padding, 2)
        sides = x.shape[2:] + 2 * pads - 2
        if (
            sides.min() < LEAST_SIDE
            or sides.prod() * weight.numel() < LEAST_WORK
            or np.hstack([stride, *rest]).max() > 1
        ):
            return plain()
        if weight not in self.mixed:
            self.mixed[weight] = _mixed(weight)
        tiles = (sides + 3) // 4
        inputs = [Axis(INPUTS, *each) for each in zip(x.shape[2:], pads, tiles, strict=True)]
        outputs = [Axis(OUTPUTS, side, 0, count) for side, count in zip(sides, tiles, strict=True)]
        most = max(MOST_AT_ONCE // x.shape[1:].numel(), 1)
        parts = [
            _Convolve.apply(part, self.mixed[weight], inputs, outputs)
            for part in (x.split(most) if len(x) > most else [x])
        ]
        found = torch.cat(parts) if parts[1:] else parts[0]
        return found if bias is None else found.add_(bias.view(-1, 1, 1))


def _is_wide(conv: nn.Conv2d) -> bool:
    shape = conv.kernel_size, conv.stride, conv.dilation, conv.groups
    stored = isinstance(conv.weight, nn.Parameter)  # not pruned or normalised anew in each pass
    return shape == ((3, 3), (1, 1), (1, 1), 1) and stored and min(conv.weight.shape[:2]) >= LEAST_CHANNELS


def _mixed(weight: Tensor) -> Tensor:
    """36 x channels in x channels out"""
    mixing = weight.new_tensor(np.kron(WEIGHTS, WEIGHTS))
    return (mixing @ weight.permute(3, 2, 0, 1).reshape(9, -1)).view(36, len(weight), -1).mT


class Axis(NamedTuple):
    """How the height or width of a map is mixed."""

    mixing: tuple[tuple[int, ...], ...]
    length: int
    padding: int
    tiles: int


class _Convolve(torch.autograd.Function):
    """It is linear, so its gradient is the same three steps the other way."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, inputs: list[Axis], outputs: list[Axis]) -> Tensor:
        ctx.reverse = weights.mT, outputs, inputs
        (down, across), count, (_, entering, leaving) = inputs, len(x), weights.shape
        lines = 6 * count * down.tiles
        x = _summed(x.permute(0, 2, 3, 1).reshape(count * down.length, -1), *_sums(down, count, back=False))
        x = _summed(x.view(-1, entering), *_sums(across, lines, back=False))
        x = torch.bmm(x.view(36, -1, entering), weights)
        down, across = outputs
        x = _summed(x.view(-1, leaving), *_sums(across, lines, back=True))
        x = _summed(x.view(lines, -1), *_sums(down, count, back=True))
        return x.view(count, down.length, across.length, leaving).permute(0, 3, 1, 2).detach()  # may change in place

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return _Convolve.apply(gradient, *ctx.reverse), None, None, None


def _summed(rows: Tensor, which: Tensor, starts: Tensor, factors: Tensor) -> Tensor:
    return nn.functional.embedding_bag(
        which, rows.contiguous(), starts, mode="sum", per_sample_weights=factors, include_last_offset=True
    )


@lru_cache(256)
def _sums(axis: Axis, lines: int, *, back: bool) -> tuple[Tensor, ...]:
    """The sparse matrix from (line, place) to (one of six, line, tile), or back, in compressed rows."""
    mixing = np.array(axis.mixing, np.float32)
    tile, point, step = np.nonzero(np.broadcast_to(mixing, (axis.tiles, *mixing.shape)))
    place, line = 4 * tile + step - axis.padding, np.arange(lines)[:, None]
    tile, point, step, place = (x[(place >= 0) & (place < axis.length)] for x in (tile, point, step, place))
    where = ((point * lines + line) * axis.tiles + tile).ravel(), (line * axis.length + place).ravel()
    matrix = coo_array((np.tile(mixing[point, step], lines), where), (6 * lines * axis.tiles, lines * axis.length))
    found = (matrix.T if back else matrix).tocsr()
    return torch.from_numpy(found.indices).int(), torch.from_numpy(found.indptr).int(), torch.from_numpy(found.data)
