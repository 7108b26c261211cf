"""Test accuracy with default settings, and the background test on the two transfer models.

python benchmarks/training.py DATA [NAME...]
"""

import sys
from pathlib import Path

import glassnet as gn

RESNET = "timm:resnet18.a1_in1k"
JOBS = {"mnist": "lee", "gtsrb": "cnn", "cifar10": "cnn", "husky-wolf": RESNET, "oxford-pets/images": RESNET}

if __name__ == "__main__":
    for name in sys.argv[2:] or JOBS:
        data = Path(sys.argv[1]) / name
        trained = gn.train(data, net=JOBS[name])
        print(f"{name}, {JOBS[name]}: {trained.test or 'no test split'}, {trained.history.seconds:.0f} s", flush=True)
        if JOBS[name] == RESNET:
            for finding in gn.audit(trained.classifier, data, only="shortcut").findings:
                print(f"  {finding.check}: {finding.status}, {finding.value}. {finding.summary}", flush=True)
