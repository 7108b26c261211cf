import numpy as np
import pandas as pd
import pytest
import torch

import glassnet as gn
from glassnet.keras.sequential.rows import Rows

DRAWS = np.random.default_rng(0)
X = DRAWS.normal(size=(200, 4))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)


def network(
    units=1, activation="sigmoid", loss="binary_crossentropy", *, middle=(), optimizer="adam", metrics="accuracy"
):
    model = gn.Sequential([gn.Dense(8, "tanh", input_shape=(4,)), *middle, gn.Dense(units, activation)], seed=0)
    model.compile(optimizer, loss, metrics=metrics)
    return model


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_the_usual_first_program_learns():
    model = gn.Sequential(
        [gn.Dense(64, activation="relu", input_shape=(4,)), gn.Dropout(0.5), gn.Dense(1, activation="sigmoid")]
    )
    model.compile(optimizer="adam", loss="binary_crossentropy", metrics=["accuracy"])
    accuracy = model.fit(X, Y, epochs=30).history["accuracy"]
    assert len(accuracy) == 30 and accuracy[-1] > 0.85
    assert isinstance(model, torch.nn.Module) and not model.training
    np.testing.assert_allclose(model.predict(X), model(torch.tensor(X)).detach(), atol=1e-6)


def test_it_trains_inside_inference_mode():
    with torch.inference_mode():
        inside = network().fit(X, Y).history
    assert inside == network().fit(X, Y).history


def test_summary_counts_weights_and_biases_apart(capsys):
    gn.Sequential([gn.Input((100,)), gn.layers.Dense(50), gn.layers.Dense(10)]).summary()
    assert "5,560 parameters: 5,500 weights and 60 biases." in capsys.readouterr().out


def test_a_seed_fixes_everything_and_a_second_fit_goes_on():
    first, second = (network(middle=[gn.Dropout(0.3)]) for _ in range(2))
    state = torch.get_rng_state()
    for model, x in ((first, X), (second, pd.DataFrame(X))):
        model.fit(x, Y.tolist(), epochs=2)
    assert same(first.get_weights(), second.get_weights()) and torch.equal(state, torch.get_rng_state())
    whole, halves = network(), network()
    for model, epochs in ((whole, 4), (halves, 2), (halves, 2)):
        model.fit(X, Y, epochs=epochs, shuffle=False)
    assert same(whole.get_weights(), halves.get_weights())
    assert not same(*(gn.Sequential([gn.Dense(2, input_dim=2)]).get_weights() for _ in range(2)))


def test_a_validation_split_of_sorted_rows_is_stratified():
    model, labels = network(3, "softmax", "categorical_crossentropy"), np.repeat([0, 1, 2], [150, 40, 10])
    kept, held = model.compiled.rows(model, X, labels).hold_out(model.compiled.loss, 0.2)
    assert held.truths.bincount().tolist() == [30, 8, 2]
    assert sorted(torch.cat([kept.inputs, held.inputs])[:, 0]) == sorted(Rows.of(model, X).inputs[:, 0])
    history = model.fit(X, labels, validation_split=0.2).history
    assert history["val_loss"] == pytest.approx([model.evaluate(held.inputs, held.truths)[0]])


@pytest.mark.parametrize(
    ("head", "forms"),
    [
        ((1, None, "mse"), (Y, Y[:, None])),
        ((1, "sigmoid", "binary_crossentropy"), (Y, Y[:, None], Y == 1)),
        ((2, "softmax", "categorical_crossentropy"), (Y, Y[:, None], np.eye(2)[Y])),
        ((2, "softmax", "sparse_categorical_crossentropy"), (Y, np.eye(2)[Y])),
    ],
)
def test_labels_in_any_clear_form_give_the_same_loss(head, forms):
    losses = [network(*head).fit(X, y).history["loss"][0] for y in forms]
    assert losses == pytest.approx([losses[0]] * len(forms))


@pytest.mark.parametrize(
    ("head", "y", "message"),
    [
        ((1, "softmax", "categorical_crossentropy"), Y, "always 1"),
        ((26, "softmax", "sparse_categorical_crossentropy"), Y * 25 + 97, "from 97 to 122"),
        ((3, "softmax", "categorical_crossentropy"), np.eye(2)[Y], "3 units, but y has 2 columns"),
        ((2, None, "sparse_categorical_crossentropy"), Y, "from_logits"),
        ((2, "softmax", "categorical_crossentropy"), np.ones((200, 2)), "add up to 1"),
        ((2, "sigmoid", "binary_crossentropy"), Y, "2 units, but y has 1 column"),
        ((1, "sigmoid", "binary_crossentropy"), Y + 1, "takes 0 and 1"),
        ((1, "sigmoid", "mse"), X[:, 0], "ends in a sigmoid"),
        ((1, None, "mse"), X[:, 0], "Accuracy needs classes"),
        ((1, "sigmoid", "binary_crossentropy"), Y[:-1], "200 rows, but y has 199"),
        ((1, "sigmoid", "binary_crossentropy"), ["spam"] * 200, "not an array of numbers"),
        ((1, "sigmoid", "binary_crossentropy"), np.where(np.arange(200) == 7, np.nan, Y), "row 7"),
    ],
)
def test_a_disagreement_is_refused_before_the_first_step(head, y, message):
    model = network(*head)
    before = model.get_weights()
    with pytest.raises(gn.InputError, match=message):
        model.fit(X, y)
    assert same(before, model.get_weights())


def test_logits_give_the_same_loss_as_probabilities():
    loss = gn.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    assert network(2, None, loss).evaluate(X, Y) == network(2, "softmax", "categorical_crossentropy").evaluate(X, Y)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gn.Sequential([gn.Input((28, 28)), gn.Conv2D(4, 3)]), r"Conv2D 'conv2d'.*\(28, 28, 1\)"),
        (lambda: gn.Sequential([gn.Input((3, 28, 28)), gn.Conv2D(4, 5)]), "channels last"),
        (lambda: gn.Sequential([gn.Input((3, 3, 1)), gn.Conv2D(4, 3), gn.MaxPooling2D()]), "'max_pooling2d'.*2×2"),
        (lambda: gn.Sequential([gn.Input((5, 2)), gn.LSTM(3), gn.GRU(2)]), "GRU 'gru'.*return_sequences=True"),
        (lambda: network().predict(X[:, :3]), r"Dense 'dense'.*\(4,\).*\(200, 3\)"),
        (lambda: network().predict(X[0]), r"pass \[x\]"),
        (lambda: network().set_weights(network(2).get_weights()), "shapes"),
        (lambda: gn.Sequential([gn.Flatten]), "The class Flatten"),
        (lambda: gn.Sequential([gn.Dense(1, name="fit")]), "is taken"),
        (lambda: gn.Sequential([gn.Dense(1)]).fit(X, Y), "compile"),
        (lambda: gn.Dense(4, "rely"), "relu"),
        (lambda: gn.Dense(0), "units is 0"),
        (lambda: gn.Dropout(50), "share"),
        (lambda: gn.Adam(-1), "learning_rate"),
        (lambda: network().fit(X, Y, callbacks=[gn.EarlyStopping()]), "validation_split"),
        (lambda: network().fit(X, Y, class_weight={2: 5}), "classes 0 to 1"),
        (lambda: network(middle=[gn.BatchNormalization()]).fit(X, Y, batch_size=1), "batch of one"),
    ],
)
def test_a_mistake_names_its_place_and_the_fix(attempt, message):
    with pytest.raises(gn.InputError, match=message):
        attempt()


def test_a_model_without_an_input_takes_the_shape_of_the_first_data_that_fits():
    model = gn.Sequential([gn.Rescaling(2), gn.Conv2D(2, 3), gn.Flatten(), gn.Dense(1)])
    with pytest.raises(gn.InputError, match="grey"):
        model.predict(np.zeros((2, 5, 5)))
    assert model.predict(np.zeros((2, 5, 5, 1))).shape == (2, 1)
    assert model.predict([np.zeros((3, 5, 5, 1))]).shape == model.predict(np.zeros((3, 5, 5))).shape == (3, 1)


def test_batch_norm_never_meets_a_batch_of_one():
    model, sizes = network(middle=[gn.BatchNormalization()]), []
    model.layers[1].register_forward_hook(lambda _layer, _inputs, output: sizes.append(len(output)))
    assert np.isfinite(model.fit(X[:65], Y[:65], batch_size=64).history["loss"]).all()
    assert sizes == [65]


@pytest.mark.parametrize(
    ("rate", "scale", "cause"), [(1e3, 1, "lower learning rate than 1000"), (0.01, 1e6, "x holds")]
)
def test_divergence_stops_names_the_cause_and_leaves_usable_weights(rate, scale, cause):
    model = gn.Sequential([gn.Dense(4), gn.Dense(1)])
    model.compile(gn.SGD(rate, momentum=0.5), "mse")
    with pytest.raises(gn.InputError, match=cause):
        model.fit(X * scale, X[:, 0], epochs=50)
    model.optimizer.learning_rate = 0.05
    assert model.fit(X, X[:, 0], epochs=10).history["loss"][-1] < 1e-3


def test_a_rare_class_is_shown_beside_accuracy_and_can_be_weighted(capsys):
    rare, scores = (X[:, 0] > np.quantile(X[:, 0], 0.95)).astype(int), {}
    for weights in (None, "balanced"):
        model = network(optimizer=gn.SGD(0.1))
        model.fit(X, rare, epochs=5, class_weight=weights)
        scores[weights] = model.evaluate(X, rare, return_dict=True)
    assert scores[None]["majority_baseline"] == pytest.approx(0.95) and scores[None]["balanced_accuracy"] < 0.6
    assert scores["balanced"]["balanced_accuracy"] > 0.8
    assert "majority_baseline 0.9500" in capsys.readouterr().out


@pytest.mark.parametrize("restore", [False, True])
def test_early_stopping_keeps_the_last_weights_unless_asked_for_the_best(restore):
    model, stop = network(optimizer=gn.Adam(0.01)), gn.EarlyStopping(patience=2, restore_best_weights=restore)
    result = model.fit(X, Y, epochs=50, validation_data=(X, 1 - Y), callbacks=[stop])
    losses = result.history["val_loss"]
    assert len(losses) == 3 and result.best_epoch == (1 if restore else 3)
    assert model.evaluate(X, 1 - Y)[0] == pytest.approx(losses[result.best_epoch - 1])


def test_a_frozen_layer_stays_and_a_shared_layer_keeps_its_weights():
    first = network().layers[0]
    before, first.trainable = first.get_weights(), False
    model = gn.Sequential([first, gn.Dense(1)])
    model.compile(loss="mse")
    losses = model.fit(X, Y, epochs=2).history["loss"]
    assert same(before, first.get_weights()) and losses[1] < losses[0]


def test_a_callback_of_ones_own_can_stop_training():
    class Third(gn.keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            self.model.stop_training = epoch == 2 and "loss" in logs

    assert len(network().fit(X, Y, epochs=9, callbacks=[Third()]).history["loss"]) == 3
    Third.on_batch_end = print
    with pytest.raises(gn.InputError, match="never be called"):
        network().fit(X, Y, callbacks=[Third()])
