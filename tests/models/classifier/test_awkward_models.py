"""Each awkward model must give what its plain twin gives, in every method, attack and visualisation."""

import copy
import functools

import numpy as np
import pytest
import torch
from samples import PLAIN, Small, Then, cheaply, pixels
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch.utils.checkpoint import checkpoint

import glassnet as gn
from glassnet.attacks import ATTACKS
from glassnet.attribution import METHODS
from glassnet.attribution.faithfulness import randomised
from glassnet.core.errors import Unsupported
from glassnet.models.training.optimizers import from_scratch


def results(model, preprocess=PLAIN, scale=None):
    clf, images = gn.load(model, preprocess=preprocess), pixels()
    found = [clf.predict(images).logits / (scale or 1)]
    # These three are not linear in the logits, by their papers' definitions.
    methods = [name for name in METHODS if scale is None or name not in ("grad-cam++", "score-cam", "rise")]
    found += [cheaply(clf, images[:2], method, target=1).maps / (scale or 1) for method in methods]
    if scale is None:
        layer = next(name for name in clf.layers if name.endswith("conv2"))
        found.append(np.rint(gn.visualize(clf, target=[0, 1], steps=3).images * 255).astype(np.uint8))
        found.append(gn.dream(clf, images[0], layer=layer, steps=2, octaves=1).image)
    return found + [gn.attack(clf, images, method=method, epsilon=80 / 255, steps=12).fooled for method in ATTACKS]


def assert_same(ours, theirs, tolerance=1e-4):
    for a, b in zip(ours, theirs, strict=True):
        assert np.abs(b).max() > 0
        np.testing.assert_allclose(a, b, atol=1 if b.dtype == np.uint8 else tolerance * np.abs(b).max())


@functools.cache
def plain_results():
    """Of the first `Small()` that any test makes, since each starts from the same seed."""
    torch.manual_seed(0)
    return results(Small())


class Logits:
    def __init__(self, logits):
        self.logits = logits


@pytest.mark.parametrize(
    "after",
    [
        nn.Softmax(1),
        lambda z: nn.functional.softmax(z, dim=-1),
        lambda z: z.log_softmax(1),
        lambda z: z.softmax(1).log(),
        lambda z: (z, z[:, :, None, None].expand(-1, -1, 4, 4)),
        lambda z: {"features": z * 2, "logits": z},
        lambda z: (z.softmax(1), z),
        Logits,
    ],
)
def test_any_ending(after):
    assert_same(results(Then(Small(), after)), plain_results())


@pytest.mark.parametrize("after", [torch.sigmoid, lambda z: z.squeeze(), lambda z: z[:, 0].sigmoid()])
def test_one_unit_is_two_classes(after):
    model = Small(classes=1)
    model.head.weight.data.abs_()
    model.head.bias.data -= model.eval()(pixels()).mean().item()
    assert_same(results(Then(model, after)), results(Then(model, lambda z: torch.cat([-z, z], 1) / 2)))


@pytest.mark.parametrize(
    "change", [lambda m: m.double(), torch.compile, nn.DataParallel, lambda m: m.requires_grad_(False)]
)
def test_wrappers_and_precisions(change):
    assert_same(results(change(Small())), plain_results())


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize(
    "change",
    [nn.utils.weight_norm, parametrizations.weight_norm, functools.partial(prune.identity, name="weight")],
)
def test_weights_that_are_computed_at_each_call(change):
    model = Small()
    change(model.conv1), change(model.head)
    assert_same(results(model), plain_results())
    clf = gn.load(model, preprocess=PLAIN)
    assert list(clf.layers) == list(gn.load(Small(), preprocess=PLAIN).layers)
    assert clf.head is None  # a repair could not write to it
    shuffled = randomised(clf, 0).module()
    shuffled(pixels())
    assert not torch.allclose(shuffled.head.weight, model.head.weight, atol=1e-3)


@pytest.mark.parametrize("after", [lambda z: (z.sigmoid() + (3 * z).sigmoid()) / 2, lambda z: 1 / (1 + (-z).exp())])
def test_a_probability_that_no_single_sigmoid_gives(after):
    model = Then(Small(classes=1), after).eval()
    found = gn.load(model, preprocess=PLAIN).predict(pixels()).probabilities
    np.testing.assert_allclose(found[:, 1:], model(pixels()).detach(), atol=1e-5)
    several = Then(Small(), after).eval()
    found = gn.load(several, preprocess=PLAIN).predict(pixels()).probabilities
    np.testing.assert_allclose(found, several(pixels()).detach(), atol=1e-5)


def test_a_compiled_part_shows_its_layers_and_takes_plain_weights(tmp_path):
    clf = gn.load(nn.Sequential(torch.compile(Small(), backend="eager")), preprocess=PLAIN)
    assert clf.map_layer == "0.relu2"
    (tmp_path / "net.py").write_text(
        "import torch, samples\nnet = torch.nn.Sequential(torch.compile(samples.Small(), backend='eager'))"
    )
    saved = gn.save(clf, tmp_path / "w.safetensors")
    again = gn.load(f"{tmp_path / 'net.py'}:net", weights=saved, preprocess=PLAIN, seed=1)
    assert torch.equal(again.logits(pixels()), clf.logits(pixels()))


def test_gradient_checkpointing_is_switched_off_or_named():
    class Recomputing(Small):
        def forward(self, x):
            recomputing = getattr(self, "grad_checkpointing", True)
            return checkpoint(super().forward, x, use_reentrant=False) if recomputing else super().forward(x)

    model = Recomputing()
    with pytest.raises(gn.InputError, match="in eval mode"):
        gn.explain(gn.load(model, preprocess=PLAIN), pixels(1))
    model.grad_checkpointing = True
    assert_same(results(model), plain_results())


def test_a_forward_that_autocasts_gives_float32_maps():
    class Mixed(Small):
        forward = torch.autocast("cpu")(Small.forward)

    model, mixed = Small(), Mixed()
    mixed.load_state_dict(model.state_dict())
    maps = [gn.explain(gn.load(m, preprocess=PLAIN), pixels(2), target=1).maps for m in (mixed, model)]
    assert_same(maps[:1], maps[1:], tolerance=0.05)


def test_a_model_with_no_hidden_layer_can_be_retrained():
    model = nn.Linear(3, 2)
    before = model.weight.clone()
    model(torch.ones(3)).sum().backward()
    for optimizer in from_scratch(model):
        optimizer.step()
    assert (model.weight < before).all()


def test_a_train_method_that_returns_nothing():
    class Frozen(Small):
        def train(self, mode=True):
            super().train(mode)

    assert_same(results(Frozen()), plain_results())


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_layer_leaves_no_half_gradient(tmp_path):
    class Skipping(nn.Linear):
        def forward(self, x):
            return super().forward(x + self.inner(x))

    model = Small()
    model.head = Skipping(32, 3)
    model.head.inner = nn.Linear(32, 32)
    clf = gn.load(torch.ao.quantization.quantize_dynamic(model, {nn.Linear}), preprocess=PLAIN)
    assert gn.explain(clf, pixels(1)).method == "occlusion"
    with pytest.raises(Unsupported, match="No gradient"):
        gn.attack(clf, pixels(), method="pgd")
    with pytest.raises(gn.InputError, match="quantised"):
        gn.save(clf, tmp_path / "m.safetensors")


@pytest.mark.parametrize("after", [torch.sigmoid, lambda z: z])
def test_a_functions_small_logit_is_not_taken_for_a_probability(after):
    clf = gn.load(lambda x: after(x.mean((1, 2, 3))), preprocess=PLAIN)
    np.testing.assert_allclose(clf.predict(pixels()).probabilities[:, 1], pixels().mean((1, 2, 3)).sigmoid(), atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights(dtype):
    model = Small().to(dtype)
    assert_same(results(model), results(copy.deepcopy(model).float()))


def test_scaled_logits():
    model = Small()
    assert_same(results(Then(model, lambda z: z * 1000), scale=1000), results(model, scale=1))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, functools.partial(torch.autocast, "cpu")])
def test_inside_another_mode(mode):
    model = Small()
    with mode():
        inside = results(model)
    assert_same(inside, plain_results())


def test_one_in_place_relu_called_twice():
    model = Small()
    shared = copy.deepcopy(model)
    shared.relu1 = shared.relu2 = nn.ReLU(inplace=True)
    assert_same(results(shared), plain_results())
    maps = [gn.explain(gn.load(m, preprocess=PLAIN), pixels(), layer="conv2").maps for m in (shared, model)]
    np.testing.assert_allclose(*maps, atol=1e-6)
    seen = [gn.visualize(gn.load(m, preprocess=PLAIN), layer="conv2", steps=3).images for m in (shared, model)]
    np.testing.assert_allclose(*seen, atol=1.5 / 255)


def test_bgr_255_channels_last():
    model = Small()
    foreign = nn.Sequential(Then(nn.Identity(), lambda x: x.permute(0, 3, 1, 2).flip(1) / 255), model)
    assert_same(results(foreign, gn.Preprocess(size=16, order="bgr", scale=255, layout="nhwc")), plain_results())


def test_grey_oblong_input_and_a_view():
    model = nn.Sequential(Then(nn.Conv2d(1, 4, 3), lambda x: x.view(len(x), -1)), nn.Linear(4 * 28 * 30, 2))
    clf, images = gn.load(model, size=(30, 32), mean=0, std=1), pixels(3, 1, (30, 32))
    np.testing.assert_allclose(clf.predict(images[:, 0]).logits, model(images).detach(), atol=1e-5)
    assert gn.explain(clf, images).maps.shape == (3, 30, 32)
    assert gn.attack(clf, images, epsilon=0.4).fooled.all()


def test_the_callers_model_and_random_state_are_untouched():
    model = Small().train()
    model(pixels()).sum().backward()
    model.dropout.eval()
    state, gradient, random = copy.deepcopy(model.state_dict()), model.head.weight.grad.clone(), torch.get_rng_state()
    results(model)
    with pytest.raises(gn.InputError, match="The closest is 'conv2'"):
        gn.explain(gn.load(model, preprocess=PLAIN), pixels(), layer="conv22")
    assert (model.training, model.dropout.training) == (True, False)
    assert all(torch.equal(state[key], value) for key, value in model.state_dict().items())
    assert torch.equal(model.head.weight.grad, gradient) and model.head.weight.requires_grad
    assert not any(module._forward_hooks for module in model.modules())
    assert torch.equal(torch.get_rng_state(), random)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("after", [nn.Identity(), nn.Softmax(1)])
@pytest.mark.parametrize("traced", [False, True])
def test_traced_models_and_functions_predict(after, traced):
    if traced and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch no longer traces models")
    model, images = Then(Small(), after).eval(), pixels()
    clf = gn.load(torch.jit.trace(model, images) if traced else lambda x: model(x).detach().numpy(), preprocess=PLAIN)
    np.testing.assert_allclose(clf.predict(images).probabilities, model.model(images).softmax(1).detach(), atol=1e-5)
    assert gn.explain(clf, images[:1]).maps.any()
    with pytest.raises(Unsupported, match=r"shows no layers.*Try --method occlusion"):
        gn.explain(clf, images, method="grad-cam")


@pytest.mark.parametrize("block", [torch.Tensor.detach, lambda x: (x * 255).round() / 255])
def test_a_blocked_gradient_is_not_robustness(block):
    clf = gn.load(nn.Sequential(Then(nn.Identity(), block), Small()), preprocess=PLAIN)
    assert gn.attack(clf, pixels(), epsilon=0.4).fooled.all()
    with pytest.raises(Unsupported, match="No gradient"):
        gn.visualize(clf, target=0)
    with pytest.raises(Unsupported, match="No gradient"):
        gn.dream(clf, pixels(1))
    for call in (functools.partial(gn.attack, method="pgd"), functools.partial(gn.explain, method="saliency")):
        with pytest.raises(Unsupported, match="No gradient"):
            call(clf, pixels())


def test_a_random_model_is_noticed_and_seeded():
    model = Then(Small(), lambda z: z + torch.randn_like(z))
    first, second = (gn.load(model, preprocess=PLAIN) for _ in range(2))
    assert first.is_random and not gn.load(Small(), preprocess=PLAIN).is_random
    assert np.array_equal(first.predict(pixels()).logits, second.predict(pixels()).logits)


class Conditional(Small):
    def forward(self, x, age):
        return super().forward(x) + age


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Then(Small(), lambda z: (z, z[:, :2])), r"\(3, 3\), \(3, 2\)"),
        (Conditional, "'age'.*functools.partial"),
        (lambda: nn.Sequential(nn.Flatten(), nn.Linear(7, 2)), "16×16"),
        (lambda: nn.Sequential(nn.Flatten(), nn.LazyLinear(2)), "lazy layer '1'.*--weights"),
        (lambda: nn.Sequential(nn.BatchNorm2d(3, track_running_stats=False), Small()), "others in its batch"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(gn.InputError, match=cause):
        gn.load(make(), preprocess=PLAIN)


def test_binding_a_second_argument_as_the_error_shows():
    model = Conditional().eval()
    expected = model(pixels(), 2.0).detach()
    model.forward = functools.partial(model.forward, age=2.0)
    np.testing.assert_allclose(gn.load(model, preprocess=PLAIN).predict(pixels()).logits, expected, atol=1e-5)
