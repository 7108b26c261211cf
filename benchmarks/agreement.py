"""How often a hub model gives the same top class through glassnet as through its own library.

python benchmarks/agreement.py DATA [MODEL...]
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image

import glassnet as gn


def timm_top(name, files):
    model = timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        return [int(model(transform(Image.open(file).convert("RGB"))[None]).argmax()) for file in files]


def transformers_top(name, files):
    pipeline = transformers.pipeline("image-classification", name, device="cpu")
    pipeline.model.config.id2label = {i: i for i in pipeline.model.config.id2label}  # two names occur twice
    return [answers[0]["label"] for answers in pipeline([str(file) for file in files], top_k=1, batch_size=4)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["timm:resnet50.a1_in1k", "hf:google/vit-base-patch16-224"])
    options = parser.parse_args()
    files = sorted((options.data / "imagenet-sample/images").glob("*.jpg"))
    for spec in options.models:
        hub, name = spec.split(":")
        theirs = {"timm": timm_top, "hf": transformers_top}[hub](name, files)
        same = gn.load(spec).predict(files).indices == np.array(theirs)
        print(f"{spec}: the same top class on {same.sum()} of {len(same)}", flush=True)
