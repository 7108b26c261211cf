"""Run as a script: every method on a device that holds CPU data, and refuses mixed devices and float64.

A back end can be registered only once in a process, and never taken away.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_flatten, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

sys.path.insert(0, str(Path(__file__).parents[2]))
from samples import PLAIN, Small, cheaply, pixels

import glassnet as gn
from glassnet.attacks.api import ATTACKS
from glassnet.attribution import METHODS
from glassnet.attribution.perturbation import BASELINES

_setup_privateuseone_for_python_backend("pretend")
DEVICE, aten = torch.device("pretend", 0), torch.ops.aten
TRANSFERS = (aten.copy_.default, aten._to_copy.default)
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default)


class Pretend(torch.Tensor):
    @staticmethod
    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        shape = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, **shape, device=DEVICE)
        tensor.held = held
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    def tolist(self):
        return self.held.tolist()

    def __deepcopy__(self, memo):
        twin = Pretend(self.held.clone()).requires_grad_(self.requires_grad)
        vars(twin).update({name: value for name, value in vars(self).items() if name != "held"})
        return twin

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return Pretend(inner["held"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        checked = (args[0], *args[2:]) if func in INDEXING else (args, kwargs)  # indices may lie on the CPU
        strays = [t for t in tree_flatten(checked)[0] if torch.is_tensor(t) and not isinstance(t, cls) and t.ndim]
        if strays and func not in TRANSFERS:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {func}.")
        if func is aten._adaptive_avg_pool2d.default and any(np.remainder(args[0].shape[-2:], args[1])):
            raise RuntimeError("Adaptive pooling needs sizes that divide, as on an Apple GPU.")
        leaving = torch.device(kwargs.get("device") or DEVICE).type == "cpu"
        plain = tree_map(lambda t: t.held if isinstance(t, cls) else t, (args, kwargs))
        if func is aten.convolution_overrideable.default:
            func = aten.convolution.default
        elif func is aten.convolution_backward_overrideable.default:
            return tree_map(wrapped, aten.convolution_backward(*plain[0][:3], [len(args[2])], *plain[0][3:]))
        result = func(*plain[0], **{**plain[1], **({"device": "cpu"} if "device" in kwargs else {})})
        if leaving or (func is aten.copy_.default and not isinstance(args[0], cls)):
            return result
        return return_and_correct_aliasing(func, args, kwargs, tree_map(wrapped, result))


def wrapped(value):
    return Pretend(value) if torch.is_tensor(value) else value


def made(operator, *args, **kwargs):
    """What makes a tensor from nothing, or is called below Python's dispatch."""
    return Pretend.__torch_dispatch__(operator, (), args, kwargs)


def copied(source, destination, _non_blocking=False):
    getattr(destination, "held", destination).copy_(getattr(source, "held", source))
    return destination


library, every_operator = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
every_operator.fallback(made, "PrivateUse1")
library.impl("_copy_from", copied, "PrivateUse1")
for name in ("arange.start_step", "arange.start", "arange", "linspace", "eye", "rand", "randn"):
    packet, _, overload = name.partition(".")
    library.impl(name, partial(made, getattr(getattr(aten, packet), overload or "default")), "PrivateUse1")


def jobs(clf):
    images, data = pixels(4), (pixels(24).numpy(), np.arange(24) % 3)
    yield "predict", lambda: clf.predict(images).logits
    for method in METHODS:
        yield method, lambda method=method: cheaply(clf, images, method).maps
    for baseline in BASELINES:
        yield baseline, lambda name=baseline: cheaply(clf, images, "integrated-gradients", baseline=name).maps
    for method in ATTACKS:
        for norm in ("linf", "l2"):
            yield f"{method} {norm}", lambda m=method, n=norm: gn.attack(clf, images, method=m, norm=n, steps=3).after
    yield "compare", lambda: len(gn.compare_methods(clf, images, methods="saliency").to_dict())
    yield "visualize", lambda: len(gn.visualize(clf, layer="relu2", channels=[0], steps=2).to_dict())
    yield "dream", lambda: gn.dream(clf, images[0], steps=2).image.shape
    yield "sticker", lambda: gn.sticker(clf, data, source=0, target=1, steps=2, mask=None).image.shape
    checks = "accuracy,calibration,corruption.fog,adversarial,explanation"
    yield "audit", lambda: [f.status == "skipped" for f in gn.audit(clf, data, only=checks).findings]
    yield "train", lambda: len(gn.train(data, epochs=1, device=clf.device).history.history)


if __name__ == "__main__":
    torch.manual_seed(0)
    model = Small()
    for refused in (
        lambda: torch.ones(2, device=DEVICE) + torch.ones(2),
        lambda: torch.ones(2, device=DEVICE).double(),
    ):
        np.testing.assert_raises((RuntimeError, TypeError), refused)
    here, there = (gn.load(model, preprocess=PLAIN, device=device, trust_preprocess=True) for device in ("cpu", DEVICE))
    for (name, expected), (_, found) in zip(jobs(here), jobs(there), strict=True):
        np.testing.assert_allclose(found(), expected(), atol=1e-4, err_msg=name)
        print(name)
