"""glassnet against its peers, in turns in one run, with a check that the results agree.

pip install torch-lucent jax tensorflow; pip install --no-deps torchattacks
python benchmarks/speed/run.py DATA [JOB ...] [--no-bfloat16]
"""

import argparse
import platform
import re
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import images
import mnist
import torch

from glassnet.models.classifier import fast_runner

METHODS = {
    "grad-cam": images.grad_cam,
    "integrated-gradients": images.integrated_gradients,
    "occlusion": images.occlusion,
    "pgd": images.pgd,
}
JOBS = {"visualisation": images.visualisation, "mnist": mnist.to_99}


def processor():
    with suppress(OSError, TypeError):
        return re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return platform.processor()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=[*METHODS, *JOBS], help=", ".join([*METHODS, *JOBS]))
    parser.add_argument("--models", nargs="*", default=list(images.NAMES), choices=list(images.NAMES))
    parser.add_argument("--counts", nargs="*", type=int, default=[1, images.MANY])
    parser.add_argument("--bfloat16", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    if not options.bfloat16:
        fast_runner.has_bfloat16 = lambda _: False
    print(
        f"{processor()}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads, "
        f"bfloat16 {'on' if fast_runner.has_bfloat16(torch.device('cpu')) else 'off'}, PyTorch {torch.__version__}\n"
    )
    ratios = []
    print("| Method | Model | Images | Peer | Peer, s | Ours, s | Peer over ours | Results |\n" + "|---" * 8 + "|")
    for method, model, count in product([m for m in options.jobs if m in METHODS], options.models, options.counts):
        peer, theirs, ours, results = METHODS[method](options.data, images.NAMES[model], count)
        ratios.append(theirs / ours)
        print(
            f"| {method} | {model} | {count} | {peer} | {theirs:.2f} | {ours:.2f} | {ratios[-1]:.2f}× | {results} |",
            flush=True,
        )
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}×; the least {min(ratios):.2f}×\n")
    print("| Job | Peer | Peer, s | Ours, s | Bare passes, s | Peer over ours | Results |\n" + "|---" * 7 + "|")
    for name in (name for name in options.jobs if name not in METHODS):
        print(*JOBS[name](options.data), sep="\n", flush=True)
