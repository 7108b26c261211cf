"""Other rules for the gradient of a ReLU, be it a module or a function. What the model computes stays the same."""

from collections.abc import Callable
from math import inf
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Rule = Callable[[Tensor, Tensor], Tensor]  # (the gradient from above, where the unit was on) -> the gradient below


class _Rectify(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, top: float, rule: Rule) -> Tensor:
        ctx.rule = rule
        ctx.save_for_backward((inputs > 0) & (inputs < top))
        return inputs.clamp(0, top)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.rule(gradient, *ctx.saved_tensors), None, None


class Rectifiers(TorchFunctionMode):
    """Inside this block the nth ReLU or ReLU6 to run takes `rules(n)` for its backward pass, or its own if None."""

    def __init__(self, rules: Callable[[int], Rule | None]) -> None:
        super().__init__()
        self.rules, self.count = rules, 0

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        clips = name == "hardtanh" and kwargs.get("min_val") == 0  # nn.ReLU6
        top = kwargs["max_val"] if clips else {"relu": inf, "relu_": inf, "relu6": 6.0}.get(name)
        self.count += top is not None
        if top is None or not args or (rule := self.rules(self.count)) is None:
            return func(*args, **kwargs)
        output = _Rectify.apply(args[0], top, rule)
        return args[0].copy_(output) if name == "relu_" or kwargs.get("inplace") else output
