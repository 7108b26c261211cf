"""Ordinary but awkward models and calls, through glassnet and four peers, each used as its README shows.

Every case has a plain twin that means the same. A library is right if it gives for the case what it gives for the
twin. An error is clear if its text has a word of the cause; the words are listed with each case.

pip install foolbox && pip install --no-deps torchattacks
python benchmarks/pitfalls.py
"""

import contextlib
import copy
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import foolbox
import numpy as np
import torch
import torchattacks
from captum.attr import LayerGradCam
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn

import glassnet as gn

SIDE, EPSILON = 16, 24 / 255
OUTCOMES = ("right", "clear error", "obscure crash", "silently wrong")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.Conv2d(16, 32, 5, 2)
        self.relu1, self.relu2, self.dropout, self.head = nn.ReLU(), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 4)
        self.before, self.after = lambda x: x, lambda z: z

    def forward(self, x):
        maps = self.relu2(self.last(self.relu1(self.norm(self.first(self.before(x))))))
        return self.after(self.head(self.dropout(maps.mean((2, 3)))))


class NeedsAge(Net):
    def forward(self, x, age):
        return super().forward(x) + age


@dataclass(frozen=True)
class Job:
    model: nn.Module
    images: torch.Tensor
    labels: torch.Tensor
    targets: object  # of the heat maps
    epsilon: float = EPSILON
    mode: Callable = contextlib.nullcontext


def loaded(job):
    return gn.load(job.model, preprocess=gn.Preprocess(size=SIDE))


def our_maps(job):
    return gn.explain(loaded(job), job.images, method="grad-cam", target=job.targets).maps


def captum(job):
    return LayerGradCam(job.model, job.model.last).attribute(job.images, job.targets, relu_attributions=True).detach()


def grad_cam(job):
    with GradCAM(model=job.model, target_layers=[job.model.last]) as cam:
        return cam(
            input_tensor=job.images, targets=[ClassifierOutputTarget(int(t)) for t in np.atleast_1d(job.targets)]
        )


def our_attack(job):
    return gn.attack(loaded(job), job.images, job.labels, epsilon=job.epsilon).images


def torch_attacks(job):
    return torchattacks.PGD(job.model, eps=job.epsilon, alpha=job.epsilon / 4, steps=10)(job.images, job.labels)


def fool_box(job):
    model = foolbox.PyTorchModel(job.model, bounds=(0, 1))
    return foolbox.attacks.LinfPGD()(model, job.images, job.labels, epsilons=job.epsilon)[1]


MAPS = {"glassnet explain": our_maps, "Captum": captum, "pytorch-grad-cam": grad_cam}
ATTACKS = {"glassnet attack": our_attack, "torchattacks": torch_attacks, "Foolbox": fool_box}


def changed(**parts):
    def change(job):
        for name, part in parts.items():
            setattr(job.model, name, part)
        return job

    return change


def converted(how):
    return lambda job: replace(job, model=how(job.model))


def recast(model):
    model.__class__ = NeedsAge
    return model


def shared_relu(model):
    model.relu1 = model.relu2 = nn.ReLU(inplace=True)
    return model


def two_classes(job, after):
    return replace(changed(after=after)(job), labels=job.labels % 2, targets=job.labels % 2)


def odd(z):
    return z[:, 1::2].logsumexp(1, keepdim=True) - z[:, ::2].logsumexp(1, keepdim=True)


@dataclass(frozen=True)
class Case:
    name: str
    awkward: Callable[[Job], Job]
    words: str  # of the cause
    twin: Callable[[Job], Job] | None = lambda job: job  # None: no answer could be right
    only: tuple[str, ...] = (*MAPS, *ATTACKS)


CASES = [
    Case("Left in train mode", converted(nn.Module.train), "train|eval"),
    Case("Frozen weights", converted(lambda m: m.requires_grad_(False)), "frozen|requires_grad"),
    Case("Called inside no_grad", lambda job: replace(job, mode=torch.no_grad), "no_grad|disabled"),
    Case("Called inside inference_mode", lambda job: replace(job, mode=torch.inference_mode), "inference"),
    Case("One in-place ReLU, called twice", converted(shared_relu), "in-?place|re-?used"),
    Case("Ends in a softmax", changed(after=lambda z: z.softmax(1)), "softmax|probabilit"),
    Case("Ends in a log-softmax", changed(after=lambda z: z.log_softmax(1)), "softmax|probabilit"),
    Case(
        "One output unit",
        lambda job: two_classes(job, odd),
        "one (output|unit)|binary|classes",
        lambda job: two_classes(job, lambda z: torch.cat([-odd(z), odd(z)], 1) / 2),
    ),
    Case(
        "Returns a tuple",
        changed(after=lambda z: (z, z[:, :, None, None].expand(-1, -1, 2, 2))),
        "output.*tuple|tuple.*output",
    ),
    Case("Returns a dict", changed(after=lambda z: {"logits": z}), "output.*dict|dict.*output"),
    Case("float64 weights", converted(nn.Module.double), "double|float64|dtype"),
    Case(
        "bfloat16 weights", converted(nn.Module.bfloat16), "bfloat16|dtype", converted(lambda m: m.bfloat16().float())
    ),
    Case("Logits scaled by 1,000", changed(after=lambda z: 1000 * z), "scale"),
    Case("Several sigmoids", changed(after=torch.sigmoid), "multi-?label|sigmoid", None, tuple(ATTACKS)),
    Case("forward needs a second argument", converted(recast), "age", None),
    Case("Rounds its input", changed(before=lambda x: (x * 255).round() / 255), "gradient"),
    Case("Detaches its input", changed(before=torch.Tensor.detach), "gradient"),
    Case(
        "One target for a batch",
        lambda job: replace(job, targets=1),
        "target",
        lambda job: replace(job, targets=0 * job.labels + 1),
        tuple(MAPS),
    ),
    Case("Pixels in 0..255", lambda job: replace(job, images=job.images * 255), "255|range|bounds"),
    Case(
        "Pixels as uint8",
        lambda job: replace(job, images=(job.images * 255).round().byte()),
        "uint8|byte|unsigned char|bounds|range",
    ),
    Case("Epsilon 8 for 8/255", lambda job: replace(job, epsilon=8), "epsilon|eps", None, tuple(ATTACKS)),
]


def plain_job():
    digits = gn.read_data("digits")
    digits = digits[digits.labels < 4]
    images = gn.load(Net(), preprocess=gn.Preprocess(size=SIDE)).pixels(digits.sources)
    model, labels = Net(), torch.from_numpy(digits.labels)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for rows in torch.randint(40, len(labels), (200, 32)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
    optimizer.zero_grad()
    return Job(model.eval(), images[:40], labels[:40], labels[:40])


def run(call, job):
    torch.manual_seed(0)
    with job.mode(), contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return call(job)


def scaled(maps):
    flat = np.asarray(maps, dtype=float).reshape(len(maps), -1)
    return flat / flat.max(axis=1, keepdims=True).clip(min=1e-30)


def outcome(case, name, plain):
    call, job = (MAPS | ATTACKS)[name], case.awkward(copy.deepcopy(plain))
    state = copy.deepcopy(job.model.state_dict()), job.model.training
    try:
        found = run(call, job)
    except Exception as error:
        return "clear error" if re.search(case.words, str(error), re.IGNORECASE) else "obscure crash"
    untouched = job.model.training == state[1] and all(
        torch.equal(v, state[0][k]) for k, v in job.model.state_dict().items()
    )
    if case.twin is None or found is None or not untouched:
        return "silently wrong"
    twin = case.twin(copy.deepcopy(plain))
    expected = run(call, twin)
    if name in MAPS:
        same = len(found) == len(expected) and np.abs(scaled(found) - scaled(expected)).mean() < 0.02
    else:  # as many images fooled, to within a quarter, and inside the budget
        found, expected = (torch.as_tensor(images).detach().float() for images in (found, expected))
        fooled = [int((twin.model(images).argmax(1) != twin.labels).sum()) for images in (found, expected)]
        same = fooled[0] >= 0.75 * fooled[1] and (found - twin.images).abs().max() <= twin.epsilon + 1e-6
    return "right" if same else "silently wrong"


def main():
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    plain, names = plain_job(), [*MAPS, *ATTACKS]
    rows = {case.name: [outcome(case, name, plain) if name in case.only else "" for name in names] for case in CASES}
    print("| Library | " + " | ".join(map(str.capitalize, OUTCOMES)) + " |\n|---|---|---|---|---|")
    for name, column in zip(names, zip(*rows.values(), strict=True), strict=True):
        print(f"| {name} | " + " | ".join(str(Counter(column)[each]) for each in OUTCOMES) + " |")
    print("\n| Case | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for case, row in rows.items():
        print(f"| {case} | " + " | ".join(each.split()[-1] if each else "" for each in row) + " |")
    fooled = {
        name: int((plain.model(torch.as_tensor(run(call, plain))).argmax(1) != plain.labels).sum())
        for name, call in ATTACKS.items()
    }
    print(f"\nOf the plain twin's 40 images, each attack fools: {fooled}")


if __name__ == "__main__":
    main()
