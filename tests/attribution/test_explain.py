import numpy as np
import pytest
import timm
import torch
from PIL import Image
from samples import PLAIN, Small, Then, cheaply, pixels
from torch import nn

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.core.errors import Unsupported


def test_a_linear_models_saliency_is_its_weights():
    model = nn.Sequential(nn.Flatten(), nn.Linear(256, 2))
    maps = gn.explain(gn.load(model, preprocess=PLAIN), pixels(1, 1), method="saliency", target=1).maps
    np.testing.assert_allclose(maps[0], model[1].weight[1].abs().view(16, 16).detach(), atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_equals_its_images_one_by_one(method):
    clf, images, targets = gn.load(Small(), preprocess=PLAIN), pixels(3), [2, 0, 1]
    singles = [cheaply(clf, x, method, target=t).maps[0] for x, t in zip(images, targets, strict=True)]
    clf.batch_size = 5
    np.testing.assert_allclose(cheaply(clf, images, method, target=targets).maps, singles, atol=2e-6)
    with pytest.raises(gn.InputError, match="2 classes for 3 images"):
        gn.explain(clf, images, method=method, target=[0, 1])


@pytest.mark.parametrize("method", ["integrated-gradients", "occlusion"])
def test_a_linear_model_gives_weight_times_input(method):
    model, image = nn.Sequential(nn.Flatten(), nn.Linear(256, 3)), pixels(1, 1)
    clf, options = gn.load(model, size=16, mean=0.25, std=0.5), {"window": 1} if method == "occlusion" else {}
    maps = gn.explain(clf, image, method=method, target=1, versus=2, **options).maps
    weights = (model[1].weight[1] - model[1].weight[2]).view(16, 16).detach()
    np.testing.assert_allclose(maps[0], weights * (image[0, 0] - 0.25) / 0.5, atol=1e-5)


def test_the_completeness_error_is_real_and_falls_with_steps():
    clf, image = gn.load(Then(Small(), lambda z: (4 * z).sin()), preprocess=PLAIN), pixels(1)
    few, many = (gn.explain(clf, image, method="integrated-gradients", target=0, steps=steps) for steps in (1, 300))
    rise = np.diff(clf.predict([0 * image, image]).logits[:, 0])[0]
    assert few.completeness_error[0] == pytest.approx(abs(few.maps.sum() / rise - 1), rel=1e-3)
    assert many.completeness_error[0] < 0.01 < few.completeness_error[0]


@pytest.mark.parametrize("method", METHODS)
def test_each_class_is_found_on_its_own_patch(method):
    """One filter fires on red and one on green; each class reads its own."""
    conv, head = nn.Conv2d(3, 2, 1), nn.Linear(2, 2, bias=False)
    conv.weight.data, head.weight.data = torch.eye(2, 3).view(2, 3, 1, 1), 60 * torch.eye(2)
    conv.bias.data.fill_(-0.5)
    model = nn.Sequential(conv, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    image, patches = torch.zeros(3, 28, 28), [np.s_[3:11, 4:12], np.s_[16:24, 18:26]]
    image[0][patches[0]] = image[1][patches[1]] = 1
    maps = gn.explain(gn.load(model, size=28, mean=0, std=1), [image, image], method=method, target=[0, 1]).maps
    for heat, own, other in zip(maps, patches, patches[::-1], strict=True):
        assert heat[own].max() == heat.max() > 0
        assert heat[other].mean() < 0.1 * heat[own].mean()


def test_a_transformer_takes_every_method_but_the_one_that_needs_relus():
    clf = gn.load(timm.create_model("vit_tiny_patch16_224", img_size=16, patch_size=4, depth=1), preprocess=PLAIN)
    assert gn.explain(clf, pixels(1)).method == "grad-cam"
    assert gn.explain(gn.load(Small(), preprocess=PLAIN), pixels(1)).method == "hires-cam"
    for method in METHODS.keys() - {"guided-backprop"}:
        assert cheaply(clf, pixels(8), method, target=range(8)).maps.any(), method
    with pytest.raises(Unsupported, match=r"ReLUs.*Try --method grad-cam"):
        gn.explain(clf, pixels(1), method="guided-backprop")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "saliency", "window": 3}, "takes no window.*use occlusion"),
        ({"method": "occlusion", "window": 17}, "must fit"),
        ({"method": "occlusion", "window": 2, "stride": 3}, "miss pixels"),
        ({"method": "integrated-gradients", "steps": 0}, "from 1 to"),
        ({"method": "rise", "baseline": "grey"}, "Choose from: mean"),
        ({"target": 1, "versus": 1}, "both the target and its rival"),
        ({"target": [0, 1]}, "Got 2 classes for 1"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(gn.InputError, match=cause):
        gn.explain(gn.load(Small(), preprocess=PLAIN), pixels(1), **options)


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
