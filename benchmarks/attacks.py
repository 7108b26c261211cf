"""`auto` against torchattacks, on MNIST models.

pip install --no-deps torchattacks
python benchmarks/attacks.py DATA MODEL... [--images 100] [--epsilon 26]

Both get the same network with its normalisation inside, and a budget of whole grey levels.
"""

import argparse
import time
from pathlib import Path

import torch
import torchattacks
from torch import nn

import glassnet as gn


class Whole(nn.Module):
    def __init__(self, clf, scale=1, classes=slice(None)):
        super().__init__()
        self.module, self.preprocess, self.scale, self.classes = clf.module(), clf.preprocess, scale, classes
        self.requires_grad_(False).eval()

    def forward(self, pixels):
        return self.scale * self.module(self.preprocess(pixels))[:, self.classes]


def compare(title, model, pixels, labels, epsilon, peers):
    def ours(x, y):
        clf = gn.load(model, preprocess=gn.Preprocess(size=x.shape[2:], channels=x.shape[1]))
        return torch.from_numpy(gn.attack(clf, x, y, epsilon=epsilon).images)

    cells = []
    for name, run in {"auto": ours, **peers}.items():
        started = time.perf_counter()
        robust = (model(run(pixels, labels)).argmax(1) == labels).float().mean()
        cells.append(f"{name} {robust:.1%} in {time.perf_counter() - started:.1f} s")
    print(f"{title} (n = {len(labels)}):", "; ".join(cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--epsilon", type=int, default=26, help="in grey levels")
    options = parser.parse_args()
    test, eps = gn.read_data(options.data / "mnist").scored(), options.epsilon / 255
    for path in options.models:
        clf = gn.load(path, device="cpu")
        pixels, labels = clf.pixels(test.sources[:2000]), torch.from_numpy(test.labels[:2000])
        first, model = (pixels[: options.images], labels[: options.images], eps), Whole(clf)
        peers = {
            "PGD": torchattacks.PGD(model, eps, eps / 4, steps=40),
            "AutoAttack": torchattacks.AutoAttack(model, eps=eps, n_classes=10, seed=0),
        }
        compare(Path(path).stem, model, *first, peers)
        model = Whole(clf, scale=1000)
        compare("  logits × 1,000", model, *first, {"PGD": torchattacks.PGD(model, eps, eps / 4, steps=40)})
        model, rows = Whole(clf, classes=[4, 9]), ((labels == 4) | (labels == 9)).nonzero()[: options.images // 2, 0]
        both = [torchattacks.APGD(model, eps=eps, steps=100), torchattacks.Square(model, eps=eps, n_queries=5000)]
        compare(
            "  4 against 9",
            model,
            pixels[rows],
            (labels[rows] == 9).long(),
            eps,
            {"APGD and Square": torchattacks.MultiAttack(both)},
        )
