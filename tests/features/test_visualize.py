import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from samples import PLAIN, Small, Then, pixels, write_image
from torch import nn

import glassnet as gn
from glassnet.features.canvases import CANVASES
from glassnet.models.classifier.stages import stages

BARE = {"parameterisation": "pixels", "transforms": "none", "steps": 48}


@pytest.fixture
def linear():
    model = nn.Sequential(nn.Flatten(), nn.Linear(256, 2))
    model[1].weight.data.uniform_(-1, 1)
    return gn.load(model, preprocess=PLAIN), model[1].weight.detach().view(2, 16, 16).numpy()


@pytest.fixture
def filters():
    """Channel 0 likes red, 1 is dead, and 2 wants green but starts far below its ReLU."""
    conv = nn.Conv2d(3, 3, 1)
    conv.weight.data = torch.tensor([[1.0, -1, -1], [0, 0, 0], [-1, 1, -1]]).view(3, 3, 1, 1)
    conv.bias.data = torch.tensor([0.5, -1, -0.8])
    layers = conv, nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2)
    return gn.load(nn.Sequential(*layers), preprocess=PLAIN)


@pytest.mark.parametrize("l1", [0, 0.5])
def test_a_linear_class_lights_the_pixels_that_are_worth_their_ink(linear, l1):
    clf, weights = linear
    images = gn.visualize(clf, target=[0, 1], l1=l1, **BARE).images[:, 0]
    np.testing.assert_array_equal(images, weights > l1)


def test_objectives_add_and_scale(linear):
    clf, weights = linear
    result = gn.visualize(clf, objectives=2 * gn.Objective.logit(0) - gn.Objective.logit("1"), **BARE)
    np.testing.assert_array_equal(result.images[0, 0], 2 * weights[0] > weights[1])
    logits = clf.predict(result.images).logits[0]
    assert result.activations[0] == pytest.approx(2 * logits[0] - logits[1], rel=1e-5)


def test_total_variation_smooths(linear):
    rough, smooth = (np.abs(np.diff(gn.visualize(linear[0], target=0, tv=tv, **BARE).images)).mean() for tv in (0, 1))
    assert smooth < rough / 5


@pytest.mark.parametrize("transforms", ["all", "none"])
@pytest.mark.parametrize("canvas", CANVASES)
def test_every_canvas_beats_real_images_whatever_the_batch(canvas, transforms):
    clf, options = gn.load(Small(), preprocess=PLAIN), {"parameterisation": canvas, "transforms": transforms}
    result = gn.visualize(clf, layer="conv2", channels=[1, 4], steps=24, **options)
    real = clf.activations(pixels(50), "conv2").sum((2, 3)).amax(0)[[1, 4]]
    assert (result.activations > real.numpy()).all()
    alone = gn.visualize(clf, layer="conv2", channels=4, steps=24, **options)
    assert np.abs(alone.images[0] - result.images[1]).mean() < 0.01


def test_a_unit_behind_its_relu_rises_and_a_dead_one_says_so(filters, tmp_path):
    result = gn.visualize(filters, layer="1", channels=range(3), **BARE)
    np.testing.assert_allclose(result.images.mean((2, 3)), [[1, 0, 0], [0, 0, 0], [0, 1, 0]])
    assert result.dead.tolist() == [False, True, False]
    assert result.activations == pytest.approx([1.5 * 256, 0, 0.2 * 256], rel=1e-4)
    assert "never responds" in result.save(tmp_path / "units.svg")[0].read_text()


def test_a_neuron_changes_only_its_own_place(filters):
    image = gn.visualize(filters, layer="1", channels=0, neuron=True, **BARE).images[0]
    assert np.argwhere(image[0] == 1).tolist() == [[8, 8]]


def test_real_crops_hold_what_the_unit_likes(filters, tmp_path):
    for number in range(6):
        write_image(tmp_path / f"{number}.png", (40 * number,) * 3, (16, 16))
    photo = Image.new("RGB", (16, 16), "grey")
    photo.paste("red", (12, 1, 15, 4))
    photo.save(tmp_path / "red.png")
    (tmp_path / "broken.png").write_bytes(b"")
    red, dead = gn.visualize(filters, layer="1", channels=[0, 1], steps=1, data=tmp_path).crops
    assert red[0].input.endswith("red.png") and red[0].activation == pytest.approx(1.5) and not dead
    assert red[0].image.shape[0] < 8 and (red[0].image == (255, 0, 0)).all(axis=2).sum() == 9


def test_the_ending_the_mode_and_a_view_change_nothing():
    model = nn.Sequential(Then(nn.Conv2d(1, 4, 3), lambda x: x.relu().view(len(x), -1)), nn.Linear(4 * 28 * 30, 3))
    plain, squashed = (gn.load(m, size=(30, 32), mean=0, std=1) for m in (model, Then(model, nn.Softmax(1))))
    with torch.inference_mode():
        images = gn.visualize(squashed, target=1, steps=8).images
    assert images.shape == (1, 1, 30, 32)
    np.testing.assert_allclose(images, gn.visualize(plain, target=1, steps=8).images, atol=1.1 / 255)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: torchvision.models.googlenet(init_weights=False), "conv1 conv3 inception3b inception4e inception5b"),
        (lambda: timm.create_model("vit_tiny_patch16_224", img_size=64, depth=3), "blocks.0 blocks.1 blocks.2"),
        (lambda: nn.Sequential(nn.Flatten(), nn.Linear(3 * 64 * 64, 9), nn.ReLU(), nn.Linear(9, 2)), "1"),
    ],
)
def test_the_tour_runs_from_the_first_layer_to_the_classes(make, expected):
    clf = gn.load(make(), preprocess=gn.Preprocess(size=64))
    assert [layer.name for layer in stages(clf.layers)] == expected.split()
    tour = gn.visualize(clf, steps=1)
    assert list(dict.fromkeys(tour.layers)) == [*expected.split(), "classes"]
    assert np.isfinite(tour.images).all() and not tour.dead.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layer": "1", "channels": [3]}, "from 0 to 2"),
        ({"channels": [0]}, "belong to a layer"),
        ({"layer": "1", "channels": []}, "0 pictures"),
        ({"transforms": "spin"}, "Choose from: shift"),
        ({"steps": 0}, "from 1"),
        ({"l1": float("nan")}, "penalties"),
        ({"objectives": gn.Objective.neuron("1", 0, 16, 0)}, "16×16"),
    ],
)
def test_refusals(filters, options, cause):
    with pytest.raises(gn.InputError, match=cause):
        gn.visualize(filters, **options)
