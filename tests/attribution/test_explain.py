import numpy as np
import pytest
import timm
import torch
from captum.attr import LayerAttribution, LayerGradCam, Saliency
from PIL import Image
from samples import PLAIN, Small, pixels
from torch import nn

import glassnet as gn
from glassnet.attribution import METHODS


@pytest.fixture(scope="module")
def resnet():
    torch.manual_seed(0)
    return timm.create_model("resnet10t", num_classes=4, zero_init_last=False).eval()


def test_grad_cam_agrees_with_captum(resnet):
    images, targets = pixels(3, size=(128, 128)), torch.tensor([0, 1, 3])
    coarse = LayerGradCam(resnet, resnet.layer4).attribute((images - 0.4) / 0.2, targets, relu_attributions=True)
    theirs = LayerAttribution.interpolate(coarse, (128, 128), "bilinear")[:, 0].detach()
    ours = gn.explain(gn.load(resnet, size=128, mean=0.4, std=0.2), images, target=targets).maps
    assert theirs.max() > 0
    np.testing.assert_allclose(ours, theirs, atol=1e-4 * theirs.max())


def test_saliency_agrees_with_captum(resnet):
    images = pixels(3, size=(64, 64))
    theirs = Saliency(lambda x: resnet((x - 0.4) / 0.2)).attribute(images.clone().requires_grad_(), 2).amax(1)
    ours = gn.explain(gn.load(resnet, size=64, mean=0.4, std=0.2), images, method="saliency", target=2).maps
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.9999
    assert ours.sum() == pytest.approx(theirs.sum().item(), rel=1e-3)


def test_a_linear_models_saliency_is_its_weights():
    model = nn.Sequential(nn.Flatten(), nn.Linear(256, 2))
    maps = gn.explain(gn.load(model, preprocess=PLAIN), pixels(1, 1), method="saliency", target=1).maps
    np.testing.assert_allclose(maps[0], model[1].weight[1].abs().view(16, 16).detach(), atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_equals_its_images_one_by_one(method):
    clf, images, targets = gn.load(Small(), preprocess=PLAIN), pixels(3), [2, 0, 1]
    singles = [gn.explain(clf, x, method=method, target=t).maps[0] for x, t in zip(images, targets, strict=True)]
    np.testing.assert_allclose(gn.explain(clf, images, method=method, target=targets).maps, singles, atol=1e-6)
    with pytest.raises(gn.InputError, match="2 classes for 3 images"):
        gn.explain(clf, images, method=method, target=[0, 1])


@pytest.fixture
def red_detector():
    conv, head = nn.Conv2d(3, 1, 1, bias=False), nn.Linear(1, 2, bias=False)
    conv.weight.data, head.weight.data = torch.tensor([1.0, -1, 0]).view(1, 3, 1, 1), torch.tensor([[1.0], [-1]])
    model = nn.Sequential(conv, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    photo = Image.new("RGB", (400, 200), "grey")
    photo.paste("red", (230, 40, 270, 80))
    return gn.load(model, preprocess=gn.Preprocess(size=32, resize=40), classes=["red", "$none$"]), photo


def test_heat_lies_on_the_object_of_a_cropped_photo(red_detector):
    _, heat, _ = gn.explain(*red_detector, target="red").panels(0)
    ys, xs = np.nonzero((heat[..., 0] > 200) & (heat[..., 2] < 200))  # hot, and not the cropped-away grey
    assert (xs.mean(), ys.mean()) == pytest.approx((250, 60), abs=3)


def test_no_evidence_is_zeros_and_says_so(red_detector, tmp_path):
    result = gn.explain(*red_detector, target="$none$")
    assert not result.maps.any()
    assert result.to_dict()["maps"][0]["empty"]
    assert "no positive evidence" in result.save(tmp_path / "map.svg")[0].read_text()
