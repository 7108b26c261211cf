"""One kind of problem a task: its reader, network, loss, scores, `predict` and `explain`."""

from glassnet.tasks.predictor import Predictor
from glassnet.tasks.trained import Trained
from glassnet.tasks.verbs import evaluate, explain, load, save, train

__all__ = ["Predictor", "Trained", "evaluate", "explain", "load", "save", "train"]
