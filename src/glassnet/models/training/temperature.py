"""Temperature scaling."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import nn

FEWEST_CALIBRATING = 20  # held-out examples


def best_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """By likelihood (Guo et al., 2017). One imagined mistake keeps it above 0 for a model that makes none."""
    logits = logits.astype(float)
    doubt, spread = 1 / (len(labels) + 2), np.log(logits.std(1).mean() + 1e-12)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -float((1 - doubt) * logs[np.arange(len(labels)), labels].mean() + doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(spread - 6, spread + 6)).x))


@torch.no_grad()
def calibrate(head: nn.Module, logits: np.ndarray, labels: np.ndarray) -> None:
    """Scale the last layer so that it is as sure as it is right about these held-out examples. No answer changes."""
    temperature = best_temperature(logits, labels)
    for parameter in head.parameters():
        parameter.div_(temperature)
