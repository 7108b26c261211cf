"""ALVINN on simulated roads, and on a recorded drive if the data folder is given.

python benchmarks/driving.py [DATA] [--seeds 0 1 2 3 4] [--miles 100]
"""

import argparse
import time
from pathlib import Path

import numpy as np

import glassnet as gn
from glassnet.core.randomness import generator
from glassnet.lessons.driving import Learner, RoadEnv
from glassnet.lessons.driving.lesson import pilot
from glassnet.lessons.driving.rides import ride_along
from glassnet.lessons.driving.trials import journey, standard_recoveries
from glassnet.lessons.driving.van import FPS, MILE, STRIDE


def real_time_factor(learner, *, learning):
    """One van, a frame at a time, for a mile: simulated seconds for each second of processor time."""
    road, frames = RoadEnv(), round(MILE / STRIDE)
    retina, info = road.reset(seed=0)
    start = time.process_time()
    for _ in range(frames):
        if learning:
            learner.watch(retina, info["driver"])
        retina, *_, info = road.step(info["driver"] if learning else learner.steer(retina))
    return frames / FPS / (time.process_time() - start)


def simulated(seeds, miles):
    shares = {True: [], False: []}
    for seed in seeds:
        learners = Learner(recovery=False, seed=seed), Learner(recovery=True, seed=seed)
        ride_along(*learners, minutes=3, seed=seed)
        for learner in learners:
            travelled = journey(pilot(learner, seed), miles, generator(seed, "journey"))
            share = standard_recoveries(pilot(learner, seed), 200, generator(seed, "pushes")).mean()
            shares[learner.recovery].append(share)
            print(f"seed {seed}, recovery {learner.recovery}: {travelled}, recovered {share:.1%}", flush=True)
    print(f"Recovered: {np.mean(shares[True]):.1%} with recovery views, {np.mean(shares[False]):.1%} without")
    print(f"One van: {real_time_factor(learner, learning=False):.0f} times real time at the wheel,", end=" ")
    print(f"{real_time_factor(learner, learning=True):.0f} while learning")


def recorded(log, seeds):
    for seed in seeds:
        trained = gn.train(log, net="alvinn", seed=seed)
        alike = np.corrcoef(trained.test.predicted, trained.test.truths)[0, 1]
        print(f"seed {seed}: {trained.test.headline()} r = {alike:.2f}; {trained.history.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--miles", type=float, default=100)
    options = parser.parse_args()
    simulated(options.seeds, options.miles)
    if options.data:
        recorded(options.data / "driving-sim/log.csv", options.seeds)
