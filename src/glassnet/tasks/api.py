"""`gn.train`, `gn.load`, `gn.save`, `gn.evaluate` and `gn.explain`, for a model of any task."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import torch

from glassnet import attribution
from glassnet.core.errors import InputError, choose
from glassnet.core.files import PathLike, check_output
from glassnet.data.dataset import Kind
from glassnet.data.images.frame import Size
from glassnet.models import loading
from glassnet.models.classifier import Classifier, Preprocess
from glassnet.models.classifier.devices import pick_device
from glassnet.models.layers import Stack
from glassnet.models.loading.model_file import read_header, reading, restore, task_of
from glassnet.models.training.checkpoint import Checkpoint, checkpointing
from glassnet.tasks.image.model import ImageModel
from glassnet.tasks.predictor import Commands, Predictor
from glassnet.tasks.registry import TASKS, call, guess_task
from glassnet.tasks.result import TrainingRun


def train(
    data: Any,
    *,
    task: str | None = None,
    net: str | Sequence[int] | None = None,
    target: str | None = None,
    outputs: Kind | None = None,
    test: Any = None,
    epochs: int | None = None,
    size: int | Sequence[int] | None = None,
    learning_rate: float | None = None,
    augment: bool | None = None,
    adversarial: float | None = None,
    kind: str | None = None,
    text: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    missing: str | Sequence[str] | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    on_best: Callable[[Any], object] | None = None,
    seed: int | None = None,
    device: str | torch.device | None = None,
) -> TrainingRun:
    """Train a new model. What is left out takes the task's default; an option of another task is refused.

    Args:
        task: `image`, `table`, `steering`, `translate`, `caption` or `video`. By default the data and `net` tell it.
        net: `cnn`, `lee`, `timm:NAME`, `alvinn`, or the sizes of dense layers.
        target: The column to predict. For a table, `kind` says whether it holds `classes` or a `number`; `text` and
            `ignore` name other columns, and `missing` the values that mean no target.
        outputs: For images: `classes`, `multi-label` or `regression`, where the data does not tell.
        test: Data to score on, in place of the `test` split.
        adversarial: The budget of adversarial training; `augment` adds corruptions.
        checkpoint: A file that is written after each epoch, and from which `resume` goes on.

    It returns `.model`, its `.history`, and its `.test` scores.

    Examples:
        >>> gn.train("digits", net="32", epochs=3).test.accuracy > 0.8
        True
    """
    options = _others(locals(), "data", "task", "checkpoint", "resume")
    if resume and checkpoint is None:
        raise InputError("resume needs the file to go on from. Pass checkpoint= as well.")
    task = task or guess_task(data, options.get("net"), target)
    chosen = choose(TASKS, task, "task")
    if learning_rate is not None and not learning_rate > 0:
        raise InputError(f"The learning rate is {learning_rate}. Give a number above 0.")
    if epochs is not None and epochs < (fewest := chosen.fewest_epochs(net)):
        raise InputError(f"Cannot train for {epochs} epochs. Give --epochs {fewest} or more.")
    given = sorted((k, v) for k, v in options.items() if k not in ("on_best", "test", "device"))
    recipe = ", ".join(f"{name}={value!r}" for name, value in [("task", task), *given])
    keeping = (
        checkpointing(Checkpoint(check_output(checkpoint), recipe, resume=resume)) if checkpoint else nullcontext()
    )
    with torch.inference_mode(False), keeping:
        return call(chosen.train(), task, data, options)


def load(
    model: Any,
    *,
    weights: PathLike | None = None,
    classes: Sequence[str] | None = None,
    outputs: Kind | None = None,
    preprocess: Preprocess | None = None,
    size: int | Size | None = None,
    resize: int | Size | Literal["own"] | None = "own",
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    scale: float | None = None,
    channels: int | None = None,
    order: Literal["rgb", "bgr"] | None = None,
    layout: Literal["nchw", "nhwc"] | None = None,
    letterbox: bool | None = None,
    cover: bool | None = None,
    fill: tuple[int, int, int] | None = None,
    interpolation: str | None = None,
    floor_crop: bool | None = None,
    bits: int | None = None,
    page: str | None = None,
    trust_preprocess: bool | None = None,
    device: str | torch.device | None = None,
    seed: int = 0,
) -> Any:
    """Open a model. `size` to `page` change single fields of its `Preprocess`.

    Args:
        model: A file of ours, `timm:NAME`, `hf:NAME`, `torchvision:NAME`, `file.py:factory`, a state dict, a Keras,
            ONNX or TFLite file, an `nn.Module`, a Keras model or a function.
        weights: A state dict to load into it.
        classes: The names of its outputs, in order.
        outputs: `classes`, `multi-label` or `regression`, where neither the model nor the data tells.
        preprocess: All the preprocessing, in place of its own.
        trust_preprocess: Do not test a preprocessing that did not come with the weights against other usual ones.

    It returns a `Classifier`, or the model of another task from a file of ours.

    Examples:
        >>> gn.load(clf.module(), size=12, mean=0.3, std=0.4).frame.size
        (12, 12)
    """
    settings = _others(locals(), "model", "device", "seed", "resize")
    settings.update({} if resize == "own" else {"resize": resize})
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
    """Write a file that predicts by itself.

    Examples:
        >>> gn.save(clf, "digits.safetensors").name
        'digits.safetensors'
    """
    return model.save(path) if isinstance(model, Predictor) else loading.save(model, path)


def evaluate(
    model: Classifier | Stack | Predictor, data: Any, *, target: str | None = None, beam: int | None = None
) -> Any:
    """Score a model on the data's `test` split, else its `val` split, else all of it.

    Args:
        target: The column that holds the truth.
        beam: The width of the search, for sentences.

    It returns `.accuracy`, `.balanced_accuracy`, `.auc` and `.recalls`; for several labels `.macro_auc` and
    `.by_output`; for numbers `.rmse` and `.r2`; for sentences `.bleu`.

    Examples:
        >>> gn.evaluate(clf, "digits").accuracy > 0.9
        True
    """
    found = commands(model)
    return call(found.evaluate, found.task, data, {"target": target, "beam": beam})


def explain(
    model: Classifier | Stack | Predictor,
    inputs: Any,
    *,
    method: str | None = None,
    target: Any = None,
    versus: Any = None,
    layer: str | None = None,
    steps: int | None = None,
    samples: int | None = None,
    noise: float | None = None,
    segments: int | None = None,
    window: int | None = None,
    stride: int | None = None,
    baseline: str | None = None,
    beam: int | None = None,
    seed: int = 0,
) -> Any:
    """What the answers rest on: for images, a saliency map each. `layer` to `baseline` are the methods' options.

    Args:
        method: A name in `glassnet.attribution.METHODS`. By default the one that suits the model.
        target: A class's name or index, or one for each input. By default the predicted class.
        versus: Ask why the target rather than this class.

    It returns `.maps` (N x H x W, in the model's frame), `.targets`, `.method`, `.layer` and `.completeness_error`.

    Examples:
        >>> gn.explain(clf, images, method="saliency").maps.shape
        (4, 12, 12)
    """
    options = _others(locals(), "model", "inputs")
    if isinstance(model, Predictor):
        return call(model.explain, model.task, inputs, options)
    return attribution.explain(model, inputs, **options)


def _others(arguments: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Of a call's arguments, those that were given, but for these."""
    return {name: value for name, value in arguments.items() if value is not None and name not in names}


def commands(model: Classifier | Stack | Predictor) -> Commands:
    return model if isinstance(model, Predictor) else ImageModel(loading.as_classifier(model))
