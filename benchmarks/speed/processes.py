"""Commands timed as a user meets them: whole processes, from a cold start."""

import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

GLASSNET = [sys.executable, "-m", "glassnet"]


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # at its peak
    lines: list[tuple[float, str]]  # what it printed, and when


def measured(command, *, cwd=None, fine=(0,), **environment):
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    lines = [(time.perf_counter() - started, line.rstrip()) for line in process.stdout]
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in fine:
        raise SystemExit("\n".join([*(line for _, line in lines[-20:]), f"{command} failed."]))
    return Run(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, lines)


def copy_some(files, folder, count, seed=0):
    """A random `count` of the files, into folders named as their own are. Past their number, they come again."""
    files = sorted(files)
    for number, row in enumerate(np.resize(np.random.default_rng(seed).permutation(len(files)), count)):
        (place := folder / files[row].parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(files[row], place / f"{number}{files[row].suffix}")
    return folder
