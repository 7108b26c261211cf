"""A pretrained network that stays as it is, and turns pictures into feature maps."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self

from torch import Tensor, nn

from glassnet.core.errors import InputError
from glassnet.models.classifier import Classifier, Preprocess
from glassnet.models.loading import from_timm

DEFAULT = "timm:resnet18.a1_in1k"


class Backbone:
    def __init__(self, module: nn.Module, architecture: Mapping[str, Any], preprocess: Preprocess, layer: str) -> None:
        self.module = module.eval().requires_grad_(False)
        self.architecture, self.preprocess, self.layer = architecture, preprocess, layer

    @classmethod
    def download(cls, net: str, size: int | tuple[int, int]) -> Self:
        name, sides = str(net).removeprefix("timm:"), Preprocess(size=size).frame.size
        if name == str(net) or ":" in name:
            raise InputError(f"This task builds on a pretrained network, so --net cannot be {net!r}. Try {DEFAULT}.")
        module, options = from_timm.create(name, pretrained=True, size=sides, num_classes=2)  # its head is not used
        preprocess = replace(from_timm.preprocess_of(module), size=sides, resize=None, letterbox=False)
        return cls(module, {"name": name, **options}, preprocess, Classifier(module, preprocess).map_layer)

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        architecture = settings["architecture"]
        return cls(
            from_timm.build_timm(architecture),
            architecture,
            Preprocess.saved(settings["preprocess"]),
            settings["layer"],
        )

    def settings(self) -> dict[str, Any]:
        return {"architecture": self.architecture, "preprocess": asdict(self.preprocess), "layer": self.layer}

    @cached_property
    def clf(self) -> Classifier:
        """Made at the first picture, when the weights are loaded and on their device."""
        return Classifier(self.module, self.preprocess, device=next(self.module.parameters()).device)

    def maps(self, pixels: Tensor) -> Tensor:
        """N x C x h x w."""
        return self.clf.activations(pixels, self.layer)
