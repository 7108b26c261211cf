import copy
import json

import numpy as np
import pytest
import torch

import glassnet as gn
from glassnet.models.layers.functions import ACTIVATIONS

DRAWS = np.random.default_rng(0)
X, LABELS = DRAWS.normal(size=(5, 3)), np.array([0, 1, 2, 1, 0])
HEADS = {
    "sparse_categorical_crossentropy": ("softmax", LABELS, lambda p, y: -p[range(5), y].log().mean()),
    "categorical_crossentropy": ("softmax", np.eye(3)[LABELS], lambda p, y: -(y * p.log()).sum(1).mean()),
    "binary_crossentropy": ("sigmoid", 1.0 * (X > 0), lambda p, y: -(y * p.log() + (1 - y) * (1 - p).log()).mean()),
    "mse": ("softmax", np.eye(3)[LABELS], lambda p, y: (p - y).square().mean()),
    "mae": ("tanh", np.tanh(X), lambda p, y: (p - y).abs().mean()),
}


@pytest.mark.parametrize("loss", HEADS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_backward_pass_matches_autograd(activation, loss):
    last, y, formula = HEADS[loss]
    layers = [gn.Rescaling(2, 1), gn.Dense(4, activation), gn.Dropout(0.5), gn.Dense(4), gn.Activation(activation)]
    model = gn.Sequential([gn.Input((3,)), *layers, gn.Dense(3, last)])
    model.compile("sgd", loss)
    step = gn.trace(model, X, y)
    (value := formula(model.double()(torch.tensor(X)), torch.tensor(y))).backward()
    assert step.loss == pytest.approx(value.item(), abs=1e-6)
    for layer in step.layers:
        linear = model.get_layer(layer.name).linear
        np.testing.assert_allclose(layer.weight_gradients, linear.weight.grad.T, atol=1e-6)
        np.testing.assert_allclose(layer.bias_gradients, linear.bias.grad, atol=1e-6)


@pytest.mark.parametrize("optimizer", ["sgd", gn.SGD(0.1, 0.9), "rmsprop", "adam"])
def test_it_foretells_the_next_step_and_changes_nothing(optimizer):
    model = gn.Sequential([gn.Dense(4, "tanh", use_bias=False), gn.Dense(2, trainable=False), gn.Dense(3, "softmax")])
    model.compile(optimizer, "sparse_categorical_crossentropy")
    model.fit(X, LABELS, epochs=3)
    untouched = copy.deepcopy(model)
    step = gn.trace(model, X, LABELS)
    for each in (model, untouched):
        each.fit(X, LABELS)
    foretold = [w for layer in step.layers for w in (layer.new_weights, layer.new_biases)]
    assert not foretold.pop(1).any()
    for expected, found, twin in zip(foretold, model.get_weights(), untouched.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)
        np.testing.assert_array_equal(found, twin)
    assert step.loss_after == pytest.approx(model.evaluate(X, LABELS), abs=1e-6)


def test_a_step_solved_by_hand(tmp_path):
    model = gn.Sequential([gn.Dense(1, input_dim=2)])
    model.set_weights([[[1], [2]], [0.5]])
    model.compile(gn.SGD(0.01), "mse")
    step = gn.trace(model, [3, 4], 10)  # 3 + 8 + 0.5 is 1.5 too high, and the square's slope there is 3
    assert json.loads(json.dumps(step.to_dict()))["layers"][0]["weight_gradients"] == [[9], [12]]
    assert ["x[1]", "->", "dense[0]", "2.0000", "12.0000", "1.8800"] in map(str.split, str(step).splitlines())
    assert step.errors.item() == 1.5 and step.save(tmp_path / "step.png")[0].stat().st_size > 10_000


def test_one_example_builds_a_model_that_has_no_input_yet():
    model = gn.Sequential([gn.Dense(1)])
    model.compile(loss="mse")
    assert gn.trace(model, 2, 1).loss == pytest.approx(model.evaluate([2], [1]))


def test_a_wide_network_is_cut_short_and_a_convolution_is_refused():
    model = gn.Sequential([gn.Input((4, 4)), gn.Flatten(), gn.Dense(30), gn.Dense(1)])
    model.compile(loss="mse")
    step = gn.trace(model, np.ones((4, 4)), 1)
    assert "and 486 more" in str(step) and "bias -> dense[29]" in step.table(lines=None)
    model = gn.Sequential([gn.Input((4, 4, 1)), gn.Conv2D(1, 3), gn.Flatten(), gn.Dense(1)])
    model.compile(loss="mse")
    with pytest.raises(gn.InputError, match="Conv2D 'conv2d'"):
        gn.trace(model, np.ones((4, 4, 1)), 1)
