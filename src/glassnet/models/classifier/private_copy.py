"""Our own copy of the user's model, so that theirs is never touched."""

import copy
import inspect
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError, as_input_error

Model = nn.Module | Callable[[Tensor], Any]

# timm's, transformers' and torchvision's switches for running layers again in the backward pass, past our hooks
RECOMPUTING = {"grad_checkpointing", "gradient_checkpointing", "memory_efficient"}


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
    with (
        as_input_error("Cannot copy the model", "Remove that attribute first.", TypeError, RuntimeError),
        torch.no_grad(),
    ):
        ours = copy.deepcopy(model, memo)
    for parameter in ours.parameters():
        parameter.requires_grad, parameter.grad = False, None  # a lazy one refuses requires_grad_()
    for path, module in reversed(list(ours.named_modules())):
        if path and "_orig_mod" in module._modules:  # a compiled backbone would hide its layers
            ours.set_submodule(path, module.get_submodule("_orig_mod"))
    for module in ours.modules():
        vars(module).update(dict.fromkeys(vars(module).keys() & RECOMPUTING, False))
        module.training = False  # an exported model refuses .eval()
        module._compiled_call_impl = None  # left by module.compile(), and bound to the original
    if not isinstance(ours, torch.fx.GraphModule):
        ours.eval()  # a `train` of the user's own often returns nothing
    return ours.float()


def refuse_unsettled(model: nn.Module) -> None:
    """Layers that would take their numbers from our probe images, or from whatever else is in the batch."""
    for name, module in model.named_modules():
        if any(map(nn.parameter.is_lazy, module.parameters(recurse=False))):
            raise InputError(f"The lazy layer {name!r} has no weights yet. Give the trained ones with --weights.")
        if isinstance(module, nn.modules.batchnorm._BatchNorm) and module.running_mean is None:
            raise InputError(
                f"The batch norm {name!r} keeps no running statistics, so an image's class depends on the others "
                "in its batch. Build it with track_running_stats=True, and run the training images through it."
            )


def let_gradients_through(model: nn.Module, run: Callable[[], Tensor]) -> Tensor:
    """`run`'s result. Where `forward` freezes layers with `torch.no_grad()`, those layers will from now on pass on the
    gradient of an input that asks for one: the model's answer depends on them all the same."""
    frozen = set()

    def notice(module: nn.Module, _inputs: tuple) -> None:
        if not torch.is_grad_enabled():
            frozen.add(module)

    with ExitStack() as hooks, torch.enable_grad():
        for module in model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                hooks.enter_context(module.register_forward_pre_hook(notice))
        result = run().detach()
    for module in frozen:
        if _unfreeze not in module._forward_pre_hooks.values():
            module.register_forward_pre_hook(_unfreeze)
    return result


def _unfreeze(_module: nn.Module, inputs: tuple) -> None:
    if any(isinstance(each, Tensor) and each.requires_grad and each.grad_fn is not None for each in inputs):
        torch.set_grad_enabled(True)  # until the model's own block ends


def is_quantised(model: nn.Module) -> bool:
    """Whether it has torch's integer layers, which pass no gradient and keep their weights packed."""
    return any(re.match(r"torch\.ao\.nn\.(intrinsic\.)?quantized\.", type(m).__module__) for m in model.modules())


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
