"""The same program, run with Keras and with glassnet from the same weights."""

import numpy as np
import pytest

from glassnet import keras as ours

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Layer .(for|back)ward_")
DRAWS = np.random.default_rng(0)
ROWS, IMAGES = DRAWS.normal(size=(6, 5)).astype("f"), DRAWS.normal(size=(6, 9, 8, 3)).astype("f")
TOKENS = np.array(
    [[0, 0, 3, 1, 2], [4, 2, 0, 0, 0], [1, 0, 2, 3, 4], [0, 3, 0, 0, 0], [2, 2, 2, 2, 1], [0, 1, 4, 2, 0]]
)
SERIES = DRAWS.normal(size=(6, 5, 2)).astype("f") * (TOKENS > 0)[..., None]
LABELS = np.array([0, 1, 2, 2, 1, 0])
ACTIVATIONS = ("relu", "sigmoid", "tanh", "softmax", "leaky_relu", "elu", "softplus", "silu", "gelu")

BODIES = {
    "dense": (ROWS, lambda L: [L.Rescaling(0.5, 0.1), L.Dense(7), L.BatchNormalization(), L.Dense(4, use_bias=False)]),
    "activations": (ROWS, lambda L: [part for name in ACTIVATIONS for part in (L.Dense(4), L.Activation(name))]),
    "valid": (IMAGES, lambda L: [L.Conv2D(4, (3, 2), activation="relu"), L.MaxPooling2D(), L.Flatten()]),
    "same": (
        IMAGES,
        lambda L: [
            L.Conv2D(4, 3, strides=2, padding="same"),
            L.BatchNormalization(),
            L.Conv2D(5, 2, padding="same"),
            L.MaxPooling2D(2, padding="same"),
            L.GlobalAveragePooling2D(),
        ],
    ),
    "average": (IMAGES, lambda L: [L.AveragePooling2D(2, padding="same"), L.AveragePooling2D(3, 1), L.Flatten()]),
    "recurrent": (
        TOKENS,
        lambda L: [
            L.Embedding(5, 3, mask_zero=True),
            L.SimpleRNN(4, return_sequences=True),
            L.GRU(3, return_sequences=True),
            L.LSTM(4),
        ],
    ),
    "unmasked": (TOKENS, lambda L: [L.Embedding(5, 3, mask_zero=False), L.Bidirectional(L.GRU(3), merge_mode="sum")]),
    "both ways": (
        SERIES,
        lambda L: [L.Masking(), L.Bidirectional(L.LSTM(3, return_sequences=True)), L.GlobalAveragePooling1D()],
    ),
}


def twins(keras, x, layers):
    """With random weights throughout, so that no zero bias or unit variance hides a fault."""
    stacks = [layers(keras.layers), layers(ours.layers)]
    for layer in stacks[0]:
        # Keras 3.16 drops the mask after a recurrent layer, with a warning, and the next one then reads the padding.
        layer.supports_masking |= isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
    models = [side.Sequential([side.Input(x.shape[1:]), *stacks.pop(0)]) for side in (keras, ours)]
    draws = np.random.default_rng(1)
    weights = [draws.uniform(0.1 if w.ndim == 1 else -0.7, 0.7, w.shape) for w in models[0].get_weights()]
    for model in models:
        model.set_weights(weights)
    return models


def assert_same_weights(theirs, model):
    for expected, found in zip(theirs.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", BODIES)
def test_every_layer_and_one_step_match(keras, name):
    x, body = BODIES[name]
    theirs, model = twins(keras, x, lambda L: [*body(L), L.Dense(3, activation="softmax")])
    expected = keras.ops.convert_to_tensor(x)
    for layer, found in zip(theirs.layers, model.outputs(x), strict=True):
        expected = layer(expected)
        np.testing.assert_allclose(found.detach(), expected.detach().cpu(), rtol=0, atol=1e-5)
    assert model.count_params() == theirs.count_params()
    for side, each in ((keras, theirs), (ours, model)):
        each.compile(side.optimizers.SGD(0.5), "sparse_categorical_crossentropy")
        each.fit(x, LABELS, verbose=0)
    assert_same_weights(theirs, model)


@pytest.mark.parametrize(
    ("optimizer", "loss", "activation", "y"),
    [
        (lambda rules: "rmsprop", "categorical_crossentropy", "softmax", np.eye(3)[LABELS]),
        (lambda rules: "adam", "binary_crossentropy", "sigmoid", LABELS[:, None] % 2),
        (lambda rules: rules.SGD(0.1, momentum=0.9), "mse", None, ROWS[:, :2]),
        (lambda rules: rules.SGD(0.1, 0.8, nesterov=True), "mae", "tanh", np.tanh(ROWS[:, :1])),
        (lambda rules: rules.RMSprop(0.01, momentum=0.5), "mse", "sigmoid", np.eye(3)[LABELS]),
    ],
)  # fmt: skip
def test_optimisers_losses_and_scores_match_over_several_batches(keras, optimizer, loss, activation, y):
    models = twins(keras, ROWS, lambda L: [L.Dense(4, "tanh"), L.Dense(y.shape[1], activation)])
    classes = {"class_weight": {0: 1.0, 1: 3.0}} if "crossentropy" in loss else {}
    histories = []
    for side, model in zip((keras, ours), models, strict=True):
        model.compile(optimizer(side.optimizers), loss, metrics=["accuracy" if classes else "mae"])
        histories.append(model.fit(ROWS, y, 4, 3, verbose=0, shuffle=False, validation_data=(ROWS, y), **classes))
    assert_same_weights(*models)
    assert histories[1].history == {k: pytest.approx(v, abs=1e-5) for k, v in histories[0].history.items()}
    assert models[1].evaluate(ROWS, y, verbose=0) == pytest.approx(models[0].evaluate(ROWS, y, verbose=0), abs=1e-5)


def test_starting_weights_have_the_same_spread(keras):
    def start(side):
        L = side.layers
        sequence = [side.Input((3,)), L.Embedding(200, 40), L.LSTM(40), L.Dense(90, kernel_initializer="he_normal")]
        return [
            *side.Sequential([*sequence, L.Dense(60)]).get_weights(),
            *side.Sequential([side.Input((5, 5, 20)), L.Conv2D(30, 3)]).get_weights(),
        ]

    keras.utils.set_random_seed(0)
    for expected, found in zip(start(keras), start(ours), strict=True):
        assert found.std() == pytest.approx(expected.std(), rel=0.06)
        assert found.mean() == pytest.approx(expected.mean(), abs=0.02)


def test_the_helpers_match(keras):
    rows = [[1, 2, 3, 4], [5], []]
    for options in ({}, {"maxlen": 3}, {"maxlen": 2, "padding": "post", "truncating": "post", "value": 9}):
        assert (ours.utils.pad_sequences(rows, **options) == keras.utils.pad_sequences(rows, **options)).all()
    for labels in (LABELS, LABELS[:, None], TOKENS, ["2", "0"]):
        np.testing.assert_array_equal(ours.utils.to_categorical(labels), keras.utils.to_categorical(labels))
