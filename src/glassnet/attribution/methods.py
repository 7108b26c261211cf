"""The table of methods: what each needs of a model, and which suits it best."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from torch import Tensor

from glassnet.attribution.cams import Cam, grad_cam, grad_cam_plus, hires_cam, layer_cam
from glassnet.attribution.guided_backprop import guided_backprop
from glassnet.attribution.integrated_gradients import integrated_gradients
from glassnet.attribution.lime import lime
from glassnet.attribution.occlusion import occlusion
from glassnet.attribution.perturbation import BASELINES
from glassnet.attribution.rise import rise
from glassnet.attribution.saliency import saliency
from glassnet.attribution.score_cam import score_cam
from glassnet.attribution.smoothgrad import smoothgrad
from glassnet.core.errors import InputError, Unsupported, choose
from glassnet.models.classifier import Classifier

RANGES = {"steps": (1, 10**4), "samples": (2, 10**6), "segments": (2, 10**4), "window": (1, 4096), "stride": (1, 4096)}


def _layer(clf: Classifier) -> None:
    _ = clf.map_layer


def _relus(clf: Classifier) -> None:
    clf.require_gradients()
    if not clf.has_relus:
        raise Unsupported(
            "guided-backprop changes the gradient of ReLUs, and this model shows none, so its map would be plain "
            f"saliency. Try --method {default_method(clf)}."
        )


@dataclass(frozen=True)
class Method:
    maps: Callable[..., Tensor]  # (clf, pixels, targets, *, options) -> N x H x W
    needs: Callable[[Classifier], None] = lambda _: None  # raises Unsupported, naming a method that suits

    @property
    def options(self) -> dict[str, Any]:
        """With their defaults."""
        return {n: p.default for n, p in inspect.signature(self.maps).parameters.items() if p.kind is p.KEYWORD_ONLY}


METHODS = {
    "saliency": Method(saliency, Classifier.require_gradients),
    "smoothgrad": Method(smoothgrad, Classifier.require_gradients),
    "integrated-gradients": Method(integrated_gradients, Classifier.require_gradients),
    "guided-backprop": Method(guided_backprop, _relus),
    "grad-cam": Method(Cam(grad_cam), _layer),
    "grad-cam++": Method(Cam(grad_cam_plus), _layer),
    "hires-cam": Method(Cam(hires_cam), _layer),
    "layer-cam": Method(Cam(layer_cam), _layer),
    "score-cam": Method(score_cam, _layer),
    "occlusion": Method(occlusion),
    "rise": Method(rise),
    "lime": Method(lime),
}


def default_method(clf: Classifier) -> str:
    """By the measurements in docs/measurements.md. Grad-CAM averages the gradient over the map, which is no better
    than chance where a dense layer gives each place a weight of its own."""
    try:
        return "grad-cam" if clf.layer(clf.map_layer).layout == "tokens" or clf.averages_its_map else "hires-cam"
    except Unsupported:
        return "integrated-gradients" if clf.has_gradients else "occlusion"


def settings(clf: Classifier, method: str, given: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """All of a method's options for this model, checked. None stands for the default."""
    chosen = choose(METHODS, method, "method")
    options, given = chosen.options, {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if name not in options:
            takers = [other for other, row in METHODS.items() if name in row.options]
            use = f", or use {' or '.join(takers)}" if takers else ""
            raise InputError(f"{method} takes no {name}. Leave it out{use}.")
        _check(name, value)
    chosen.needs(clf)
    if "layer" in options:
        given["layer"] = _spatial(clf, given["layer"]) if "layer" in given else clf.map_layer
    return options | given | ({"seed": seed} if "seed" in options else {})


def _check(name: str, value: Any) -> None:
    if name in RANGES and not (isinstance(value, Integral) and RANGES[name][0] <= int(value) <= RANGES[name][1]):
        raise InputError("{} is {!r}. Give a whole number from {:,} to {:,}.".format(name, value, *RANGES[name]))
    if name == "noise" and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"noise is {value!r}. Pixels run from 0 to 1, so give a number in that range, such as 0.15.")
    if name == "baseline":
        choose(BASELINES, str(value), "baseline")


def _spatial(clf: Classifier, layer: str) -> str:
    if clf.layer(layer).grid == (1, 1) or not clf.reaches_output(layer):
        raise InputError(
            f"The layer {layer!r} has no height and width that reach the output, so its map would be flat. "
            f"Try {clf.map_layer!r}."
        )
    return layer
