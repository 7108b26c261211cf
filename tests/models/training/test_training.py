import copy

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

import glassnet as gn
from glassnet.models.training import Examples, fit
from glassnet.models.training.augment import jitter
from glassnet.models.training.head import fit_head


def fit_line(module, *, rows=65, rate=0.1, flip_validation=False, **options):
    x = torch.randn(rows, 2)
    y = (x[:, 0] > 0).long()
    training = Examples(rows, lambda r: (x[r], y[r]))
    validation = Examples(rows, lambda r: (x[r], 1 - y[r] if flip_validation else y[r]))
    optimizers = [torch.optim.SGD(module.parameters(), rate)]
    return fit(
        module,
        training,
        validation,
        loss=nn.functional.cross_entropy,
        optimizers=optimizers,
        epochs=5,
        batch_size=64,
        seed=0,
        **options,
    )


def test_65_rows_train_with_batch_norm():
    history = fit_line(nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2))).history
    assert history["loss"][-1] < history["loss"][0]


def test_the_best_epochs_weights_are_kept():
    module, bests = nn.Linear(2, 2), []
    module.weight.data.zero_()
    history = fit_line(module, flip_validation=True, on_best=lambda: bests.append(copy.deepcopy(module)))
    assert history.best_epoch == 1
    assert torch.equal(module.weight, bests[0].weight)


def test_divergence_stops_training():
    with pytest.raises(gn.InputError, match="learning rate"):
        fit_line(nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 2)), rate=1e30)


def test_digits_are_learned(digits_model):
    assert digits_model.test.accuracy > 0.95
    assert digits_model.test.split == "test"


def test_the_seed_fixes_the_model_and_test_images_do_not_touch_it():
    data = gn.read_data("digits")
    data = data[data.labels < 3]
    other = copy.deepcopy(data)
    other.sources[other.splits == "test"] = 0
    first, second = (gn.train(d, epochs=1).classifier.module().state_dict() for d in (data, other))
    assert all(torch.equal(first[key], second[key]) for key in first)


def test_augmentation_never_mirrors():
    left = torch.zeros(500, 1, 16, 16)
    left[..., :8] = 1
    moved = jitter(left)
    assert not torch.equal(moved, left)
    assert (moved[..., :4].mean((1, 2, 3)) > moved[..., -4:].mean((1, 2, 3)) + 0.5).all()


def test_the_head_fit_is_scikit_learns_logistic_regression():
    features = torch.randn(200, 5)
    features = (features - features.mean(0)) / (features - features.mean(0)).square().mean().sqrt()
    labels, head = (features[:, :3] + torch.randn(200, 3)).argmax(1), nn.Linear(5, 3)
    fit_head(head, features, labels, penalty=4)
    expected = LogisticRegression(C=1 / 4, tol=1e-8).fit(features, labels).predict_proba(features)
    np.testing.assert_allclose(head(features).softmax(1).detach(), expected, atol=2e-3)
