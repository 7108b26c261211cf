"""Training ALVINN on a recorded drive. Neighbouring frames are near copies, so every split is in time order."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.core.progress import note
from glassnet.core.randomness import generator, seeded
from glassnet.data import Dataset, ImageStore
from glassnet.data.images.store import announce_skipped
from glassnet.models.classifier.devices import pick_device
from glassnet.models.training import Examples, fit
from glassnet.models.training.history import History
from glassnet.models.training.scores import every_tenth
from glassnet.tasks.driving.alvinn import bump, bump_loss
from glassnet.tasks.driving.model import FRAME, SteeringModel
from glassnet.tasks.driving.recording import read_recordings
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import training_and_held_out

FEWEST_FRAMES = 10
BATCH = 64
STEPS = 1200  # about this many by default, unless that is fewer than three epochs or more than 200
SAMPLE = 5000  # frames from which the usual one is found
MARGIN = 0.95  # a recipe takes an earlier one's place only with an error below this share of its


@dataclass(frozen=True)
class Recipe:
    name: str
    mirror: bool  # also learn each frame mirrored, with the opposite steering
    decay: float  # of the hidden weights
    quantile: float  # of the steering's size; what is larger is learned as this large
    output_rate: float  # as a multiple of the hidden layer's


# People steer in jerks, which a network should not follow; a controller's smooth steering it should. Mirroring
# doubles the data, but is wrong where traffic keeps to one side or the camera is off centre.
LOOSE, CLOSE = Recipe("a loose fit", False, 20.0, 0.95, 20.0), Recipe("a close fit", False, 2.0, 1.0, 100.0)
RECIPES = (*(replace(r, name=f"{r.name} with mirrored copies", mirror=True) for r in (LOOSE, CLOSE)), LOOSE, CLOSE)


def train(
    data: Any,
    *,
    net: str = "alvinn",
    target: str | None = None,
    test: Any = None,
    epochs: int | None = None,
    learning_rate: float = 1e-3,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[SteeringModel], None] | None = None,
) -> TrainingRun:
    """Learn the steering from the frames. Unless there is a test split, the last fifth is held out and scored.

    Each recipe is first tried on the start of the training frames and scored on their end, or on `val` if there
    is a test split too. The best then learns from them all.
    """
    if net != "alvinn":
        raise InputError(f"The steering task has one network, so --net cannot be {net!r}. Give --net alvinn.")
    where = pick_device(device)
    frames, val, held, split = _read(data, test, target)
    straight, started = _straight(frames), time.perf_counter()

    def learned(recipe: Recipe, part: ImageStore, *, final: bool = False) -> TrainingRun:
        sizes = np.abs(part.data.columns["steering"] - straight)
        with seeded(seed):
            model = SteeringModel(straight, float(np.quantile(sizes, recipe.quantile) or sizes.max() or 1), target)
        model.module.to(where)
        keep = (lambda: on_best(model)) if on_best and final else None
        history = _fit(model, part, recipe, epochs, learning_rate, seed, keep, quiet=not final)
        return TrainingRun(model, replace(history, seconds=time.perf_counter() - started), None)

    (start, end), best, least = (frames, val) if val else _at_last_fifth(frames), RECIPES[0], np.inf
    choosing = f"the {len(end):,} val" if val else f"the last {len(end):,} training"
    for recipe in RECIPES:
        if (trial := learned(recipe, start)).history.interrupted:
            return trial
        error = trial.model.score(end, "val").rmse
        note(f"Trying {recipe.name}: RMSE {error:.4g} on {choosing} frames.")
        if error < MARGIN * least:
            best, least = recipe, error
    note(f"Training {best.name} on all {len(frames):,}.")
    trained = learned(best, frames, final=True)
    return trained if trained.history.interrupted else replace(trained, test=trained.model.score(held, split))


def _read(data: Any, test: Any, target: str | None) -> tuple[ImageStore, ImageStore | None, ImageStore, str]:
    """The frames to learn from, those to choose with, those to score, and what to call them."""
    seen, val, scored = training_and_held_out(lambda given: read_recordings(given, target=target), data, test)
    frames = _decoded(seen)
    if len(frames) < FEWEST_FRAMES:
        raise InputError(f"'{seen.origin}' has only {len(frames)} usable frames. Give at least {FEWEST_FRAMES}.")
    if scored is None:
        start, end = _at_last_fifth(frames)
        return start, None, end, "the last fifth"
    return frames, _decoded(val) if val else None, _decoded(scored[0]), scored[1]


def _decoded(recording: Dataset) -> ImageStore:
    frames = ImageStore.of(recording, FRAME)
    announce_skipped(frames.data.skipped)
    return frames


def _at_last_fifth(frames: ImageStore) -> tuple[ImageStore, ImageStore]:
    first, last = np.split(np.arange(len(frames)), [len(frames) * 4 // 5])
    return frames[first], frames[last]


def _straight(frames: ImageStore) -> float:
    """Zero, unless the steering never changes sign, as that of a servo from 1000 to 2000 does not."""
    steering = frames.data.columns["steering"]
    if steering.min() == steering.max():
        raise InputError(
            f"The steering in '{frames.data.origin}' is {steering[0]:g} in all {len(frames):,} training frames, "
            "so there is nothing to learn. Record a drive with some bends."
        )
    if steering.min() < 0 < steering.max():
        return 0.0
    note(f"The steering never changes sign, so its median, {np.median(steering):.4g}, is taken as straight ahead.")
    return float(np.median(steering))


def _fit(
    model: SteeringModel,
    frames: ImageStore,
    recipe: Recipe,
    epochs: int | None,
    learning_rate: float,
    seed: int,
    on_best: Callable[[], None] | None,
    *,
    quiet: bool,
) -> History:
    net, examples = model.module, _examples(model, frames, recipe.mirror)
    retinas, steering = examples.take(generator(seed, "usual").permutation(examples.count)[:SAMPLE])
    with torch.no_grad():  # it starts as a network that ignores the frame, and learns only from how frames differ
        net.usual.copy_(net.levels(retinas.to(model.device)).mean(dim=0))
        net.output.bias.copy_(bump(steering).mean(dim=0).logit(eps=1e-3))
    groups = [
        {"params": net.hidden.parameters(), "lr": learning_rate, "weight_decay": recipe.decay},
        {"params": net.output.parameters(), "lr": learning_rate * recipe.output_rate, "weight_decay": 0.0},
    ]
    epochs = epochs or int(np.clip(ceil(STEPS * BATCH / examples.count), 3, 200))
    return fit(
        net,
        examples,
        None,
        loss=bump_loss,
        optimizers=[torch.optim.AdamW(groups, fused=True)],
        epochs=epochs,
        batch_size=BATCH,
        seed=seed,
        on_best=on_best,
        on_epoch=(lambda *_: None) if quiet else every_tenth(epochs),
    )


def _examples(model: SteeringModel, frames: ImageStore, mirror: bool) -> Examples:
    """Rows past the last frame are the mirrored copies."""
    scaled = ((frames.data.columns["steering"] - model.straight) / model.reach).clip(-1, 1)
    steering = torch.from_numpy(scaled).float()

    def take(rows: np.ndarray) -> tuple[Tensor, Tensor]:
        copies, rows = torch.from_numpy(rows >= len(frames)), rows % len(frames)
        retinas = frames.pixels(rows)
        retinas[copies] = retinas[copies].flip(-1)
        return retinas, torch.where(copies, -steering[rows], steering[rows])

    return Examples(len(frames) * (1 + mirror), take)
