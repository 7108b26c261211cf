import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import glassnet as gn
from glassnet.cli import main
from glassnet.lessons.textured_digits import textured_digits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SLOWEST = [
    "test_real_data.py",
    "test_commands.py",
    "test_cues.py",
    "test_repair.py",
    "test_audit.py",
    "test_rooms.py",
    "test_distributed.py",
    "test_foreign_models.py",
]


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that parallel workers finish together."""
    items.sort(key=lambda item: SLOWEST.index(item.path.name) if item.path.name in SLOWEST else len(SLOWEST))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLASSNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets. Tests that use it may also download pretrained models."""
    folder = os.environ.get("GLASSNET_TEST_DATA")
    if not folder:
        pytest.skip("set GLASSNET_TEST_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", {**os.environ, "KERAS_BACKEND": "torch"})
        os.environ["KERAS_HOME"] = str(tmp_path_factory.mktemp("keras"))
        import keras
    return keras


@pytest.fixture(scope="session")
def digits_model():
    return gn.train("digits", net="lee", size=12, epochs=6)


@pytest.fixture(scope="session")
def model_file(digits_model, tmp_path_factory):
    return digits_model.save(tmp_path_factory.mktemp("model") / "digits.safetensors")


@pytest.fixture(scope="session")
def planted():
    """Digits whose ground gives the class away, and a model that fell for it."""
    data = textured_digits(0)
    return gn.train(data, net="lee", epochs=3).classifier, data


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in an empty folder; returns its exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code or 0, *capsys.readouterr()

    return command
