"""A Sequential in its file, in the other tools and on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
from PIL import Image
from safetensors import safe_open
from sklearn.datasets import load_digits

import glassnet as gn

IMAGES, LABELS = load_digits().images[:300, ..., None] / 16, load_digits().target[:300]
BYTES = np.rint(IMAGES * 255).astype(np.uint8)
FIXTURE = Path(__file__).parents[2] / "formats/1/sequential.safetensors"


def fitted(images, *first, epochs=1):
    """Eight filters on 8 x 8: the shape of a map cannot tell where its channels are."""
    layers = [*first, gn.Conv2D(8, 3, padding="same", activation="relu"), gn.Flatten(), gn.Dense(10, "softmax")]
    model = gn.Sequential(layers, seed=0)
    model.compile(gn.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images, LABELS, epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="module")
def model():
    return fitted(BYTES, gn.Rescaling(1 / 255), epochs=5)


def test_the_value_of_white_is_learned_or_asked_for(model):
    np.testing.assert_allclose(gn.load(model).predict(BYTES).probabilities, model.predict(BYTES), atol=1e-5)
    for images, told in ((IMAGES, {}), (IMAGES * 16, {"scale": 16}), (IMAGES * 2 - 1, {"mean": 0.5, "std": 0.5})):
        other = fitted(images)
        if told:
            with pytest.raises(gn.InputError, match="value of white"):
                gn.explain(other, IMAGES[0])
        found = gn.load(other, **told).predict(IMAGES).probabilities
        np.testing.assert_allclose(found, other.predict(images), atol=1e-5)


def test_a_model_that_learned_from_opencv_is_noticed():
    labels = np.arange(60) % 2
    photos = np.uint8(255 * np.eye(3)[2 * labels, None, None] * np.ones((4, 4, 1)))  # red or blue
    model = gn.Sequential([gn.GlobalAveragePooling2D(), gn.Dense(1, "sigmoid")])
    model.compile(gn.SGD(1), "binary_crossentropy")
    model.fit(photos[..., ::-1] / 255, labels, epochs=10)
    with pytest.raises(gn.InputError, match="--bgr"):
        gn.evaluate(gn.load(model), (photos, labels))
    assert gn.evaluate(gn.load(model, order="bgr"), (photos, labels)).accuracy == 1


def test_maps_keep_their_height_and_width_apart_from_their_channels(tmp_path):
    layers = [gn.Conv2D(8, 1, activation="relu"), gn.GlobalAveragePooling2D(), gn.Dense(2, "softmax")]
    model = gn.Sequential([gn.Input((8, 8, 3)), *layers])
    red = np.zeros((1, 1, 3, 8))
    red[0, 0, 0, 5] = 1
    model.set_weights([red, np.zeros(8), np.eye(8)[:, [0, 5]], np.zeros(2)])
    image = np.zeros((8, 8, 3), np.float32)
    image[1, 6, 0] = image[4, 2, 2] = 1
    clf = gn.load(model, scale=1)
    assert (clf.map_layer, clf.head) == ("conv2d", "dense.linear")
    assert np.argwhere(gn.explain(clf, image, method="grad-cam", target=1).maps[0] > 1e-6).tolist() == [[1, 6]]
    for each in (model, clf):
        maps = gn.feature_maps(each, image)
        assert list(maps.to_dict()["maps"]) == ["conv2d"] and np.argwhere(maps["conv2d"]).tolist() == [[5, 1, 6]]
    assert maps.save(tmp_path / "maps.png")[0].exists()
    with pytest.raises(gn.InputError, match="no height and width"):
        gn.feature_maps(model, image, layers="dense")


def test_it_goes_straight_into_the_other_tools_and_is_left_alone(model):
    before = model.get_weights()
    right = pytest.approx(model.evaluate(BYTES, LABELS)[1])
    assert gn.evaluate(model, (BYTES, LABELS)).accuracy == right
    assert gn.audit(model, (BYTES, LABELS), only="accuracy").findings[0].status == "ok"
    with pytest.raises(gn.InputError, match="at least 10 training images"):
        gn.repair(model, (BYTES[:50], LABELS[:50]))
    assert gn.explain(model, BYTES[:2]).maps.shape == (2, 8, 8)
    assert gn.attack(model, BYTES[:8], LABELS[:8], method="pgd", epsilon=0.3).fooled.sum() >= 6
    assert gn.visualize(model, target=3, steps=24).probabilities[0] > 0.9
    assert gn.dream(model, Image.fromarray(BYTES[0, ..., 0]).resize((20, 20)), steps=2).image.shape == (20, 20, 3)
    np.testing.assert_allclose(*(gn.feature_maps(model, x)["conv2d"] for x in (BYTES[0], 1.0 * BYTES[0])), atol=1e-5)
    assert all(np.array_equal(a, b) for a, b in zip(before, model.get_weights(), strict=True))


def test_a_saved_model_is_a_model_for_the_commands(model, run, tmp_path):
    assert model.save("digits.h5").name == "digits.h5.safetensors"
    Image.fromarray(BYTES[3, ..., 0]).save("three.png")
    (answer,) = json.loads(run("predict", "digits.h5", "three.png", "--json")[1])
    assert answer["probability"] == pytest.approx(model.predict(BYTES[3:4]).max(), abs=1e-4)
    assert json.loads(run("summary", "digits.h5.safetensors", "--json")[1])["weights"] == 8 * 9 + 512 * 10
    assert run("audit", "digits.h5", "digits", "--only", "accuracy")[0] == 0
    assert gn.load_model("digits.h5").evaluate(BYTES, LABELS) == model.evaluate(BYTES, LABELS)
    gn.save(gn.load(model, classes=list("abcdefghij")), "named.safetensors")
    assert gn.load("named.safetensors").predict(BYTES[3]).labels == ["d"]
    np.testing.assert_array_equal(gn.load_model("named.safetensors").predict(BYTES), model.predict(BYTES))


def test_a_model_of_anything_else_is_refused_by_name(run, tmp_path):
    assert json.loads(run("summary", FIXTURE, "--json")[1])["weights"] == 145
    status, _, error = run("explain", FIXTURE, "photo.png")
    assert status == 2 and "takes sequences" in error
    sizer = gn.Sequential([gn.Input((8, 8)), gn.Flatten(), gn.Dense(1)])
    sizer.compile(loss="mse")
    with pytest.raises(gn.InputError, match="not a score for each class"):
        gn.load(sizer, scale=1)
    (tmp_path / "theirs.h5").write_bytes(b"\x89HDF")
    for opener, advice in ((gn.load, "Cannot open"), (gn.load_model, "with gn.load")):
        with pytest.raises(gn.InputError, match=advice):
            opener("theirs.h5")


def test_a_file_of_format_1_gives_the_same_answers():
    model = gn.load_model(FIXTURE)
    np.testing.assert_allclose(model.predict([[1, 2, 3], [4]])[:, 0], [0.968783, 0.5818], atol=1e-5)
    assert model.optimizer == gn.SGD(0.05, momentum=0.9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"input_dim": 5', '"input_dim": 2000000000', "larger than its weights"),
        ('"type": "Dense"', '"type": "os.system"', "No layer named"),
        ('"rate": 0.1', '"unknown": 0.1', "damaged"),
    ],
)
def test_a_damaged_file_costs_no_memory_and_runs_nothing(tmp_path, old, new, message):
    with safe_open(FIXTURE, "pt") as file:
        header = file.metadata()["glassnet"]
    assert old in header
    path = tmp_path / "damaged.safetensors"
    safetensors.torch.save_file(safetensors.torch.load_file(FIXTURE), path, {"glassnet": header.replace(old, new)})
    with pytest.raises(gn.InputError, match=message):
        gn.load_model(path)
