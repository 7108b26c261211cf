"""The lesson: a driver who never errs teaches no recovery."""

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.progress import note
from glassnet.core.randomness import generator
from glassnet.lessons.driving.camera import retinas
from glassnet.lessons.driving.driver import driver
from glassnet.lessons.driving.learner import Learner
from glassnet.lessons.driving.result import Drive, Recovery
from glassnet.lessons.driving.rides import ride_along, take_the_wheel
from glassnet.lessons.driving.trials import SIDEWAYS, TURN, Pilot, journey, recoveries, standard_recoveries
from glassnet.lessons.driving.van import MPH, VERGE
from glassnet.tasks.driving.alvinn import DIRECTIONS

LIMITS = {"minutes": (0.1, 30), "miles": (0.1, 1000), "pushes": (4, 2000)}
SIZES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2)  # of the pushes in the chart, in metres
TURN_A_METRE = TURN[1] / SIDEWAYS[1]


def drive(
    *, recovery: bool = True, minutes: float = 3.0, miles: float = 100.0, pushes: int = 200, seed: int = 0
) -> Drive:
    """Let ALVINN watch a driver for some minutes, then drive on roads that it has not seen, and push it.

    A twin watches the same ride with the other setting of `recovery`, and meets the same pushes on the same roads.
    """
    for name, value in (("minutes", minutes), ("miles", miles), ("pushes", pushes)):
        if not LIMITS[name][0] <= value <= LIMITS[name][1]:
            raise InputError(f"--{name} is {value}. Give a number from {LIMITS[name][0]} to {LIMITS[name][1]}.")
    learner, twin = Learner(recovery=recovery, seed=seed), Learner(recovery=not recovery, seed=seed)
    note(f"Riding beside the driver for {minutes:g} simulated minute{'s' * (minutes != 1)}.")
    watching = ride_along(learner, twin, minutes=minutes, seed=seed)
    note("ALVINN takes the wheel.")
    travelled = journey(pilot(learner, seed), miles, generator(seed, "journey"))
    pushed = {each.recovery: _pushed(pilot(each, seed), int(pushes), seed) for each in (learner, twin)}
    return Drive(
        weights=learner.net.hidden.weight.numel() + learner.net.output.weight.numel(),
        recovery=recovery,
        minutes=minutes,
        mph=MPH,
        miles=miles,
        departures=travelled.departures,
        mean_offset=travelled.mean_offset,
        worst_offset=travelled.worst_offset,
        with_views=pushed[True],
        without_views=pushed[False],
        driver=_pushed(driver, int(pushes), seed),
        sizes=SIZES,
        turn_a_metre=TURN_A_METRE,
        verge=VERGE,
        directions=DIRECTIONS,
        film=(*watching, *take_the_wheel(learner, seed=seed)),
    )


def pilot(learner: Learner, seed: int) -> Pilot:
    """The network at the wheel. The retinas are all that reaches it."""
    noise = generator(seed, "noise")
    return lambda vans: learner.steer_all(retinas(vans, noise))


def _pushed(at_wheel: Pilot, pushes: int, seed: int) -> Recovery:
    standard = standard_recoveries(at_wheel, pushes, generator(seed, "pushes"))
    sideways = np.repeat(SIZES, pushes // 4)
    by_size = recoveries(at_wheel, sideways, sideways * TURN_A_METRE, generator(seed, "sizes"))
    return Recovery(standard, by_size.reshape(len(SIZES), -1))
