import pytest
import timm
import torch
from samples import PLAIN, Small, pixels
from torch import nn

import glassnet as gn


@pytest.mark.parametrize(
    ("name", "options", "layer", "grid"),
    [
        ("resnet10t", {}, "layer4", 4),
        ("convnext_atto", {}, "stages", 4),
        ("mobilenetv3_small_050", {}, "blocks", 4),
        ("vit_tiny_patch16_224", {"img_size": 128, "depth": 2, "reg_tokens": 4}, "blocks.1.norm1", 8),
        ("swin_tiny_patch4_window7_224", {"img_size": 128, "depths": (1, 1, 1, 1), "embed_dim": 24}, "norm", 4),
    ],
)
def test_the_map_layer_has_extent_and_the_fast_path_changes_nothing(name, options, layer, grid):
    model, images = timm.create_model(name, num_classes=5, **options), pixels(2, size=(128, 128))
    for _ in range(20 if "net" in name else 0):  # so that batch norm has statistics worth folding
        with torch.no_grad():
            model(images)
    clf = gn.load(model, preprocess=gn.Preprocess(size=128))
    assert (clf.map_layer, clf.layer(layer).grid) == (layer, (grid, grid))
    assert clf.layer_gradient(images, layer, torch.tensor([0, 1]))[1].shape[2:] == (grid, grid)
    torch.testing.assert_close(clf.logits(images), model.eval()(images), atol=1e-3, rtol=1e-3)


class Tapped(Small):
    """The convolution's output is used again after its batch norm, so folding would be wrong."""

    def forward(self, x):
        raw = self.conv1(x)
        return self.head(nn.functional.adaptive_avg_pool2d(self.norm(raw) + raw, 2).flatten(1))


@pytest.mark.parametrize(("make", "folded"), [(Small, True), (Tapped, False)])
def test_batch_norm_is_folded_only_where_that_is_right(make, folded):
    model = make().eval()
    clf = gn.load(model, preprocess=PLAIN)
    torch.testing.assert_close(clf.logits(pixels()), model(pixels()), atol=1e-5, rtol=1e-4)
    assert isinstance(clf._fast.norm, nn.BatchNorm2d) != folded
    assert clf.module().state_dict().keys() == model.state_dict().keys()


def test_lees_network_has_its_textbook_shapes():
    from glassnet.models.nets.lee import lee

    summary = gn.load(lee(channels=1, size=(28, 28), classes=10), size=28, mean=0, std=1).summary()
    shapes = {layer["name"]: layer["shape"] for layer in summary.layers}
    assert (shapes["conv1"], shapes["conv2"], shapes["flatten"]) == ([25, 26, 26], [50, 11, 11], [1250])
    assert summary.weights == 25 * 9 + 50 * 225 + 1250 * 100 + 100 * 10
    assert summary.parameters == summary.weights + 25 + 50 + 100 + 10
