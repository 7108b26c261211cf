"""glassnet against its peers on ResNet-50, in turns in one run, with a check that the results agree.

pip install foolbox torch-lucent jax tensorflow; pip install --no-deps torchattacks
python benchmarks/speed/run.py DATA [JOB ...] [--no-bfloat16]
"""

import argparse
import platform
import re
from contextlib import suppress
from pathlib import Path

import images
import mnist
import torch

from glassnet.models.classifier import fast_runner

JOBS = {
    "grad-cam": images.grad_cam,
    "integrated-gradients": images.integrated_gradients,
    "occlusion": images.occlusion,
    "pgd": images.pgd,
    "visualisation": images.visualisation,
    "mnist": mnist.to_99,
}


def processor():
    with suppress(OSError, TypeError):
        return re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return platform.processor()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--bfloat16", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    if not options.bfloat16:
        fast_runner.has_bfloat16 = lambda _: False
    print(
        f"{processor()}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads, "
        f"bfloat16 {'on' if fast_runner.has_bfloat16(torch.device('cpu')) else 'off'}, PyTorch {torch.__version__}\n"
    )
    print("| Job | Peer | Peer, s | Ours, s | Bare passes, s | Peer over ours | Results |\n" + "|---" * 7 + "|")
    for name in options.jobs:
        for row in JOBS[name](options.data):
            print(row, flush=True)
