"""A faster twin of a model, used only once it has matched the original."""

import copy
from collections import Counter, OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from glassnet.models.classifier.layers import visiting
from glassnet.models.classifier.probe import alike


def faster(model: nn.Module, inputs: Tensor, run: Callable[[nn.Module, Tensor], Tensor]) -> nn.Module:
    """The model with batch norm folded in and channels last, or as much of that as changes no result."""
    if inputs.device.type == "mps" or not any(isinstance(m, nn.Conv2d) for m in model.modules()):
        return model
    expected = run(model, inputs.clone())
    for fold, layout in ((True, torch.channels_last), (False, torch.channels_last), (True, torch.preserve_format)):
        twin = copy.deepcopy(model)
        try:
            if fold:
                _fold_batch_norm(twin, inputs)
            twin.to(memory_format=layout)
            if alike(run(twin, inputs.clone()), expected):
                return twin
        except (RuntimeError, AttributeError):  # `.view` on channels last; a forward that reads `bn.weight`
            continue
    return model


def _is(module: nn.Module, plain: type, timms: str) -> bool:
    kind = type(module)
    return kind is plain or (kind.__name__ == timms and kind.__module__.startswith("timm.layers."))


def _fold_batch_norm(model: nn.Module, inputs: Tensor) -> None:
    """Known types only, since a subclass may do anything more. timm's holds an activation, which stays."""
    outputs: list[tuple[str, Tensor, int]] = []
    pairs: list[tuple[str, str]] = []
    calls: Counter[nn.Module] = Counter()

    def record(name: str, module: nn.Module, given: tuple, output: Tensor) -> None:
        calls[module] += 1
        if _is(module, nn.Conv2d, "Conv2dSame") and isinstance(module.weight, nn.Parameter):  # not pruned or normalised
            outputs[:] = [(name, output, output._version)]
        elif _is(module, nn.BatchNorm2d, "BatchNormAct2d") and given:
            pairs.extend((conv, name) for conv, t, version in outputs if t is given[0] and t._version == version)

    with visiting(model, record):
        model(inputs.clone())
    modules = dict(model.named_modules())
    for conv_name, norm_name in pairs:
        conv, norm = modules.get(conv_name), modules.get(norm_name)
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d) and calls[conv] == calls[norm] == 1:
            model.set_submodule(conv_name, nn.utils.fuse_conv_bn_eval(conv, norm).requires_grad_(False))
            model.set_submodule(norm_name, nn.Sequential(OrderedDict(norm.named_children())))
