"""One kind of problem a task: its reader, network, loss, scores, `predict` and `explain`."""

from glassnet.tasks.api import evaluate, explain, load, save, train
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.result import TrainingRun

__all__ = ["Predictor", "TrainingRun", "evaluate", "explain", "load", "save", "train"]
