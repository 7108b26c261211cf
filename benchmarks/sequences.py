"""Translation, captions and video under default settings, each beside its baselines.

python benchmarks/sequences.py DATA [--only translate caption video] [--out FOLDER]
"""

import argparse
import time
from pathlib import Path

import glassnet as gn

JOBS = {"translate": ("tatoeba-eng-fra", [0]), "caption": ("flickr8k", [0]), "video": ("video", [0, 1, 2])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--out", type=Path, help="keep the models here")
    given = parser.parse_args()
    for task in given.only:
        folder, seeds = JOBS[task]
        for seed in seeds:
            started, used = time.perf_counter(), time.process_time()
            trained = gn.train(given.data / folder, task=task, seed=seed)
            spent = f"{time.perf_counter() - started:.0f} s ({time.process_time() - used:.0f} s of processor time)"
            print(f"{task}, seed {seed}, {spent}: {trained.test.headline()}", flush=True)
            if given.out:
                trained.save(given.out / f"{task}.safetensors")


if __name__ == "__main__":
    main()
