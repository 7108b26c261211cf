"""`gn.train`, `gn.load`, `gn.save`, `gn.evaluate` and `gn.explain`, for a model of any task."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from glassnet import attribution
from glassnet.core.errors import InputError, choose
from glassnet.core.files import PathLike, check_output
from glassnet.models import loading
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import pick_device
from glassnet.models.layers import Stack
from glassnet.models.loading.model_file import read_header, reading, restore, task_of
from glassnet.models.training.checkpoint import Checkpoint, checkpointing
from glassnet.tasks.image.model import ImageModel
from glassnet.tasks.predictor import Commands, Predictor
from glassnet.tasks.registry import TASKS, call, guess_task
from glassnet.tasks.result import TrainingRun


def train(
    data: Any, *, task: str | None = None, checkpoint: PathLike | None = None, resume: bool = False, **options: Any
) -> TrainingRun:
    """Train a new model. Without `task`, the data and `net` tell it. `options` are the task's own.

    The file `checkpoint` is written after each epoch, and `resume` goes on from it.
    """
    if resume and checkpoint is None:
        raise InputError("resume needs the file to go on from. Pass checkpoint= as well.")
    task = task or guess_task(data, options.get("net"), options.get("target"))
    kind = choose(TASKS, task, "task")
    if options.get("learning_rate") is not None and not options["learning_rate"] > 0:
        raise InputError(f"The learning rate is {options['learning_rate']}. Give a number above 0.")
    if options.get("epochs") is not None and options["epochs"] < (fewest := kind.fewest_epochs(options.get("net"))):
        raise InputError(f"Cannot train for {options['epochs']} epochs. Give --epochs {fewest} or more.")
    given = sorted((k, v) for k, v in options.items() if v is not None and k not in ("on_best", "test", "device"))
    recipe = ", ".join(f"{name}={value!r}" for name, value in [("task", task), *given])
    keeping = (
        checkpointing(Checkpoint(check_output(checkpoint), recipe, resume=resume)) if checkpoint else nullcontext()
    )
    with torch.inference_mode(False), keeping:
        return call(kind.train(), task, data, options)


def load(model: Any, *, device: str | torch.device | None = None, seed: int = 0, **settings: Any) -> Any:
    """A `Classifier` for any image model (see `glassnet.loading.load` for `settings`), or the model of
    another task from a file of ours."""
    task = task_of(Path(model)) if isinstance(model, str | os.PathLike) else "image"
    if task == "image":
        return loading.load(model, device=device, seed=seed, **settings)
    if task not in TASKS:
        raise InputError(f"'{model}' is a model of the task {task!r}, which this glassnet lacks. Upgrade glassnet.")
    if given := [name for name, value in settings.items() if value is not None]:
        raise InputError(f"'{model}' is a {task} model, and holds all its own settings. Leave out --{given[0]}.")
    path, kind = Path(model), TASKS[task].model_class()
    with reading(path):
        saved = read_header(path)["settings"]
        loaded = restore(path, lambda: kind.build(saved), lambda built: built.module)
    loaded.module.to(pick_device(device)).eval()
    loaded.name = str(path)
    return loaded


def save(model: Classifier | Stack | Predictor, path: PathLike) -> Path:
    """Write a file that predicts by itself."""
    return model.save(path) if isinstance(model, Predictor) else loading.save(model, path)


def evaluate(model: Classifier | Stack | Predictor, data: Any, **options: Any) -> Any:
    """The model's scores on the data's `test` split, else its `val` split, else all of it."""
    found = commands(model)
    return call(found.evaluate, found.task, data, options)


def explain(model: Classifier | Stack | Predictor, inputs: Any, **options: Any) -> Any:
    """What the answers rest on. For images, a heat map each: see `glassnet.attribution.explain`."""
    if isinstance(model, Predictor):
        return call(model.explain, model.task, inputs, options)
    return attribution.explain(model, inputs, **options)


def commands(model: Classifier | Stack | Predictor) -> Commands:
    return model if isinstance(model, Predictor) else ImageModel(loading.as_classifier(model))
