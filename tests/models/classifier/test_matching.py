from dataclasses import replace

import numpy as np
import pytest
from timm.data import ImageNetInfo

import glassnet as gn
from glassnet.data.labels import ClassIndex, made_unique


def shades(names, each=10):
    """Images whose grey level is their class's place in `names`, and a model that reads it."""
    labels = np.repeat(np.arange(len(names)), each)
    images = np.broadcast_to((labels * 10).astype(np.uint8)[:, None, None], (len(labels), 5, 5))

    def model(x):
        return -((x.mean((1, 2, 3))[:, None] * 25.5 - x.new_tensor(range(len(names)))) ** 2)

    return model, gn.read_data((images, np.array(names)[labels]))


def load(model, classes=None):
    return gn.load(model, size=5, mean=0, std=1, classes=classes)


def test_classes_match_by_name_even_if_some_are_absent():
    model, data = shades(["Wolf", "grey_fox", "Husky"])
    assert gn.evaluate(load(model, ["wolf", "grey fox", "husky"]), data[data.labels != 0]).accuracy == 1


def test_a_class_that_matches_none_is_an_error():
    model, data = shades(["huskie", "wolf"])
    with pytest.raises(gn.InputError, match=r"'huskie'.*closest is 'husky'"):
        gn.evaluate(load(model, ["husky", "wolf"]), data)


def test_numbers_are_indices_only_if_the_model_bears_it_out():
    model, data = shades(["0", "1", "2"])
    assert gn.evaluate(load(model, ["a", "b", "c"]), data).accuracy == 1
    with pytest.raises(gn.InputError, match="--classes"):
        gn.evaluate(load(model, ["a", "b", "c"]), replace(data, labels=(data.labels + 1) % 3))


def test_another_usual_order_that_fits_better_stops_the_run():
    model, data = shades(sorted(map(str, range(12))))
    with pytest.raises(gn.InputError, match="--classes '0,1,10,11,2,"):
        gn.evaluate(load(model), data)


def test_imagenet_names():
    index = ClassIndex(made_unique(ImageNetInfo().label_descriptions()))
    assert [index.resolve(name) for name in ("n02110185", "Siberian_husky", "Tinca tinca", "7")] == [250, 250, 0, 7]
    with pytest.raises(gn.InputError, match="134, 517"):
        index.resolve("crane")
