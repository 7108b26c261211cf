"""Fair turns, and the limit that no tuning of the surrounding code can beat."""

import sys
import time
from functools import partial

from torch.profiler import ProfilerActivity, profile

PASSES = ("conv", "::mm", "::addmm", "::bmm", "embedding_bag")  # the last mixes the tiles of a convolution


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def in_turns(runners, rounds):
    """Each runner's mean time and its last result."""
    turns = [{name: timed(work) for name, work in runners.items()} for _ in range(rounds)]
    print({name: [round(turn[name][0], 2) for turn in turns] for name in runners}, file=sys.stderr)
    return {name: (sum(turn[name][0] for turn in turns) / rounds, turns[-1][name][1]) for name in runners}


def best_setting(work, settings):
    """The one with which a short version of the job runs fastest."""
    work(settings[0])
    return min(settings, key=lambda setting: timed(partial(work, setting))[0])


def bare(work):
    """The seconds that `work` spends inside convolutions and matrix products."""
    with profile(activities=[ProfilerActivity.CPU]) as profiled:
        work()
    events = profiled.key_averages()
    return sum(event.self_cpu_time_total for event in events if any(kind in event.key for kind in PASSES)) / 1e6


def row(job, peer, theirs, ours, limit, results):
    return f"| {job} | {peer} | {theirs:.1f} | {ours:.1f} | {limit:.1f} | **{theirs / ours:.2f}×** | {results} |"
