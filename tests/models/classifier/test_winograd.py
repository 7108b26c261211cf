"""Convolutions on tiles equal plain ones, and fall away where they would not."""

from unittest.mock import patch

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import glassnet as gn
from glassnet.models.classifier import winograd


@pytest.fixture(autouse=True)
def even_for_small_models(monkeypatch):
    monkeypatch.setattr(winograd, "LEAST_CHANNELS", 5)
    monkeypatch.setattr(winograd, "LEAST_WORK", 0)


def products(work):
    """What `work` gives, and how many tiles it convolves."""
    with patch.object(torch, "bmm", wraps=torch.bmm) as bmm:
        return work(), sum(call.args[0].shape[1] for call in bmm.call_args_list)


def loaded(*middle):
    layers = nn.Conv2d(3, 8, 5, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(True), *middle
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(72, 4)).eval()
    return model, gn.load(model, preprocess=gn.Preprocess(size=96, mean=0.4, std=0.3), device="cpu")


def partly_flat():
    pixels = torch.rand(4, 3, 96, 96)
    pixels[..., :50] = 1
    return pixels.requires_grad_()


@pytest.mark.parametrize("size", [(8, 8), (9, 14), (23, 11)])
@pytest.mark.parametrize(
    "options",
    [
        {"padding": 1},
        {"padding": (0, 3), "bias": False},
        {"padding": "same"},
        {"padding": "valid"},
        {"padding": 1, "padding_mode": "reflect"},
    ],
)
def test_outputs_and_two_derivatives_equal_the_plain_ones(size, options):
    conv, x = nn.Conv2d(5, 7, 3, **options).requires_grad_(False), torch.randn(2, 5, *size, requires_grad=True)

    def derivatives():
        output = conv(x).tanh_()
        (first,) = torch.autograd.grad(output.square().sum(), x, create_graph=True)
        return output, first, *torch.autograd.grad(first.square().sum(), x)

    with winograd.Winograd(conv):
        found, count = products(derivatives)
    assert count > 0
    torch.testing.assert_close(found, derivatives(), atol=2e-4, rtol=0)


@pytest.mark.parametrize("options", [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {"kernel_size": (3, 1)}])
def test_other_convolutions_run_plainly(options):
    conv, x = nn.Conv2d(12, 12, **{"kernel_size": 3} | options).requires_grad_(False), torch.randn(2, 12, 16, 16)
    with winograd.Winograd(conv):
        found = conv(x)
    assert torch.equal(found, conv(x))


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_batch_of_any_size_goes_through_in_parts(count, monkeypatch):
    monkeypatch.setattr(winograd, "MOST_AT_ONCE", 2 * 5 * 10 * 10)
    conv, x = nn.Conv2d(5, 7, 3).requires_grad_(False), torch.randn(count, 5, 10, 10)
    with winograd.Winograd(conv):
        found, tiled = products(lambda: conv(x))
    assert tiled == 4 * count
    torch.testing.assert_close(found, conv(x), atol=1e-4, rtol=0)


def test_the_memory_for_mixed_weights_is_bounded(monkeypatch):
    monkeypatch.setattr(winograd, "MOST_WEIGHTS", 2 * 9 * 8 * 8)
    model = nn.Sequential(*(nn.Conv2d(8, 8, 3, padding=1) for _ in range(5))).requires_grad_(False)
    with (used := winograd.Winograd(model)):
        model(torch.rand(1, 8, 8, 8))
    assert len(used.mixed) == 2


@pytest.mark.parametrize(("middle", "tiled"), [(nn.AvgPool2d(2), True), (nn.MaxPool2d(2), False)])
def test_gradients_take_tiles_unless_a_max_pool_would_lose_its_ties(middle, tiled):
    (model, clf), pixels, targets = loaded(middle), partly_flat(), torch.tensor([1] * 4)
    expected = model(clf.preprocess(pixels))
    clf.input_gradient(pixels, targets)  # so that the probes are not counted
    logits, count = products(lambda: clf.logits(pixels))
    assert count == 4 * 12 * 12
    torch.testing.assert_close(logits, expected)
    gradient, count = products(lambda: clf.input_gradient(pixels, targets))
    (plain,) = torch.autograd.grad(expected[:, 1].sum(), pixels)
    assert (count > 0) == tiled and (gradient - plain).norm() < 0.01 * plain.norm()


def test_tiles_fall_away_where_the_model_magnifies_rounding():
    class Across(nn.Module):
        """A place less its neighbour, in a map that is the same everywhere but for rounding."""

        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(8, 8, 3)

        def forward(self, x):
            flat = self.conv(torch.linspace(1, 2, 8).view(1, 8, 1, 1).repeat(1, 1, 12, 12))
            return x + 1e6 * (flat[..., 3:4, 3:4] - flat[..., 4:5, 4:5])

    (model, clf), pixels = loaded(Across()), partly_flat()
    assert clf._fast is not clf._model and clf._tiles is None
    torch.testing.assert_close(clf.logits(pixels), model(clf.preprocess(pixels)))


def test_patches_take_tiles_too():
    (model, clf), image = loaded(), torch.rand(3, 96, 96)
    variants, logits = image.repeat(4, 1, 1, 1), clf.variants_of(image)
    for turn, variant in enumerate(variants):
        variant[:, 25 * turn : 25 * turn + 20, :20] = 0
    found, count = products(lambda: logits(variants))
    torch.testing.assert_close(found, model(clf.preprocess(variants)))
    assert count == 4 * 4 * 3


def test_a_first_call_under_hooks_and_inference_mode_is_not_disturbed_by_the_probes():
    (_, clf), pixels = loaded(), F.avg_pool2d(torch.rand(4, 3, 104, 104), 9, 1)
    for method in ("guided-backprop", "grad-cam", "integrated-gradients"):
        fresh = clf.with_module(clf.module())
        with torch.inference_mode():
            found = torch.from_numpy(gn.explain(fresh, pixels, method=method).maps)
        clf._tiles = None
        expected = torch.from_numpy(gn.explain(clf, pixels, method=method).maps)
        assert fresh._tiles_keep_gradients and (found - expected).norm() < 0.01 * expected.norm()
