import json
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import glassnet as gn

PAIRS = list(product((0, 1), repeat=2))


def test_gates():
    assert gn.Neuron([1, 1], -1)(PAIRS).tolist() == gn.McCullochPitts(2, 1)(PAIRS).tolist() == [0, 1, 1, 1]
    assert gn.Neuron([1, 1], -2)(PAIRS).tolist() == gn.McCullochPitts(2, 2)(PAIRS).tolist() == [0, 0, 0, 1]
    assert gn.Neuron([-1], 0)([0, 1]).tolist() == gn.McCullochPitts(1, 0, inhibitory=[0])([0, 1]).tolist() == [1, 0]


def test_one_inhibitory_input_is_a_veto():
    unit = gn.McCullochPitts(5, threshold=1, inhibitory=[0, 4])
    for row in product((0, 1), repeat=5):
        assert unit(row) == (any(row[1:4]) and not row[0] and not row[4])
    with pytest.raises(gn.InputError, match="0 or 1"):
        unit([0, 0.5, 1, 1, 0])


def test_a_sum_that_is_zero_on_paper_fires():
    for a, b in product(range(1, 10), repeat=2):
        assert gn.Neuron([a / 10, b / 10], -(a + b) / 10)([1, 1]) == 1
        assert gn.Neuron([a / 10, b / 10], -(a + b + 1e-4) / 10)([1, 1]) == 0


def test_a_picture_is_read_three_ways(tmp_path):
    neuron, picture = gn.Neuron([[1, -1], [2, 0]], -1, "relu"), np.array([[1, 1], [1, 5]])
    reading = neuron.read(picture)
    assert (reading.fires, reading.score, reading.probability) == (True, 1, pytest.approx(1 / (1 + np.exp(-1))))
    assert json.loads(json.dumps(reading.to_dict()))["products"] == [[1, -1], [2, 0]]
    assert reading.save(tmp_path / "neuron.png")[0].exists()
    assert neuron([picture, -picture]).tolist() == [1, 0]
    clf = gn.load(gn.Neuron([[1, -1], [2, 0]], -1, "logistic"), size=2, mean=0, std=1)
    assert clf.predict(picture.clip(max=1.0)).probabilities[0, 1] == pytest.approx(reading.probability)
    neuron(torch.tensor(picture)).backward()
    assert neuron.weights.grad.tolist() == picture.tolist()
    with pytest.raises(gn.InputError, match="one input for each weight"):
        neuron([1, 1])


@given(seed=st.integers(0, 10**6), features=st.integers(1, 6), gap=st.floats(0.03, 0.5), shuffle=st.booleans())
def test_separable_data_is_learned_within_novikoffs_bound(seed, features, gap, shuffle):
    draws = np.random.default_rng(seed)
    line = np.append(draws.normal(size=features), 0)
    line[-1] = draws.uniform(-0.5, 0.5) * np.linalg.norm(line)
    rows = np.column_stack([draws.normal(size=(200, features)), np.ones(200)])
    margins = rows @ line / np.linalg.norm(line)
    rows, margins = rows[np.abs(margins) > gap], margins[np.abs(margins) > gap]
    bound = (np.linalg.norm(rows, axis=1).max() / np.abs(margins).min()) ** 2
    model = gn.Perceptron(max_iter=int(bound) + 1, shuffle=shuffle).fit(rows[:, :-1], margins > 0)
    assert model.converged_ and model.score(rows[:, :-1], margins > 0) == 1
    assert 0 < len(model.updates_[0]) <= bound


def test_each_update_is_kept():
    model = gn.Perceptron(eta0=0.5).fit(PAIRS, ["no", "no", "no", "yes"])
    (updates,), line = model.updates_, np.zeros(3)
    for row, weights, bias in zip(updates.rows, updates.weights, updates.biases, strict=True):
        signed = np.array([*PAIRS[row], 1]) * (1 if row == 3 else -1)
        assert signed @ line <= 0
        line += 0.5 * signed
        assert line.tolist() == [*weights, bias]
    assert line.tolist() == [*model.coef_[0], *model.intercept_]
    assert model.neurons_[0](PAIRS).tolist() == [0, 0, 0, 1]
    assert json.loads(json.dumps(model.to_dict()))["updates"][0]["mistakes"][-1] == 0


def test_xor_stops_at_a_cycle():
    with pytest.warns(ConvergenceWarning, match="found no separating line.*there is none"):
        model = gn.Perceptron().fit(PAIRS, [0, 1, 1, 0])
    assert not model.converged_ and model.n_iter_ < 5


def test_one_against_the_rest_agrees_with_scikit_learn():
    draws = np.random.default_rng(0)
    x, y = draws.normal(size=(150, 4)), draws.integers(3, size=150)
    with pytest.warns(ConvergenceWarning, match="no separating line.*in 7 passes"):
        model = gn.Perceptron(max_iter=7).fit(x, y)
    theirs = linear_model.Perceptron(max_iter=7, tol=None, shuffle=False).fit(x, y)
    np.testing.assert_allclose(model.decision_function(x), theirs.decision_function(x), atol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_conventions():
    results = check_estimator(gn.Perceptron(max_iter=10))
    assert sum(result["status"] == "passed" for result in results) > 40
