import numpy as np
import pytest
import torch
from samples import PLAIN, Small, pixels
from torch import nn

import glassnet as gn
from glassnet.attacks import ATTACKS

every_attack = pytest.mark.parametrize("method", ATTACKS)


@every_attack
def test_on_a_linear_model_it_fools_exactly_the_images_that_can_be_fooled(method):
    model, images = nn.Sequential(nn.Flatten(), nn.Linear(768, 2)), (pixels(200) * 200).round() / 255 + 20 / 255
    logits, weights = model(images).detach(), model[1].weight.detach()
    reachable = (logits[:, 0] - logits[:, 1]).abs() < 4 / 255 * (weights[0] - weights[1]).abs().sum()
    assert 0.1 < reachable.float().mean() < 0.9
    assert np.array_equal(gn.attack(gn.load(model, preprocess=PLAIN), images, method=method).fooled, reachable)


@every_attack
def test_saved_images_still_fool_within_the_budget(digits_model, tmp_path, method):
    clf, data = digits_model.classifier, gn.read_data("digits")[np.arange(60)]
    labels = np.where(np.arange(60) < 5, (data.labels + 1) % 10, data.labels)
    result = gn.attack(clf, data.sources, labels, method=method, epsilon=20.5 / 255)
    assert result.already_wrong[:5].all() and not result.fooled[:5].any()
    assert 0 < result.robust_accuracy < result.clean_accuracy
    assert np.abs(result.images - result.originals).max() * 255 == pytest.approx(20, abs=1e-3)
    assert gn.evaluate(clf, result.save(tmp_path)).accuracy == result.robust_accuracy


@every_attack
def test_batch_size_changes_nothing(method):
    clf = gn.load(Small(), preprocess=PLAIN)
    whole = gn.attack(clf, pixels(), method=method, epsilon=24 / 255)
    clf.batch_size = 2
    assert whole.fooled.any()
    assert np.mean(gn.attack(clf, pixels(), method=method, epsilon=24 / 255).images == whole.images) > 0.999


@pytest.mark.parametrize(("epsilon", "fix"), [(8, "8/255"), (0.001, "1/255 or more"), (-0.1, "1/255 or more")])
def test_a_budget_in_the_wrong_units(epsilon, fix):
    with pytest.raises(gn.InputError, match=fix):
        gn.attack(gn.load(Small(), preprocess=PLAIN), torch.zeros(1, 3, 16, 16), epsilon=epsilon)
