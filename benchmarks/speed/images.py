"""The jobs on images. Both sides start from the same pixels and a loaded model, and have run once before."""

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

NAME, MIDDLE_LAYER = "resnet50.a1_in1k", "layer3.0"  # half of the work is done by that layer
NAMES = {
    "ResNet-50": NAME,
    "EfficientNet-B0": "efficientnet_b0.ra_in1k",
    "ViT-tiny": "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
}
MANY = 64


@cache
def subject(data, name=NAME, holding=False):
    """Our classifier, the peers' model (pixels in 0..1 to logits), some photos and the classes that they get. A model
    that is `holding` has so large a bias that no attack turns it."""
    model, known = timm.create_model(name, pretrained=True), gn.load(f"timm:{name}", device="cpu")
    model.get_classifier().bias.data[0] += 1000 * holding
    clf = gn.load(model, preprocess=known.preprocess, device="cpu")
    pixels = clf.pixels(sorted((data / "imagenet-sample/images").rglob("*.*"))[::15][:MANY])
    plain = nn.Sequential(Normalize(clf.preprocess.mean, clf.preprocess.std), model).eval()
    return clf, plain, pixels, clf.logits(pixels).argmax(1)


def agreement(ours, theirs):
    return f"lowest r {min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(ours, theirs, strict=True)):.6f}"


def in_batches(work, size, *tensors):
    return torch.cat([work(*parts).detach() for parts in zip(*(t.split(size) for t in tensors), strict=True)])


def raced(ours, peers, count, judge=agreement, rounds=3):
    """Ours against the fastest peer, on `count` images. Each is a function of the count, and a peer of its batch size
    too. Which peer and size are fastest is found on a few."""
    settings = [(name, size) for name in peers for size in (4, 8, 16)]
    name, size = best_setting(lambda setting: peers[setting[0]](min(count, 16), setting[1], brief=True), settings)
    ours(min(count, 4))
    runners = {"ours": partial(ours, count), "peer": partial(peers[name], count, size)}
    (seconds, found), (theirs, expected) = in_turns(runners, rounds if count == 1 else 1).values()
    return name, theirs, seconds, judge(found, expected)


def grad_cam(data, name, count):
    from captum.attr import LayerGradCam
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    clf, model, pixels, targets = subject(data, name)
    layer, has_tokens = model[1].get_submodule(clf.map_layer), name.startswith("vit")

    def captum(batch, wanted):
        maps = LayerGradCam(model, layer).attribute(batch, wanted, relu_attributions=True)
        return interpolate(maps, batch.shape[2:], mode="bilinear")

    def cam(batch, wanted):
        as_maps = (lambda tokens: tokens[:, 1:].mT.unflatten(2, (14, 14))) if has_tokens else None
        with GradCAM(model, [layer], as_maps) as method:
            return torch.from_numpy(method(batch, [ClassifierOutputTarget(c) for c in wanted.tolist()]))

    def over(peer, n, size, brief=False):
        return in_batches(peer, size, pixels[:n], targets[:n])

    peers = {"pytorch-grad-cam": partial(over, cam)} if has_tokens else {"Captum": partial(over, captum)}
    return raced(lambda n: gn.explain(clf, pixels[:n], method="grad-cam").maps, peers, count, rounds=10)


def integrated_gradients(data, name, count):
    from captum.attr import IntegratedGradients

    (clf, model, pixels, targets), steps = subject(data, name), 48 if count == 1 else 8

    def captum(n, size, brief=False):
        def one(image, target):
            return IntegratedGradients(model).attribute(
                image, clf.preprocess.zero(image), target, n_steps=16 if brief else steps, internal_batch_size=size
            )

        return in_batches(one, 1, *(each[: 1 if brief else n] for each in (pixels, targets))).sum(1)

    def ours(n):
        return gn.explain(clf, pixels[:n], method="integrated-gradients", steps=steps).maps

    return raced(ours, {"Captum": captum}, count)


def occlusion(data, name, count):
    from captum.attr import Occlusion

    (clf, model, pixels, targets), (window, stride) = subject(data, name), (32, 16) if count == 1 else (56, 56)

    def captum(n, size, brief=False):
        def one(image, target):
            shapes = ((3, side, side) for side in ((56, 56) if brief else (window, stride)))
            return Occlusion(model).attribute(
                image, *shapes, clf.preprocess.zero(image), target, perturbations_per_eval=size
            )

        return in_batches(one, 1, *(each[: 1 if brief else n] for each in (pixels, targets))).mean(1)

    def ours(n):
        return gn.explain(clf, pixels[:n], method="occlusion", window=window, stride=stride).maps

    return raced(ours, {"Captum": captum}, count, rounds=2)


def pgd(data, name, count):
    import torchattacks

    (clf, model, pixels, labels), steps = subject(data, name, holding=True), 10

    def peer(n, size, brief=False):
        attack = torchattacks.PGD(model, eps=4 / 255, alpha=1 / 255, steps=1 if brief else steps)
        return in_batches(attack, size, pixels[:n], labels[:n])

    def ours(n):
        return torch.from_numpy(
            gn.attack(clf, pixels[:n], labels[:n], method="pgd", epsilon=4 / 255, steps=steps).images
        )

    def fooled(*sides):
        return "fooled: {} and {}".format(
            *(int((clf.logits(images).argmax(1) != labels[:count]).sum()) for images in sides)
        )

    return raced(ours, {"torchattacks": peer}, count, fooled)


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
