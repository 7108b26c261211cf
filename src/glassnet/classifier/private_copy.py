"""Our own copy of the user's model, so that theirs is never touched."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from glassnet.errors import InputError, first_line

Model = nn.Module | Callable[[Tensor], Any]


class Function(nn.Module):
    """A bare prediction function, as a module with no layers."""

    def __init__(self, function: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.function = function

    def __deepcopy__(self, memo: dict) -> "Function":
        return Function(self.function)

    def forward(self, inputs: Tensor) -> Any:
        return self.function(inputs.detach())  # a gradient would reach weights that are not ours


def private_copy(model: Model) -> nn.Module:
    """A frozen float32 copy in eval mode, without `torch.compile` or data-parallel wrappers."""
    if not callable(model) or isinstance(model, type):
        raise InputError(f"A {type(model).__name__} is not a model. Pass an nn.Module, or a function of a batch.")
    if not isinstance(model, nn.Module):
        return Function(model)
    model = _unwrapped(model)
    _refuse_second_argument(model)
    # deepcopy refuses tensors that are part of a graph, such as a remembered activation.
    held = (value for module in model.modules() for value in (*vars(module).values(), *module.buffers(False)))
    memo = {id(t): t.detach().clone() for t in held if isinstance(t, Tensor) and not t.is_leaf}
    try:
        with torch.no_grad():
            ours = copy.deepcopy(model, memo)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"Cannot copy the model: {first_line(error)}. Remove that attribute first.") from error
    for parameter in ours.parameters():
        parameter.requires_grad_(False).grad = None
    for module in ours.modules():
        module.training = False  # an exported model refuses .eval()
        module._compiled_call_impl = None  # left by module.compile(), and bound to the original
    return (ours if isinstance(ours, torch.fx.GraphModule) else ours.eval()).float()


def _unwrapped(model: nn.Module) -> nn.Module:
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    inner = model._modules.get("_orig_mod") if "_orig_mod" in model._modules else None
    return model if inner is None else _unwrapped(inner)


def _refuse_second_argument(model: nn.Module) -> None:
    if isinstance(model, torch.jit.ScriptModule):
        return
    parameters = list(inspect.signature(model.forward).parameters.values())
    needed = [
        p.name for p in parameters[1:] if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    if needed:
        raise InputError(
            f"The model's forward needs {needed[0]!r} as well as the images. Bind it first: "
            f"model.forward = functools.partial(model.forward, {needed[0]}=...)"
        )
