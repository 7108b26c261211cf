"""ALVINN beside whoever holds the wheel."""

import copy
import threading
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from glassnet.core.progress import track
from glassnet.lab.jobs import Jobs
from glassnet.lab.schemas import Schema, exact, rounded
from glassnet.lab.sessions import SessionStore
from glassnet.lessons.driving import Learner, RoadEnv
from glassnet.lessons.driving.rides import PUSH
from glassnet.lessons.driving.van import FPS, VERGE
from glassnet.render.pictures import data_uri, picture


class Teaching(Schema):
    recovery: bool


class Moment(Teaching):
    wheel: Literal["you", "driver", "alvinn"]
    steering: Annotated[float, Field(ge=-1, le=1)] = 0
    push: Literal[-1, 0, 1] = 0


class Ride:
    def __init__(self) -> None:
        self.road, self.learner, self.lock = RoadEnv("rgb_array"), Learner(), threading.Lock()
        self.retina, self.info = self.road.reset(seed=0)
        self.departures, self.steering, self.with_recovery = 0, 0.0, 0

    def step(self, moment: Moment) -> None:
        """ALVINN learns from whoever else is steering."""
        if moment.push:
            self.retina, self.info = self.road.push(moment.push * PUSH[0], moment.push * PUSH[1])
        if moment.wheel == "alvinn":
            self.steering = self.learner.steer(self.retina)
        else:
            self.steering = moment.steering if moment.wheel == "you" else self.info["driver"]
            self.learner.recovery = moment.recovery
            self.with_recovery += moment.recovery
            self.learner.watch(self.retina, self.steering)
        self.retina, _, departed, _, self.info = self.road.step(self.steering)
        if departed:
            self.departures += 1
            self.retina, self.info = self.road.put_back()

    def view(self) -> dict[str, Any]:
        weights = self.learner.net.hidden_weights()
        return {
            "photo": data_uri(self.road.render(), side=400),
            "retina": exact(picture(self.retina)),
            "weights": rounded(weights / abs(weights).max()),
            "outputs": rounded(self.learner.outputs(self.retina)),
            "steering": self.steering,
            "offset": self.info["offset"],
            "verge": VERGE,
            "miles": self.info["miles"],
            "departures": self.departures,
            "watched": self.learner.frames / FPS,
            "with_recovery": self.with_recovery / FPS,
            "fps": FPS,
        }


def routes(jobs: Jobs) -> APIRouter:
    router, rides = APIRouter(prefix="/drive"), SessionStore[Ride]("ride", 8)

    @router.post("")
    def start() -> dict[str, Any]:
        ride = Ride()
        return {**ride.view(), "ride": rides.add(ride)}

    @router.post("/{name}/step")
    def step(name: str, moment: Moment) -> dict[str, Any]:
        with (ride := rides[name]).lock:
            ride.step(moment)
            return ride.view()

    @router.post("/{name}/minute")
    def ride_a_minute(name: str, asked: Teaching) -> dict[str, Any]:
        ride, moment = rides[name], Moment(wheel="driver", recovery=asked.recovery)

        def work() -> dict[str, Any]:
            """On a copy, so that Cancel leaves the ride as it was."""
            with ride.lock:
                ahead = copy.deepcopy(ride, {id(ride.lock): ride.lock})
            for _ in track(range(60 * FPS), "Watching the driver"):
                ahead.step(moment)
            with ride.lock:
                vars(ride).update(vars(ahead))
                return ride.view()

        return jobs.start("Watching the driver", work)

    return router
