import numpy as np
import pytest
import torch
from samples import PLAIN, Small, Then, pixels
from torch import nn

import glassnet as gn
from glassnet.attacks import ATTACKS

every_attack = pytest.mark.parametrize("method", ATTACKS)
DIGITS = gn.read_data("digits")[np.arange(40)]


def linear(classes=2, count=200):
    """On 4 x 4 images, far enough from black and white that no change is clipped."""
    model, images = (
        nn.Sequential(nn.Flatten(), nn.Linear(48, classes)),
        (pixels(count, size=(4, 4)) * 155 + 50).round() / 255,
    )
    model[1].bias.data -= model(images).mean(0).detach()
    if classes > 2:  # the last class is far behind, but steep
        model[1].weight.data[-1] *= 20
        model[1].bias.data[-1] -= model(images)[:, -1].mean().detach() + 3
    return gn.load(model, preprocess=gn.Preprocess(size=4)), images, model(images).detach(), model[1].weight.detach()


@every_attack
def test_on_a_linear_model_it_fools_exactly_the_images_that_can_be_fooled(method):
    clf, images, logits, weights = linear()
    reachable = (logits[:, 0] - logits[:, 1]).abs() < 4 / 255 * (weights[0] - weights[1]).abs().sum()
    assert 0.1 < reachable.float().mean() < 0.9
    steps = 1200 if method == "square" else 10
    assert np.array_equal(gn.attack(clf, images, method=method, steps=steps).fooled, reachable)


@every_attack
def test_in_l2_it_comes_close_to_the_exact_distance(method):
    clf, images, logits, weights = linear()
    distances = ((logits[:, 0] - logits[:, 1]).abs() / (weights[0] - weights[1]).norm()).numpy()
    result = gn.attack(clf, images, method=method, norm="l2", epsilon=0.15, steps=300 if method == "square" else 10)
    assert result.fooled[distances < 0.15 * (0.7 if method == "square" else 0.98)].all()
    assert 0.1 < result.fooled.mean() < 0.9
    assert np.linalg.norm((result.images - result.originals).reshape(200, -1), axis=1).max() <= 0.15 + 1e-6
    np.testing.assert_allclose(result.images * 255, np.rint(result.images * 255), atol=1e-4)


def test_auto_finds_the_rival_that_is_not_the_nearest():
    clf, images, logits, weights = linear(classes=8)
    own = logits.argmax(1)
    reach = 6 / 255 * (weights[own, None] - weights).abs().sum(2)
    reachable = (logits.amax(1, keepdim=True) - logits < reach).any(1)
    assert gn.attack(clf, images, method="fgsm", epsilon=6 / 255).fooled.sum() < reachable.sum()
    assert np.array_equal(gn.attack(clf, images, method="apgd", epsilon=6 / 255, steps=6).fooled, reachable)


@pytest.mark.parametrize("method", ["pgd", "apgd", "square"])
def test_a_targeted_attack_counts_only_its_target(digits_model, method):
    clf = digits_model.classifier
    result = gn.attack(clf, DIGITS.sources, DIGITS.labels, method=method, epsilon=0.3, target=8, steps=60)
    assert result.fooled.sum() > 10 and not result.attacked[DIGITS.labels == 8].any()
    assert (clf.predict(result.images[result.fooled]).indices == 8).all()
    assert np.array_equal(result.images[~result.fooled], result.originals[~result.fooled])


@every_attack
def test_saved_images_still_fool_within_the_budget(digits_model, tmp_path, method):
    clf, labels = digits_model.classifier, np.where(np.arange(40) < 5, (DIGITS.labels + 1) % 10, DIGITS.labels)
    result = gn.attack(clf, DIGITS.sources, labels, method=method, epsilon=20.5 / 255, steps=20)
    assert result.already_wrong[:5].all() and not result.fooled[:5].any()
    assert 0 < result.robust_accuracy < result.clean_accuracy
    assert np.abs(result.images - result.originals).max() * 255 == pytest.approx(20, abs=1e-3)
    assert gn.evaluate(clf, result.save(tmp_path)).accuracy == result.robust_accuracy


@every_attack
def test_batch_size_changes_nothing(method):
    clf, options = gn.load(Small(), preprocess=PLAIN), {"method": method, "epsilon": 64 / 255, "steps": 30}
    whole = gn.attack(clf, pixels(), **options)
    clf.batch_size = 2
    assert whole.fooled.any()
    assert np.mean(gn.attack(clf, pixels(), **options).images == whole.images) > 0.999


def test_gradients_that_point_the_wrong_way_are_exposed(digits_model):
    plain = digits_model.classifier
    lying = nn.Sequential(Then(nn.Identity(), lambda x: 2 * x.detach() - x), plain.module())
    clf = gn.load(lying, preprocess=plain.preprocess, classes=plain.classes)
    result = gn.attack(clf, DIGITS.sources[:12], epsilon=0.3, steps=3)
    assert result.fooled.all() and result.masked_gradients and np.mean(result.by == "square") > 0.5
    finding = gn.audit(clf, DIGITS, only="adversarial").findings[0]
    assert finding.details["curve"][-1]["accuracy"] < finding.details["curve"][-2]["accuracy"]


@pytest.mark.parametrize(("epsilon", "fix"), [(8, "8/255"), (0.001, "1/255 or more"), (-0.1, "1/255 or more")])
def test_a_budget_in_the_wrong_units(epsilon, fix):
    with pytest.raises(gn.InputError, match=fix):
        gn.attack(gn.load(Small(), preprocess=PLAIN), torch.zeros(1, 3, 16, 16), epsilon=epsilon)
