"""The audit of the data alone, without words, against cleanlab's Datalab on the same folder.

python benchmarks/real/speed.py FOLDER... [--turns 3]

Each turn is a fresh process, timed whole and without its imports. The figures are ratios of the medians.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

SIDES = {
    "glassnet": ("from glassnet import audit", "audit(None, sys.argv[1], words=False)"),
    "cleanlab": ("import cleanlab, cleanvision, datasets, peer", "peer.datalab(sys.argv[1])"),
}


def timed(side, folder):
    imports, call = SIDES[side]
    code = f"import sys, time; {imports}; t = time.perf_counter(); {call}; print(time.perf_counter() - t)"
    started = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-c", code, folder.resolve()],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - started, float(ended.stdout.split()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each has a folder for each class")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    print("| Folder | Images | Whole process: cleanlab's over ours | The call alone |\n" + "|---" * 4 + "|")
    for folder in options.folders:
        turns = [[timed(side, folder) for side in SIDES] for _ in range(options.turns)]
        cells = []
        for part in range(2):
            ours, theirs = (statistics.median(turn[side][part] for turn in turns) for side in range(2))
            cells.append(f"{theirs / ours:.2f}× ({theirs:.1f} s, {ours:.1f} s)")
        print(
            f"| {'/'.join(folder.parts[-2:])} | {len(list(folder.glob('*/*'))):,} | {' | '.join(cells)} |", flush=True
        )
