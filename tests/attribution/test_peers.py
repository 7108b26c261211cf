"""Each method against Captum's or pytorch-grad-cam's, under the same settings."""

import numpy as np
import pytest
import pytorch_grad_cam as cams
import timm
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnRidge
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from skimage import data
from skimage.transform import resize

import glassnet as gn
from glassnet.attribution.lime import segmented

SIDE, TARGET = 64, 2
IMAGE = torch.from_numpy(resize(data.astronaut(), (SIDE, SIDE))).permute(2, 0, 1)[None].float().contiguous()
INPUT = (IMAGE - 0.4) / 0.2


@pytest.fixture(scope="module")
def resnet():
    torch.manual_seed(0)
    return timm.create_model("resnet10t", num_classes=4, zero_init_last=False, channels=(8, 16, 24, 32)).eval()


def agreement(model, theirs, **options):
    ours = gn.explain(gn.load(model, size=SIDE, mean=0.4, std=0.2), IMAGE, target=TARGET, **options).maps
    return np.corrcoef(ours.ravel(), torch.as_tensor(theirs).detach().ravel())[0, 1]


def captum_lime(model, x):
    parts = segmented(IMAGE[0], 12)[None, None]
    lime = attr.Lime(model, SkLearnRidge(alpha=1.0), lambda *_, **__: torch.ones(1))
    return lime.attribute(x, target=TARGET, feature_mask=parts, n_samples=300, perturbations_per_eval=50)[:, 0]


def captum_smoothgrad(model, x):
    tunnel = attr.NoiseTunnel(attr.Saliency(model))
    return tunnel.attribute(x, nt_samples=64, stdevs=0.15 / 0.2, target=TARGET).amax(1)


CAPTUM = {
    "saliency": ({}, lambda m, x: attr.Saliency(m).attribute(x, TARGET).amax(1)),
    "integrated-gradients": ({}, lambda m, x: attr.IntegratedGradients(m).attribute(x, target=TARGET).sum(1)),
    "guided-backprop": ({}, lambda m, x: attr.GuidedBackprop(m).attribute(x, TARGET).abs().amax(1)),
    "occlusion": (
        {"window": 20, "stride": 12},  # the last window is cut by the edge
        lambda m, x: attr.Occlusion(m).attribute(x, (3, 20, 20), (3, 12, 12), target=TARGET)[:, 0],
    ),
    "grad-cam": (
        {"layer": "layer3"},
        lambda m, x: attr.LayerAttribution.interpolate(
            attr.LayerGradCam(m, m.layer3).attribute(x, TARGET, relu_attributions=True), (SIDE, SIDE), "bilinear"
        ),
    ),
    "smoothgrad": ({"samples": 64}, captum_smoothgrad),
    "lime": ({"segments": 12, "samples": 300}, captum_lime),
}


@pytest.mark.filterwarnings("ignore:Setting backward hooks")
@pytest.mark.parametrize("method", CAPTUM)
def test_captum(resnet, method):
    options, theirs = CAPTUM[method]
    least = 0.9 if "samples" in options else 0.9999
    assert agreement(resnet, theirs(resnet, INPUT.clone().requires_grad_()), method=method, **options) > least


@pytest.mark.parametrize("layer", ["layer2", "layer3"])
@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("grad-cam", cams.GradCAM),
        ("grad-cam++", cams.GradCAMPlusPlus),
        ("hires-cam", cams.HiResCAM),
        ("layer-cam", cams.LayerCAM),
        ("score-cam", cams.ScoreCAM),
    ],
)
def test_pytorch_grad_cam(resnet, method, peer, layer):
    with peer(resnet, [resnet.get_submodule(layer)]) as cam:
        theirs = cam(INPUT, [ClassifierOutputTarget(TARGET)])
    assert agreement(resnet, theirs, method=method, layer=layer) > 0.999
