"""The Keras-shaped programs in examples/, and the data set that one of them loads."""

import hashlib
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import glassnet as tf
from glassnet.keras.datasets import mnist

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def program(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / f"{name}.py"))["accuracy"]

    return run


@pytest.fixture
def archive(tmp_path):
    """Small digits, laid out as Keras's mnist.npz."""
    digits = load_digits()
    images, labels = np.uint8(digits.images * 255 / 16), np.uint8(digits.target)
    path = tmp_path / "digits.npz"
    np.savez(path, x_train=images[300:], y_train=labels[300:], x_test=images[:300], y_test=labels[:300])
    return path


def test_banknotes(program):
    rows = np.random.default_rng(0).normal(0, 4, (1000, 4))
    np.savetxt("notes.csv", np.column_stack([rows, rows[:, 0] > rows[:, 1]]), delimiter=",", header="a,b,c,d,class")
    assert program("banknotes", "notes.csv") > 0.9


def test_banknotes_on_the_real_table(program, real_data):
    assert program("banknotes", real_data / "tables/banknotes.csv") > 0.98


def test_handwriting(program, archive):
    assert program("handwriting", "--data", archive) > 0.75


def test_traffic(program):
    draws = np.random.default_rng(0)
    for split, count in (("train", 20), ("test", 5)):
        for sign, colour in enumerate(np.eye(3)):
            (folder := Path("signs", split, str(sign))).mkdir(parents=True)
            for at in range(count):
                Image.fromarray(np.uint8(colour * 150 + draws.integers(100, size=(20, 24, 3)))).save(
                    folder / f"{at}.ppm"
                )
    accuracy = program("traffic", "signs", "--epochs", 5)
    assert accuracy > 0.9 and tf.evaluate(tf.load("traffic.h5"), "signs").accuracy == pytest.approx(accuracy)


def test_mnist_is_downloaded_once_and_only_if_it_is_whole(archive, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLASSNET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(mnist, "URL", archive.as_uri())
    with pytest.raises(tf.InputError, match=r"Cannot get MNIST.*folder of IDX files"):
        tf.keras.datasets.mnist.load_data()
    assert not list((tmp_path / "cache/datasets").iterdir())
    monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    mnist.load_data()
    shutil.move(archive, tmp_path / "gone")
    (x_train, _), (_, y_test) = mnist.load_data()
    assert x_train.shape == (1497, 8, 8) and y_test[:3].tolist() == [0, 1, 2]


def test_mnist_from_a_folder(tmp_path):
    images, labels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4), np.uint8([7, 3])
    for split in ("train", "t10k"):
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (tmp_path / f"{split}-{name}-ubyte").write_bytes(header + array.tobytes())
    for x, y in mnist.load_data(tmp_path):
        assert (x == images).all() and y.tolist() == [7, 3]
