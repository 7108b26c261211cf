"""The kinds of problem that `train` can learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from glassnet.data import Data
from glassnet.errors import choose
from glassnet.tasks import image
from glassnet.tasks.evaluating import evaluate
from glassnet.tasks.trained import Trained

__all__ = ["TASKS", "Task", "Trained", "evaluate", "train"]


@dataclass(frozen=True)
class Task:
    train: Callable[..., Trained]
    default_net: str


TASKS = {"image": Task(image.train, default_net="cnn")}


def train(data: Data, *, task: str = "image", net: str | None = None, **options: Any) -> Trained:
    """Train a new model. `options` are the task's own; see `glassnet.tasks.image.train`."""
    chosen = choose(TASKS, task, "task")
    return chosen.train(data, net=net or chosen.default_net, **options)
