"""Each fast path equals the plain one, and falls away where it would not."""

import platform
import subprocess
import sys
import threading

import numpy as np
import pytest
import timm
import torch
from samples import PLAIN, Small, pixels
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.cli import process
from glassnet.data import ImageStore
from glassnet.data.images.store import read_ahead
from glassnet.models.classifier import devices, fast_runner
from glassnet.models.nets.lee import lee
from glassnet.models.training.layer_order import pooled_first

SIZE = (96, 104)


class Net(nn.Module):
    """A residual network with `step` in its middle."""

    def __init__(self, step=lambda x: x):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 5, 2, 2), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(3, 2, 1, ceil_mode=True)
        )
        self.body = nn.Sequential(nn.Conv2d(8, 8, (3, 1), padding=(2, 0), dilation=2, groups=2), nn.SiLU())
        self.norm, self.gain = nn.BatchNorm2d(16), nn.Parameter(torch.rand(8, 1, 1) + 0.5)
        self.last, self.head, self.step = nn.Conv2d(16, 6, 2, 3), nn.Linear(6 * 4, 4), step
        for norm in (self.stem[1], self.norm):
            norm.running_mean.normal_(0, 0.2), norm.running_var.uniform_(0.1, 0.5)

    def forward(self, x):
        x = self.stem(x)
        y = self.body(self.step(x)) * self.gain
        y += x
        return 10 * self.head(F.adaptive_max_pool2d(self.last(self.norm(torch.cat([x, y], 1))), 2).flatten(1))


def loaded(model):
    return gn.load(model.eval(), preprocess=gn.Preprocess(size=SIZE, mean=0.4, std=0.3), device="cpu")


def photos(count):
    return F.interpolate(torch.rand(count, 3, 9, 9, generator=torch.Generator().manual_seed(1)), SIZE, mode="bilinear")


def covered(image):
    variants = image.repeat(6, 1, 1, 1)  # the last stays as it is
    for variant, (y, x, side) in zip(
        variants, [(0, 0, 9), (87, 95, 9), (40, 0, 14), (33, 47, 1), (95, 50, 1)], strict=False
    ):
        variant[:, y : y + side, x : x + side] = 1
    return variants


def operations(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def changed_through_a_view(x):
    x = x.clone()
    x[:, 0].mul_(3)
    return x


def unpooled(x):
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape[2:])


@pytest.mark.parametrize(
    "step",
    [
        lambda x: x,
        lambda x: x * x.mean((2, 3), keepdim=True).sigmoid(),
        lambda x: x + torch.linspace(0, 1, x.shape[3]),
        lambda x: x.flip(3),
        lambda x: F.conv2d(x, torch.full((8, 8, 3, 3), 0.02), padding=1),
        lambda x: x * 2 if x[0].mean() > 0 else x,
        changed_through_a_view,
        unpooled,
    ],
)
def test_variants_of_an_image_get_the_plain_logits(step):
    clf = loaded(model := Net(step))
    for image in photos(2):
        logits, variants = clf.variants_of(image), covered(image)
        found = torch.cat([logits(part) for part in variants.split([2, 3, 1])])
        expected = model(clf.preprocess(variants)).detach()
        assert (found - expected).abs().max() < 2e-5 < (expected[:3] - expected[-1]).abs().max() / 100
    assert (logits == clf.logits) == (step is unpooled)


def test_occlusion_of_a_resnet_computes_only_what_the_square_reaches(monkeypatch):
    model = timm.create_model("resnet18", layers=(1, 1, 1, 1), channels=(8, 8, 16, 16), zero_init_last=False)
    pixels, targets, areas = photos(1), torch.tensor([3]), []
    clf = loaded(model)
    clf._fast.layer1.register_forward_hook(
        lambda *given: areas.append(getattr(given[2], "patches", given[2])[0, 0].numel())
    )
    with torch.inference_mode():
        fast = METHODS["occlusion"].maps(clf, pixels, targets, window=24, stride=16)
    assert areas[-1] < 24 * 26 / 2
    monkeypatch.setattr(fast_runner, "PATCHES_FROM", 1000)
    plain = METHODS["occlusion"].maps(loaded(model), pixels, targets, window=24, stride=16)
    assert (fast - plain).abs().max() < 1e-3 * plain.abs().max()


class Around(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.net, self.around = Net(), forward

    def forward(self, x):
        return self.around(self.net, x)


@pytest.mark.parametrize(
    ("forward", "stem"),
    [
        (lambda net, x: net(2 * x.flip(1) + 1), "net.stem.0"),
        (lambda net, x: net(x).softmax(1), "net.stem.0"),
        (
            lambda net, x: net(torch.where(x.mean((1, 2, 3), keepdim=True) > 1, -x, x)),
            "net.stem.0",
        ),  # no probe is bright
        (lambda net, x: net(x.tanh()), None),
        (lambda net, x: net(x) + x[:, 0, 0, :4], None),
        (lambda net, x: net(x) + net(x.flip(3)), None),
        (lambda net, x: net(x).view(len(x), 4), None),
    ],
)
def test_the_first_convolution_runs_once_for_a_line_of_images_where_it_is_linear(forward, stem):
    clf, ends, target = loaded(Around(forward)), photos(2), torch.tensor([2, 0])
    ends[1] **= 0.1
    places, weights = torch.rand(2, 5, 1, 1, 1)
    expected = (weights * clf.input_gradient(ends[0].lerp(ends[1], places), target.expand(5, 2))).sum(0)
    assert (clf.gradient_along(ends, places, weights, target) - expected).norm() < 1e-3 * expected.norm()
    assert clf._stem == stem


FAULTS = """
import resource, runpy, sys
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    [b"x" * 2**23 for _ in range(20)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
faults()
before = faults()
runpy.run_path(sys.argv[1])["tune_process"]()
faults()
print(before, faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is told")
def test_our_command_keeps_freed_memory():
    before, after = map(int, subprocess.check_output([sys.executable, "-c", FAULTS, process.__file__]).split())
    assert after < before / 10


@pytest.mark.parametrize("layer", ["stem.0", "stem.1", "last"])
def test_a_class_activation_map_takes_one_pass_and_equals_the_plain_one(layer):
    clf, pixels, kept = loaded(model := Net()), photos(3), []
    model.stem[2].inplace = False
    model.get_submodule(layer).register_forward_hook(lambda *given: kept.append(given[2]))
    logits = model(clf.preprocess(pixels))
    rivals = logits.argmax(1)
    targets = logits.topk(2).indices[:, 1]
    asked = logits.gather(1, targets[:, None]) - logits.gather(1, rivals[:, None])
    weighted = (torch.autograd.grad(asked.sum(), kept[0])[0] * kept[0]).sum(1, keepdim=True).relu()
    result = gn.explain(clf, pixels, method="hires-cam", layer=layer, versus=rivals)
    np.testing.assert_allclose(result.maps, F.interpolate(weighted, SIZE, mode="bilinear")[:, 0].detach(), atol=1e-5)
    assert result.targets.tolist() == targets.tolist()
    calls = []
    logits = clf._output.logits
    object.__setattr__(clf._output, "logits", lambda *arguments: calls.append(1) or logits(*arguments))
    gn.explain(clf, pixels, method="hires-cam", layer=layer)
    assert len(calls) == 2  # and the other shows that the layer reaches the output


@pytest.fixture
def with_bfloat16(monkeypatch):
    """Emulated where the processor lacks it."""
    monkeypatch.setattr(fast_runner, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(fast_runner, "ROUGH_FROM", 0)


def test_searches_in_bfloat16_do_as_well_and_float32_confirms_them(request):
    model, pixels = Net(), photos(6)

    def searched(clf):
        attack = gn.attack(clf, pixels, method="pgd", epsilon=16 / 255, target=clf.logits(pixels).topk(2).indices[:, 1])
        return attack, gn.visualize(clf, layer="last", channels=[0, 1], steps=12).activations

    exact_attack, exact_activations = searched(loaded(model))
    request.getfixturevalue("with_bfloat16")
    attack, activations = searched(clf := loaded(model))
    assert clf.searches_roughly and not torch.equal(clf.forward(pixels, rough=True), clf.forward(pixels))
    assert attack.fooled.sum() >= exact_attack.fooled.sum() > 0
    assert model(clf.preprocess(torch.from_numpy(attack.images))).argmax(1).tolist() == attack.after.tolist()
    start = clf.activations(pixels, "last").sum((2, 3)).mean(0)[:2].numpy()
    np.testing.assert_allclose(activations - start, exact_activations - start, rtol=0.1)


def test_a_win_that_only_the_rough_model_sees_does_not_end_the_search(with_bfloat16, monkeypatch):
    clf, pixels = loaded(Net()), photos(3)
    targets, exact = clf.logits(pixels).topk(2).indices[:, 1], clf.forward
    assert clf.searches_roughly
    monkeypatch.setattr(clf, "forward", lambda x, rough=False: exact(x) + 100 * rough * F.one_hot(targets[0], 4))
    assert gn.attack(clf, pixels[:1], method="pgd", epsilon=32 / 255, target=targets[:1]).fooled.all()


@pytest.mark.parametrize(
    "step", [lambda x: 10 * ((x + 3000) - 3000), lambda x: x + 0 * float(x.detach().numpy().sum())]
)
def test_bfloat16_falls_away_for_a_model_that_it_would_break(with_bfloat16, step):
    clf, pixels = loaded(Net(step)), photos(2)
    assert not clf.searches_roughly and torch.equal(clf.forward(pixels, rough=True), clf.forward(pixels))


def test_scored_images_are_not_run_again_during_an_audit():
    clf, pixels = loaded(Net()), photos(4)
    images = ImageStore.of(gn.read_data((pixels.numpy(), np.arange(4) % 2)), clf.frame)
    asked = torch.cat([images.pixels(np.array([2, 0])), 1 - pixels[:1]])
    plain = clf.logits(asked)
    with clf.remembering():
        clf.score(images)
        assert operations(lambda: clf.logits(asked)) == clf.operations
        torch.testing.assert_close(clf.logits(asked), plain)
    assert operations(lambda: clf.logits(asked)) == 3 * clf.operations


def test_the_next_batch_is_decoded_while_this_one_is_used():
    begun = [threading.Event() for _ in range(3)]

    def read(turn):
        begun[turn].set()
        return 1 / (2 - turn)

    batches = read_ahead(range(3), read, "Reading")
    assert next(batches) == (0, 0.5) and begun[1].wait(30) and not begun[2].is_set()
    assert next(batches) == (1, 1)
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_pooling_before_the_relu_trains_the_same_weights_the_same_way():
    net, pixels = lee(channels=3, size=SIZE, classes=2), photos(2) - 0.5
    reordered = pooled_first(net)
    assert [type(layer) for layer in reordered][1:3] == [nn.MaxPool2d, nn.ReLU]
    plain, fast = (torch.autograd.grad(x(pixels).square().sum(), list(net.parameters())) for x in (net, reordered))
    torch.testing.assert_close(fast, plain)


def test_batches_shrink_until_they_fit():
    def crowded(x):
        if len(x) > 3:
            raise torch.OutOfMemoryError
        return x

    clf, pixels = loaded(model := Net(crowded)), photos(9)
    expected = torch.cat([model(clf.preprocess(part)) for part in pixels.split(3)])
    torch.testing.assert_close(clf.logits(pixels), expected, atol=1e-4, rtol=0)


def test_a_gpus_batch_is_fitted_to_its_free_memory(monkeypatch):
    clf = loaded(Net())
    assert 2 * 4 * 8 * 48 * 52 < clf._bytes_an_image() < 2e6  # more than its first layer's output, twice
    sizes = []
    for free in (0, 40 * clf._bytes_an_image(), 10**12):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, 10**12))
        sizes.append(devices.batch_size_for(SIZE, torch.device("cuda"), clf._bytes_an_image))
    assert sizes == [1, 20, 128 * 224**2 // (96 * 104)]


@pytest.mark.parametrize("method", ["saliency", "smoothgrad", "integrated-gradients", "occlusion", "score-cam"])
def test_a_methods_loop_stays_on_the_device_and_never_waits_for_it(method, monkeypatch):
    """The meta device has shapes and no values, so reading one, or mixing in a CPU tensor, is an error."""
    clf = loaded(Net())
    assert clf.has_gradients and clf.activations(photos(1), "last").is_cpu
    clf.device, clf._fast = torch.device("meta"), clf._fast.to("meta")
    autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda _, **options: autocast("cpu", **options))
    options = {"smoothgrad": {"samples": 2}, "score-cam": {"layer": "last"}, "occlusion": {"window": 48}}.get(
        method, {}
    )
    maps = METHODS[method].maps(clf, photos(2).to("meta"), torch.tensor([0, 1], device="meta"), **options)
    assert maps.is_meta and maps.shape == (2, *SIZE)


def test_one_switch_runs_the_model_as_it_is(monkeypatch):
    model, batch = Small().eval(), pixels()
    assert gn.load(model, preprocess=PLAIN)._has_cpu_twin
    monkeypatch.setenv("GLASSNET_FAST_PATHS", "0")
    clf = gn.load(model, preprocess=PLAIN)
    assert not clf._has_cpu_twin and not clf.searches_roughly
    assert torch.equal(clf.logits(batch), model(batch))


@pytest.mark.parametrize("name", ["test_efficientnet", "tf_mobilenetv3_small_minimal_100"])
def test_a_batch_norm_that_holds_its_activation_is_folded_too(name):
    model, images = timm.create_model(name, num_classes=3), pixels(8, size=(64, 64))
    model(images)  # so that the norms have statistics
    clf = gn.load(model, preprocess=gn.Preprocess(size=64))
    assert not any(isinstance(module, nn.BatchNorm2d) for module in clf._fast.modules())
    torch.testing.assert_close(clf.logits(images), model.eval()(images), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("pooling", "tokens"), [("token", 1), ("avg", 17)])
def test_the_last_mlp_runs_for_the_class_token_alone_where_nothing_else_is_read(pooling, tokens):
    model = timm.create_model("test_vit", img_size=64, num_classes=3, global_pool=pooling).eval()
    clf, images, seen = gn.load(model, preprocess=gn.Preprocess(size=64)), pixels(4, size=(64, 64)), []
    last = f"blocks.{len(model.blocks) - 1}.mlp.fc2"
    clf._fast.get_submodule(last).register_forward_hook(lambda _m, _i, output: seen.append(output.shape[1]))
    torch.testing.assert_close(clf.logits(images), model(images), atol=1e-5, rtol=1e-4)
    assert seen[-1] == tokens
    expected = torch.autograd.grad(model(images.requires_grad_())[:, 0].sum(), images)[0]
    torch.testing.assert_close(clf.input_gradient(images, torch.zeros(4, dtype=torch.long)), expected)
    assert clf.activations(images, last).shape[2:] == (4, 4)
