"""Input past a limit is refused by what it says of itself, before it is built or unpacked."""

import gzip
import json
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import safetensors.torch
import torch
from openpyxl import Workbook

import glassnet as gn
from glassnet.data.tables.rows import read_splits


def refused(call, message):
    tracemalloc.start()
    try:
        with pytest.raises(gn.InputError, match=message):
            call()
        return tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def net(name, **options):
    return {"kind": "net", "name": name, "options": {"channels": 1, "size": [28, 28], "classes": 2, **options}}


@pytest.mark.parametrize(
    "header",
    [
        {"architecture": net("cnn", width=10**6)},
        {"architecture": net("lee", classes=10**12)},
        {"architecture": net("dense", hidden=[1] * 100_000)},
        {"architecture": {"kind": "torchvision", "name": "resnet18", "num_classes": 10**11}},
        {"architecture": {"kind": "hf", "config": json.dumps({"model_type": "vit", "num_hidden_layers": 900_000})}},
        {"architecture": {"kind": "hf", "config": json.dumps({"model_type": "vit", "num_labels": 10**9})}},
        {
            "task": "translate",
            "settings": {
                "source": [],
                "target": [],
                "characters": "",
                "longest": 1,
                "stretch": 1,
                "width": 10**6,
                "dropout": 0,
            },
        },
    ],
)
def test_sizes_in_a_model_files_metadata(tmp_path, header):
    from transformers import ViTForImageClassification  # noqa: F401 (its import is not what is measured)

    import glassnet.tasks.text.train_translation  # noqa: F401

    header = {"format": 1, "task": "image", "preprocess": {"size": 28}, "classes": None, **header}
    safetensors.torch.save_file({"w": torch.zeros(1)}, tmp_path / "m.safetensors", {"glassnet": json.dumps(header)})
    assert refused(lambda: gn.load(tmp_path / "m.safetensors"), "larger than|more layers|a size of|Cannot build")


def test_an_image_of_ten_gigapixels(digits_model, tmp_path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    size = struct.pack(">IIBBBBB", 100_000, 100_000, 8, 0, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT"))
    assert refused(lambda: digits_model.classifier.predict(tmp_path / "a.png"), "exceeds limit")


def test_archives_that_would_unpack_to_terabytes(tmp_path):
    for name in ("a.npz", "a.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("images.npy", b"")
            archive.filelist[0].file_size = 2**41
        assert refused(lambda name=name: gn.read_data(tmp_path / name), "2,048.0 GB once unpacked")
    (tmp_path / "idx").mkdir()
    for name in ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"):
        (tmp_path / "idx" / name).write_bytes(gzip.compress(b"\0\0\x08\x03" + struct.pack(">III", 2**31, 32, 32)))
    assert refused(lambda: gn.read_data(tmp_path / "idx"), "2,048.0 GB once unpacked")


def test_labels_that_are_all_different():
    assert refused(
        lambda: gn.read_data((np.zeros((100_001, 2, 2), np.uint8), np.arange(100_001))), "100,000 is the most"
    )


def test_a_workbook_that_misstates_its_size_is_read_whole(tmp_path):
    book = Workbook()
    for row in [["a", "b"], [1, 2], [3, 4]]:
        book.active.append(row)
    book.active.calculate_dimension = lambda: "A1:A1"
    book.save(tmp_path / "a.xlsx")
    assert read_splits(tmp_path / "a.xlsx", ["a"])["all"].columns == {"a": ["1", "3"], "b": ["2", "4"]}
