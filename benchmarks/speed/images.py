"""The jobs on ResNet-50. Both sides start from the same pixels and a loaded model, and have run once before."""

import sys
import time
from functools import cache, partial

import numpy as np
import timm
import torch
from timing import bare, best_setting, in_turns, row, timed
from torch import nn
from torch.nn.functional import interpolate
from torchvision.transforms import Normalize

import glassnet as gn

NAME, MAP_LAYER, MIDDLE_LAYER = "resnet50.a1_in1k", "layer4", "layer3.0"  # half of the work is done by the last


@cache
def subject(data):
    """Our classifier, the peers' model (pixels in 0..1 to logits), 16 photos and the classes that they get."""
    clf, model = gn.load(f"timm:{NAME}", device="cpu"), timm.create_model(NAME, pretrained=True)
    pixels = clf.pixels(sorted((data / "imagenet-sample/images").rglob("*.*"))[::63])
    return (
        clf,
        nn.Sequential(Normalize(clf.preprocess.mean, clf.preprocess.std), model).eval(),
        pixels,
        clf.logits(pixels).argmax(1),
    )


def agreement(ours, theirs):
    return f"lowest r {min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(ours, theirs, strict=True)):.6f}"


def in_batches(work, size, *tensors):
    return torch.cat([work(*parts).detach() for parts in zip(*(t.split(size) for t in tensors), strict=True)])


def maps_race(job, ours, peers, rounds):
    ours()
    results = in_turns({"ours": ours, **peers}, rounds)
    (seconds, maps), limit = results.pop("ours"), bare(ours)
    return [row(job, peer, time, seconds, limit, agreement(maps, found)) for peer, (time, found) in results.items()]


def grad_cam(data):
    from captum.attr import LayerGradCam
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    clf, model, pixels, targets = subject(data)
    layer = model[1].get_submodule(MAP_LAYER)

    def captum(batch, wanted):
        maps = LayerGradCam(model, layer).attribute(batch, wanted, relu_attributions=True)
        return interpolate(maps, batch.shape[2:], mode="bilinear")

    def cam(batch, wanted):
        with GradCAM(model, [layer]) as method:
            return torch.from_numpy(method(batch, [ClassifierOutputTarget(c) for c in wanted.tolist()]))

    peers = {}
    for name, peer in (("Captum", captum), ("pytorch-grad-cam", cam)):
        size = best_setting(lambda size, peer=peer: in_batches(peer, size, pixels, targets), (2, 4, 8, 16))
        peers[f"{name}, batches of {size}"] = partial(in_batches, peer, size, pixels, targets)
    return maps_race("Grad-CAM, 16 images", lambda: gn.explain(clf, pixels, method="grad-cam").maps, peers, 10)


def integrated_gradients(data):
    from captum.attr import IntegratedGradients

    clf, model, pixels, targets = subject(data)
    pixels, targets = pixels[:2], targets[:2]

    def captum(size, count=2, steps=32):
        given, method = pixels[:count], IntegratedGradients(model)
        return method.attribute(
            given, clf.preprocess.zero(given), targets[:count], n_steps=steps, internal_batch_size=size
        ).sum(1)

    size = best_setting(partial(captum, count=1, steps=16), (2, 4, 8, 16))
    ours = partial(gn.explain, clf, pixels, method="integrated-gradients", steps=32)
    peers = {f"Captum, batches of {size}": partial(captum, size)}
    return maps_race("Integrated gradients, 32 steps, 2 images", lambda: ours().maps, peers, 8)


def occlusion(data):
    from captum.attr import Occlusion

    clf, model, pixels, targets = subject(data)
    pixels, targets = pixels[:1], targets[:1]

    def captum(size, window=32, stride=16):
        shapes = (3, window, window), (3, stride, stride)
        return (
            Occlusion(model)
            .attribute(pixels, *shapes, clf.preprocess.zero(pixels), targets, perturbations_per_eval=size)
            .mean(1)
        )

    size = best_setting(partial(captum, window=56, stride=56), (2, 4, 8, 16))
    ours = partial(gn.explain, clf, pixels, method="occlusion", window=32, stride=16)
    peers = {f"Captum, batches of {size}": partial(captum, size)}
    return maps_race("Occlusion, window 32, stride 16", lambda: ours().maps, peers, 3)


def pgd(data):
    import torchattacks

    clf, model, pixels, labels = subject(data)

    def peer(size, steps=10):
        return in_batches(torchattacks.PGD(model, eps=4 / 255, alpha=1 / 255, steps=steps), size, pixels, labels)

    def ours():
        return torch.from_numpy(gn.attack(clf, pixels, labels, method="pgd", epsilon=4 / 255, steps=10).images)

    size = best_setting(partial(peer, steps=1), (2, 4, 8, 16))
    results = in_turns({"ours": ours, "peer": partial(peer, size)}, 2)
    with torch.no_grad():
        won = [int((model(images).argmax(1) != labels).sum()) for _, images in results.values()]
    times = results["peer"][0], results["ours"][0], bare(ours)
    fooled = "{} fooled, the peer {}".format(*won)
    return [row("PGD, 10 steps, 4/255, 16 images", f"torchattacks, batches of {size}", *times, fooled)]


def visualisation(data):
    """Each with its own default number of steps, and Lucent with ours as well."""
    from lucent.optvis import objectives, param, render

    clf, model, *_ = subject(data)
    channels, moments = np.random.default_rng(0).permutation(clf.layer(MIDDLE_LAYER).channels)[:8].tolist(), []

    def adam(parameters):  # Lucent's default, with a clock
        optimizer = torch.optim.Adam(parameters, lr=5e-2)
        optimizer.register_step_post_hook(lambda *_: moments.append(time.perf_counter()))
        return optimizer

    def lucent(size, thresholds):
        runs = []
        for part in np.reshape(channels, (-1, size)).tolist():
            goal = sum(objectives.channel(MIDDLE_LAYER.replace(".", "_"), c, batch=i) for i, c in enumerate(part))
            canvas = partial(param.image, 128, batch=size)
            runs.append(
                render.render_vis(model[1], goal, canvas, adam, None, thresholds, progress=False, show_image=False)
            )
            for module in model.modules():  # it leaves its hooks behind
                module._forward_hooks.clear()
        return [torch.from_numpy(np.concatenate(images)).permute(0, 3, 1, 2) for images in zip(*runs, strict=True)]

    def activation(images):
        maps = clf.activations(interpolate(images, clf.frame.size, mode="bilinear", align_corners=True), MIDDLE_LAYER)
        return maps[range(8), channels].mean((1, 2))

    ours = partial(gn.visualize, clf, layer=MIDDLE_LAYER, channels=channels)
    size = best_setting(partial(lucent, thresholds=(2,)), (2, 4, 8))
    ours(steps=1)
    short, longer = (bare(partial(ours, steps=steps)) for steps in (2, 8))
    limit = short + (longer - short) * (128 - 2) / (8 - 2)  # to save profiling all 128 steps
    seconds, result = timed(ours)
    moments[:] = [time.perf_counter()]
    pictures, reached = lucent(size, (128, 512)), activation(torch.from_numpy(result.images))
    rows, taken = [], np.diff(moments).reshape(-1, 512)
    for steps, theirs in zip((128, 512), map(activation, pictures), strict=True):
        print(steps, reached, theirs, file=sys.stderr)
        higher = int((reached >= theirs).sum())
        results = f"ours higher on {higher} of 8; mean {reached.mean():.1f} to {theirs.mean():.1f}"
        peer = f"Lucent, {steps} steps, batches of {size}"
        rows.append(row("Feature visualisation, 8 channels", peer, taken[:, :steps].sum(), seconds, limit, results))
    return rows
