"""The whole `glassnet audit` command on 200 photos, against plain forward passes of ResNet-18 over them.

python benchmarks/speed/audit_cost.py DATA

The audit runs in its own process with an empty cache, so its time holds start-up, decoding, masks and the
page. The plain pass is timm's model under no_grad on prepared tensors, at its fastest batch size.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timm
import torch

import glassnet as gn
from glassnet.models.encoders.dinov2 import dinov2

NAME, PHOTOS = "resnet18.a1_in1k", 200


def plain_pass(inputs):
    model, seconds = timm.create_model(NAME, pretrained=True).eval(), []
    with torch.no_grad():
        model(inputs[:8])
        for size in (8, 32):
            started = time.perf_counter()
            for batch in inputs.split(size):
                model(batch)
            seconds.append(time.perf_counter() - started)
    return min(seconds)


if __name__ == "__main__":
    pets = gn.read_data(Path(sys.argv[1]) / "oxford-pets/images")
    files = pets.sources[pets.shuffled_rows(0)[:PHOTOS]]
    dinov2(torch.device("cpu"))  # the download is not timed
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            (folder := Path(scratch, "photos", file.parent.name)).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
        trained = gn.train(Path(scratch, "photos"), net=f"timm:{NAME}", epochs=0, device="cpu")
        trained.save(Path(scratch, "m.safetensors"))
        inputs = trained.classifier.preprocess(trained.classifier.pixels(files))
        before = plain_pass(inputs)
        command = [sys.executable, "-m", "glassnet", "audit", "m.safetensors", "photos", "--json", "--device", "cpu"]
        started = time.perf_counter()
        printed = subprocess.check_output(command, cwd=scratch, env={**os.environ, "GLASSNET_CACHE": scratch})
        audit, plain = time.perf_counter() - started, min(before, plain_pass(inputs))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"audit {audit:.0f} s, plain pass {plain:.1f} s: {audit / plain:.1f} passes; peak memory {peak / 1e9:.2f} GB")
    print({finding["check"]: (finding["status"], finding["n"]) for finding in json.loads(printed)["findings"]})
