"""A small dense network on points in a plane."""

import copy
import threading
from typing import Annotated, Any, Literal

import numpy as np
import torch
from fastapi import APIRouter
from pydantic import Field

from glassnet.core.errors import InputError, choose
from glassnet.core.randomness import generator
from glassnet.keras.optimizers import SGD
from glassnet.keras.sequential import Sequential, trace
from glassnet.lab.schemas import Schema, plane, rounded
from glassnet.lab.sessions import SessionStore
from glassnet.models.layers import Dense, Dropout, Input

POINTS, SIDE, UNIT_SIDE = 150, 48, 16
MOST_STEPS = 1000  # in one request
Place = Annotated[float, Field(ge=-1, le=1)]


def _xor(along: np.ndarray, labels: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    signs = np.where(along < 0.5, -1, 1)
    return draws.uniform(0.1, 0.85, (len(labels), 2)) * np.stack([signs, signs * (1 - 2 * labels)], axis=1)


def _polar(radius: np.ndarray, turns: np.ndarray) -> np.ndarray:
    return np.stack([radius * np.cos(2 * np.pi * turns), radius * np.sin(2 * np.pi * turns)], axis=1)


SHAPES = {  # of a place along the shape from 0 to 1, the label, and random draws
    "xor": _xor,
    "circles": lambda along, labels, draws: _polar(0.75 - labels * draws.uniform(0.35, 0.7, len(labels)), along),
    "moons": lambda along, labels, _: (
        _polar(0.55 + 0 * along, (along + labels) / 2) + np.outer(labels - 0.5, [0.55, 0.3])
    ),
    "spiral": lambda along, labels, _: _polar(0.12 + 0.78 * along, 1.2 * along + labels / 2),
    "overlap": lambda _, labels, draws: draws.normal(0, 0.3, (len(labels), 2)) + (labels[:, None] - 0.5) * 0.45,
}


class Design(Schema):
    points: Annotated[list[tuple[Place, Place, Literal[0, 1]]], Field(max_length=1000)]
    hidden: Annotated[list[Annotated[int, Field(ge=1, le=8)]], Field(max_length=4)]
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    optimizer: Literal["adam", "sgd"] = "adam"
    dropout: Annotated[float, Field(ge=0, le=0.8)] = 0
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0


class Pace(Schema):
    learning_rate: Annotated[float, Field(gt=0, le=10)]
    batch_size: Annotated[int, Field(ge=1, le=1000)] = 16
    epochs: Annotated[int, Field(ge=1, le=50)] = 1
    point: Annotated[int, Field(ge=0)] | None = None  # to step through; by default the one with the highest loss


class Network:
    def __init__(self, design: Design) -> None:
        rows = np.array(design.points, dtype=np.float32).reshape(-1, 3)
        if len(np.unique(rows[:, 2])) < 2:
            raise InputError("The network needs points of both colours. Add some, or choose a shape.")
        self.held = (np.arange(len(rows)) % 3 == 2) & (len(rows) >= 12)  # every third judges, and never trains
        self.training, self.validation = ((part[:, :2], part[:, 2]) for part in (rows[~self.held], rows[self.held]))
        hidden = [x for width in design.hidden for x in (Dense(width, design.activation), Dropout(design.dropout))]
        self.model = Sequential([Input((2,)), *hidden, Dense(1, "sigmoid")], seed=design.seed)
        self.model.compile(design.optimizer, "binary_crossentropy", metrics=["accuracy"])
        self.rows, self.epoch, self.lock = rows, 0, threading.Lock()

    def train(self, pace: Pace) -> None:
        if pace.epochs * -(-len(self.training[1]) // pace.batch_size) > MOST_STEPS:
            raise InputError(f"That is more than {MOST_STEPS:,} steps at once. Ask for fewer epochs.")
        self.model.optimizer.learning_rate = pace.learning_rate
        self.model.fit(*self.training, batch_size=pace.batch_size, epochs=pace.epochs, verbose=0)
        self.epoch += pace.epochs

    def step(self, pace: Pace, *, apply: bool) -> dict[str, Any]:
        """One example's step, laid open. It is plain descent, so that the update follows from the δ that is shown."""
        chosen = self.rows[~self.held] if pace.point is None else self.rows[pace.point :][:1]
        if not len(chosen):
            raise InputError("That point is gone. Choose another.")
        worst = chosen[np.abs(self.model.predict(chosen[:, :2], 1000, verbose=0)[:, 0] - chosen[:, 2]).argmax()]
        plain = copy.deepcopy(self.model)
        plain.compile(SGD(pace.learning_rate), "binary_crossentropy")
        traced = trace(plain, worst[:2], worst[2])
        if apply:
            self.model.set_weights([w for layer in traced.layers for w in (layer.new_weights, layer.new_biases)])
        return traced.to_dict()

    @torch.no_grad()
    def view(self) -> dict[str, Any]:
        model = self.model.eval()
        outputs = zip(model.layers, model.outputs(torch.from_numpy(points := plane(-1, 1, UNIT_SIDE))), strict=True)
        units = [points, *(output.numpy() for layer, output in outputs if isinstance(layer, Dense))]
        parts = {"training": self.training, "validation": self.validation}
        scores = {k: model.evaluate(*part, batch_size=1000, verbose=0) for k, part in parts.items() if len(part[1])}
        return {
            "epoch": self.epoch,
            "held": self.held.tolist(),
            "scores": {name: {"loss": loss, "accuracy": right} for name, (loss, right) in scores.items()},
            "plane": rounded(model(torch.from_numpy(plane(-1, 1, SIDE))).view(SIDE, SIDE)),
            "units": [rounded(layer.T.reshape(-1, UNIT_SIDE, UNIT_SIDE)) for layer in units],
            "weights": list(map(rounded, model.get_weights()[::2])),
        }


def routes() -> APIRouter:
    router, networks = APIRouter(prefix="/network"), SessionStore[Network]("network", 64)

    @router.post("/shapes/{name}")
    def shape(name: str) -> list:
        draws, labels = generator(0, name), np.arange(POINTS) % 2
        points = choose(SHAPES, name, "shape")(draws.random(POINTS), labels, draws) + draws.normal(0, 0.03, (POINTS, 2))
        return [[*point, label] for point, label in zip(rounded(points.clip(-1, 1)), labels.tolist(), strict=True)]

    @router.post("")
    def create(design: Design) -> dict[str, Any]:
        network = Network(design)
        return {**network.view(), "network": networks.add(network)}

    @router.post("/{name}/{action}")
    def act(name: str, action: Literal["train", "trace", "update", "view"], pace: Pace) -> dict[str, Any]:
        with (network := networks[name]).lock:
            if action == "train":
                network.train(pace)
            traced = None if action in ("train", "view") else network.step(pace, apply=action == "update")
            return {**network.view(), "trace": traced}

    return router
