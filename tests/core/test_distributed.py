"""Two processes on gloo, over loopback."""

import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

import glassnet as gn
from glassnet.lessons.textured_digits import textured_digits
from glassnet.models.classifier.outputs import Output

AUDIT = ["m.safetensors", "d.npz", "--only", "accuracy,shortcut.background,adversarial,corruption.fog,explanation.del"]
TRAIN = ["d.npz", "--net", "lee", "--epochs", "2", "--no-augment"]
# One launch for three commands, since starting torch takes longer than they do. In the last, one worker dies.
WORKER = f"""
import os
from contextlib import suppress
from glassnet.core import distributed
from glassnet.models.classifier import Classifier, outputs, runner
from glassnet.cli import main

seen, logits = [], outputs.Output.logits
outputs.Output.logits = lambda self, model, inputs, **k: seen.append(len(inputs)) or logits(self, model, inputs, **k)
with distributed.together() as team:
    runner.batch_size_for = lambda *_: 16 + 8 * team.rank  # as GPUs with more or less free memory would choose
    os.environ["WORLD_SIZE"] = "1"  # the commands find the team already formed
    for command in (["train", *{TRAIN}, "--out", "two.safetensors"], ["audit", *{AUDIT}, "--out", "two"]):
        seen.clear()
        with suppress(SystemExit):
            main(command)
    open(f"seen{{team.rank}}", "w").write(str(sum(seen)))
    Classifier.score = Classifier.score if team.leads else lambda *_: os._exit(9)
    main(["audit", *{AUDIT}, "--out", "never"])
"""


def test_two_processes_give_the_results_of_one_and_a_death_fails_the_job(planted, run, tmp_path, monkeypatch):
    data = textured_digits(0)[np.arange(67)]
    np.savez(tmp_path / "d.npz", images=data.sources, labels=data.labels, classes=data.classes, masks=data.masks)
    gn.save(planted[0], tmp_path / "m.safetensors")
    (tmp_path / "worker.py").write_text(WORKER)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    ended = subprocess.run(
        [*launch, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "worker.py"],
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert ended.returncode != 0 and not (tmp_path / "never.json").exists()
    assert ended.stdout.count("Model: two.safetensors") == ended.stdout.count("Report:") == 1, ended.stderr

    run("train", *TRAIN, "--out", "one.safetensors")
    one, two = (safetensors.torch.load_file(tmp_path / f"{name}.safetensors") for name in ("one", "two"))
    assert all(torch.allclose(one[key], two[key], atol=2e-3) for key in one)
    seen, logits = [], Output.logits
    monkeypatch.setattr(Output, "logits", lambda s, m, x, **k: seen.append(len(x)) or logits(s, m, x, **k))
    alone = json.loads(run("audit", *AUDIT, "--json")[1])["findings"]
    for ours, theirs in zip(json.loads((tmp_path / "two.json").read_text())["findings"], alone, strict=True):
        assert (ours["check"], ours["status"], ours["n"]) == (theirs["check"], theirs["status"], theirs["n"])
        assert ours["value"] == pytest.approx(theirs["value"], abs=1e-3)
    assert all(int((tmp_path / f"seen{rank}").read_text()) < 0.6 * sum(seen) for rank in (0, 1))
