import numpy as np
import pytest

import glassnet as gn

DRAWS = np.random.default_rng(0)
TOKENS = [DRAWS.integers(1, 6, size=length).tolist() for length in (3, 1, 6, 4, 2, 5, 3, 6)]
SERIES = [DRAWS.normal(size=(len(row), 2)) for row in TOKENS]
LABELS = np.array([row[0] % 2 for row in TOKENS])
READERS = {
    "simple": lambda: [gn.SimpleRNN(3)],
    "gru": lambda: [gn.GRU(3, dropout=0.2, recurrent_dropout=0.2)],
    "stacked": lambda: [gn.LSTM(3, return_sequences=True), gn.BatchNormalization(), gn.Bidirectional(gn.LSTM(2))],
    "mean": lambda: [gn.Dropout(0.3), gn.Bidirectional(gn.GRU(2, return_sequences=True)), gn.GlobalAveragePooling1D()],
}


def trained(layers, x, y):
    model = gn.Sequential([*layers, gn.Dense(1, "sigmoid")], seed=0)
    model.compile(gn.SGD(0.5), "binary_crossentropy", metrics=["accuracy"])
    return model, model.fit(x, y, epochs=2, batch_size=4, verbose=0).history


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("rows", [TOKENS, SERIES], ids=["tokens", "series"])
def test_padding_changes_neither_training_nor_predictions(reader, rows):
    def layers():
        return [gn.Embedding(6, 3, mask_zero=None) if rows is TOKENS else gn.Masking(), *READERS[reader]()]

    model, history = trained(layers(), rows, LABELS)
    alone = np.concatenate([model.predict([row]) for row in rows])
    for side, length in (("pre", 9), ("post", 7)):
        padded = gn.pad_sequences(rows, length, "float32", side)
        twin, twin_history = trained(layers(), padded, LABELS)
        assert twin_history["loss"] == pytest.approx(history["loss"], abs=1e-5)
        np.testing.assert_allclose(twin.predict(padded), alone, atol=1e-5)


def test_lists_of_unequal_length_need_no_masking_layer():
    model, _ = trained([gn.Bidirectional(gn.SimpleRNN(3))], SERIES, LABELS)
    np.testing.assert_allclose(model.predict(SERIES), [model.predict([row])[0] for row in SERIES], atol=1e-6)


def test_an_answer_at_every_step_is_scored_on_real_steps_alone():
    answers = [[token % 2 for token in row] for row in TOKENS]
    model, _ = trained([gn.Embedding(6, 3, mask_zero=None), gn.GRU(3, return_sequences=True)], TOKENS, answers)
    each = [model.evaluate([row], [answer]) for row, answer in zip(TOKENS, answers, strict=True)]
    expected = np.average(each, axis=0, weights=list(map(len, TOKENS)))
    assert model.evaluate(TOKENS, answers) == pytest.approx(expected)
    padded = gn.pad_sequences([*TOKENS, []], 9), gn.pad_sequences([*answers, []], 9, value=-1)
    assert model.evaluate(*padded) == pytest.approx(expected)
    with pytest.raises(gn.InputError, match="return_sequences"):
        model.fit(TOKENS, LABELS)


@pytest.mark.parametrize(
    ("mask_zero", "inside", "outside"), [(None, True, False), (True, False, False), (False, True, True)]
)
def test_which_zeros_are_tokens(mask_zero, inside, outside):
    model = gn.Sequential([gn.Embedding(3, 4, mask_zero=mask_zero), gn.SimpleRNN(4)])
    plain, *others = model.predict([[1, 2], [1, 0, 2], [0, 1, 2, 0]])
    assert [not np.allclose(plain, other) for other in others] == [inside, outside]


def test_bad_tokens_and_lost_fractions_are_refused():
    with pytest.raises(gn.InputError, match="0 to 2, but 3 came"):
        gn.Sequential([gn.Embedding(3, 2), gn.LSTM(2)]).predict([[1, 3]])
    with pytest.raises(gn.InputError, match=r"pass \[x\]"):
        gn.Sequential([gn.Embedding(3, 2), gn.LSTM(2)]).predict([1, 2])
    with pytest.raises(gn.InputError, match="float32"):
        gn.pad_sequences([[0.5]])
