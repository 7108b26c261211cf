import errno
import json
import os

import numpy as np
import pytest
import safetensors.torch
import torch

import glassnet as gn
from glassnet.models.training import checkpoint, loop

DIGITS = gn.read_data("digits")[np.arange(150)]


@pytest.fixture
def stopping(monkeypatch):
    """Raises once, in the middle of the nth epoch that the loop starts from now."""

    def arm(epochs, error):
        real, seen = loop.track, []

        def track(items, *arguments, **options):
            seen.append(1)
            for turn, item in enumerate(real(items, *arguments, **options)):
                if (len(seen), turn) == (epochs, 1):
                    raise error
                yield item

        monkeypatch.setattr(loop, "track", track)

    return arm


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (MemoryError, 3)])
def test_a_resumed_run_ends_as_an_unbroken_one(run, tmp_path, stopping, monkeypatch, error, status):
    monkeypatch.setattr(checkpoint, "SECONDS", 0 if status == 3 else 1e12)
    np.savez(tmp_path / "d.npz", images=DIGITS.sources, labels=DIGITS.labels)
    command = ("train", "d.npz", "--epochs", 4, "--augment", "--json", "--out")
    whole = json.loads(run(*command, "whole.safetensors")[1])
    stopping(3, error)
    assert run(*command, "m.safetensors")[0] == status
    assert "other options" in run(*command, "m.safetensors", "--resume", "--seed", 1)[2]
    _, out, notes = run(*command, "m.safetensors", "--resume")
    assert "after epoch 2" in notes and "Epoch 2/" not in notes and json.loads(out)["history"] == whole["history"]
    first, second = (safetensors.torch.load_file(tmp_path / name) for name in ("whole.safetensors", "m.safetensors"))
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert not [*tmp_path.glob("*.checkpoint"), *tmp_path.glob("*partial*")]


def test_a_table_resumes_in_its_second_training_but_not_with_other_data_or_a_damaged_file(tmp_path, stopping):
    x = np.random.default_rng(0).normal(size=50).round(3)
    table, options = {"x": x, "y": 2 * x}, {"target": "y", "net": "4", "checkpoint": tmp_path / "c"}
    whole = gn.train(table, target="y", net="4").model.predict(table).values
    stopping(150 + 2, KeyboardInterrupt)
    assert gn.train(table, **options).history.interrupted
    saved = (tmp_path / "c").read_bytes()
    with pytest.raises(gn.InputError, match="other data"):
        gn.train({"x": x, "y": 2 * x + (np.arange(50) == 7) * 0.01}, resume=True, **options)
    assert gn.train(table, resume=True, **options).model.predict(table).values == whole
    (tmp_path / "c").write_bytes(saved[:200] + bytes([saved[200] ^ 1]) + saved[201:])
    with pytest.raises(gn.InputError, match="damaged"):
        gn.train(table, resume=True, **options)
    torch.save({"weight": torch.ones(1)}, tmp_path / "c")
    with pytest.raises(gn.InputError, match="not a checkpoint"):
        gn.train(table, resume=True, **options)


@pytest.mark.parametrize(
    "command", [("train", "digits", "--net", 4, "--epochs", 1), ("audit", "MODEL", "digits", "--only", "accuracy")]
)
def test_a_full_disk_leaves_earlier_files_whole(run, tmp_path, model_file, monkeypatch, command):
    earlier = {name: name.encode() for name in ("model.safetensors", "model.curves.png", "report.html", "report.json")}
    for name, content in earlier.items():
        (tmp_path / name).write_bytes(content)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    status, _, error = run(*(model_file if word == "MODEL" else word for word in command))
    assert status == 2 and "No space left" in error
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == earlier
