"""Architectures from timm, torchvision and transformers, each through explain, attack, features and repair.

No call is told anything about its model. Weights are random, apart from a last layer that is fitted to digits
whose ground gives the class away, so that the repair has something to repair. Nothing is downloaded.

python benchmarks/zoo.py [NAME...]
"""

import contextlib
import io
import sys
import time
import traceback

import numpy as np
import timm
import torch
import torchvision
from torch import nn

import glassnet as gn
from glassnet.lessons.textured_digits import textured_digits
from glassnet.models.training.head import fit_head

SIDE = 64
WIDTHS = {"hidden_size": 96, "num_hidden_layers": 3, "num_attention_heads": 3, "intermediate_size": 192}
STAGES = {"depths": [1, 1, 1, 1], "hidden_sizes": [24, 48, 96, 192]}


def from_timm(name, side=SIDE, **options):
    return lambda: (timm.create_model(name, num_classes=2, **options), side)


def from_torchvision(name, side=SIDE, **options):
    return lambda: (torchvision.models.get_model(name, num_classes=2, **options), side)


def from_transformers(kind, **options):
    def build():
        from transformers import AutoConfig, AutoModelForImageClassification

        return AutoModelForImageClassification.from_config(AutoConfig.for_model(kind, num_labels=2, **options)), SIDE

    return build


ZOO = {
    "timm resnet": from_timm("resnet10t"),
    "timm resnest": from_timm("resnest14d"),
    "timm mobilenetv3": from_timm("mobilenetv3_small_050"),
    "timm mobilenetv4": from_timm("mobilenetv4_conv_small_050"),
    "timm efficientnet": from_timm("tinynet_e"),
    "timm convnext": from_timm("convnext_atto"),
    "timm regnet": from_timm("regnety_002"),
    "timm ghostnet": from_timm("ghostnet_050"),
    "timm vit": from_timm("vit_tiny_patch16_224", img_size=SIDE, depth=4),
    "timm vit with registers": from_timm("vit_wee_patch16_reg1_gap_256", img_size=SIDE, depth=4),
    "timm deit, distilled": from_timm("deit_tiny_distilled_patch16_224", img_size=SIDE, depth=4),
    "timm swin": from_timm("swin_tiny_patch4_window7_224", img_size=SIDE, window_size=2, embed_dim=24, depths=(2,) * 4),
    "timm maxvit": from_timm("maxvit_pico_rw_256", img_size=SIDE),
    "timm mobilevit": from_timm("mobilevit_xxs"),
    "timm mlp-mixer": from_timm("mixer_s16_224", img_size=SIDE),
    "timm poolformer": from_timm("poolformer_s12"),
    "torchvision resnet": from_torchvision("resnet18"),
    "torchvision vgg": from_torchvision("vgg11", side=32),
    "torchvision densenet": from_torchvision("densenet121"),
    "torchvision googlenet": from_torchvision("googlenet", init_weights=True),
    "torchvision inception": from_torchvision("inception_v3", side=107, init_weights=False, aux_logits=False),
    "torchvision mobilenetv2": from_torchvision("mobilenet_v2"),
    "torchvision shufflenet": from_torchvision("shufflenet_v2_x0_5"),
    "torchvision squeezenet": from_torchvision("squeezenet1_1"),
    "transformers vit": from_transformers("vit", image_size=SIDE, **WIDTHS),
    "transformers dinov2": from_transformers("dinov2", image_size=SIDE, patch_size=16, **WIDTHS),
    "transformers convnext": from_transformers("convnext", **STAGES),
    "transformers resnet": from_transformers("resnet", embedding_size=16, layer_type="basic", **STAGES),
    "transformers swin": from_transformers("swin", image_size=SIDE, window_size=2, embed_dim=24, depths=[2, 2, 2, 2]),
}


def planted():
    data = textured_digits(0)
    data = data[data.labels != 1].relabelled(["3", "8"], [0, 0, 1])
    return data[data.shuffled_rows(0)[:60]]


def cheating(name, data):
    torch.manual_seed(0)
    model, side = ZOO[name]()
    preprocess = gn.Preprocess(size=side, mean=0.5, std=0.25)
    pixels = gn.load(model, preprocess=preprocess).pixels(data.sources)
    for layer in model.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):  # or random weights would let the signal die out
            layer.train().momentum = 1.0
    with torch.no_grad():
        model(preprocess(pixels))
    lasts = [
        (path, m)
        for path, m in model.eval().named_modules()
        if isinstance(m, nn.Linear | nn.Conv2d) and len(m.weight) == 2
    ]
    clf = gn.load(model, preprocess=preprocess)
    for path, head in (last for last in lasts if last[0] in clf.layers):
        features = clf.activations(pixels, path, entering=True)
        fit_head(head, features.mean((2, 3)) if features.ndim == 4 else features, torch.from_numpy(data.labels))
    return model, gn.load(model, preprocess=preprocess, classes=data.classes)


def examine(name, *, repairing=True):
    """What each call did. A wrong result fails an assertion."""
    data = planted()
    model, clf = cheating(name, data)
    images = clf.pixels(data.sources[:2])
    with torch.no_grad():
        own = model(clf.preprocess(images))
    np.testing.assert_allclose(clf.predict(images).logits, getattr(own, "logits", own), rtol=2e-3, atol=2e-3)

    maps = gn.explain(clf, images)
    assert min(clf.layer(maps.layer).grid) > 1 and (maps.maps.std(axis=(1, 2)) > 0).any()

    attack = gn.attack(clf, images, epsilon=64 / 255)
    assert attack.fooled.any() and np.abs(attack.images - images.numpy()).max() <= 64 / 255 + 1e-6
    assert (clf.predict(attack.images).indices != attack.before).tolist() == attack.fooled.tolist()

    start, tour = (gn.visualize(clf, steps=steps, transforms="none") for steps in (1, 8))
    assert np.isfinite(tour.images).all() and np.mean(tour.activations > start.activations) > 0.5

    done = f"{maps.method} at {maps.layer} | {attack.fooled.sum()} of 2 | {len(set(tour.layers))} layers"
    if not repairing:
        return done
    repair = gn.repair(clf, data)
    model.load_state_dict(repair.classifier.module().state_dict())
    return f"{done} | {repair.status}"


def main():
    failed = 0
    print("| Architecture | explain | attack fooled | features | repair | Seconds |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or ZOO:
        started = time.process_time()
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                print(f"| {name} | {examine(name)} | {time.process_time() - started:.0f} |", flush=True)
        except Exception:
            failed += 1
            print(f"| {name} | FAILED |\n{traceback.format_exc(-3)}", flush=True)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
