"""`keras.datasets.mnist`: handwritten digits (LeCun, Cortes and Burges)."""

import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from torch.hub import download_url_to_file

from glassnet.core.errors import InputError, as_input_error
from glassnet.core.files import PathLike, cache_folder, replacing
from glassnet.core.progress import note
from glassnet.data import read_data
from glassnet.models.loading.loaded_model import downloading

URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"

Split = tuple[np.ndarray, np.ndarray]


def load_data(path: PathLike = "mnist.npz") -> tuple[Split, Split]:
    """`(x_train, y_train), (x_test, y_test)`, as uint8.

    `path` is a folder of IDX files or Keras's .npz file. A bare name that is not in the working folder is
    looked for in the cache, and downloaded into it once.
    """
    path = Path(path)
    if not path.exists():
        if path.suffix != ".npz" or path.parent != Path():
            raise InputError(f"No such file or folder: '{path}'. Check the path, or leave it out to download MNIST.")
        path = cache_folder() / "datasets" / path
    if not path.exists():
        note(f"Downloading MNIST to {path}")
        instead = f"put mnist.npz at '{path}', or pass load_data a folder of IDX files"
        with replacing(path) as temporary, downloading("MNIST", instead):
            download_url_to_file(URL, str(temporary), hash_prefix=SHA256, progress=False)
    return _read_folder(path) if path.is_dir() else _read_archive(path)


def _read_archive(path: Path) -> tuple[Split, Split]:
    with (
        as_input_error(
            f"Cannot read '{path}' as MNIST",
            "Get the file again.",
            OSError,
            ValueError,
            KeyError,
            EOFError,
            BadZipFile,
            zlib.error,
        ),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays,
    ):
        return (arrays["x_train"], arrays["y_train"]), (arrays["x_test"], arrays["y_test"])


def _read_folder(folder: Path) -> tuple[Split, Split]:
    data = read_data(folder)
    if not isinstance(data.sources, np.ndarray) or data.sources.ndim != 4 or set(data.splits) != {"train", "test"}:
        raise InputError(f"'{folder}' is not MNIST. It needs the four IDX files, named train-* and t10k-*.")
    images, labels = data.sources[..., 0], np.array(data.classes).astype(np.uint8)[data.labels]
    train, test = ((images[data.splits == name], labels[data.splits == name]) for name in ("train", "test"))
    return train, test
