"""The one training loop."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf, isfinite

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from glassnet.errors import InputError
from glassnet.progress import note, track
from glassnet.randomness import generator, seeded
from glassnet.results import History

Measure = Callable[[Tensor, Tensor], Tensor]  # of outputs and truths; the batch's mean
WARM_UP = 0.1  # the share of steps over which the learning rate rises, before it falls to 0


class Diverged(InputError):
    """The loss became NaN or infinite."""


@dataclass(frozen=True)
class Examples:
    count: int
    take: Callable[[np.ndarray], tuple[Tensor, Tensor]]  # rows -> inputs, truths

    def batches(self, order: np.ndarray, size: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
        """Of near-equal size: 65 rows are 33 and 32, since batch norm cannot learn from a batch of one."""
        for rows in np.array_split(order, ceil(self.count / size)):
            inputs, truths = self.take(rows)
            yield inputs.to(device), truths.to(device)


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.argmax(1) == labels).float().mean()


def fit(
    module: nn.Module,
    training: Examples,
    validation: Examples | None,
    *,
    loss: Measure,
    optimizers: Sequence[Optimizer],
    epochs: int,
    batch_size: int,
    seed: int,
    metrics: Mapping[str, Measure] | None = None,
    forward: Callable[[Tensor], Tensor] | None = None,
    perturb: Callable[[Tensor, Tensor], Tensor] | None = None,
    on_best: Callable[[], None] | None = None,
    fine_tune: bool = False,
) -> History:
    """Train `module` in place, and leave it in eval mode with the weights of its lowest validation loss.

    `perturb(inputs, truths)` edits each training batch. `on_best` is called while the module holds new
    best weights. With `fine_tune`, the starting weights compete too and batch-norm statistics stay as
    they are. Ctrl-C ends training early, once there are best weights to keep.
    """
    started, device = time.perf_counter(), next(module.parameters()).device
    run, measures = forward or module, {"loss": loss, **(metrics or {})}
    steps = ceil(training.count / batch_size)
    schedules = [_rise_and_fall(optimizer, epochs * steps) for optimizer in optimizers]
    history: dict[str, list[float]] = defaultdict(list)
    best: tuple[float, int, dict[str, Tensor]] = (inf, 0, {})  # loss, epoch, weights
    interrupted = False

    def train(epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
        _set_training(module, fine_tune)
        order = generator(seed, "epoch", epoch).permutation(training.count)
        for inputs, truths in track(
            training.batches(order, batch_size, device), f"Epoch {epoch}/{epochs}", total=steps
        ):
            outputs = run(perturb(inputs, truths) if perturb else inputs)
            module.zero_grad()
            loss(outputs, truths).backward()
            for schedule in schedules:
                schedule.optimizer.step()
                schedule.step()
            yield outputs.detach(), truths

    @torch.no_grad()
    def validate(examples: Examples) -> Iterator[tuple[Tensor, Tensor]]:
        module.eval()
        for inputs, truths in examples.batches(np.arange(examples.count), batch_size, device):
            yield run(inputs), truths

    try:
        with seeded(seed), torch.enable_grad():
            for epoch in range(0 if fine_tune and validation else 1, epochs + 1):
                scores = _means(train(epoch), measures) if epoch else {}
                if validation:
                    scores |= {f"val_{k}": v for k, v in _means(validate(validation), measures).items()}
                _refuse_divergence(scores, epoch)
                note(f"Epoch {epoch}/{epochs}  " + "  ".join(f"{k} {v:.4f}" for k, v in scores.items()))
                for name, value in scores.items() if epoch else ():
                    history[name].append(value)
                if (score := scores.get("val_loss", -epoch)) < best[0]:
                    best = (score, epoch, copy.deepcopy(module.state_dict()))
                    if on_best:
                        on_best()
    except KeyboardInterrupt:
        if not best[2]:
            raise
        interrupted = True
    if best[2]:
        module.load_state_dict(best[2])
    module.eval().zero_grad()
    return History(dict(history), best[1], time.perf_counter() - started, interrupted)


def _rise_and_fall(optimizer: Optimizer, steps: int) -> torch.optim.lr_scheduler.LambdaLR:
    steps = max(steps, 1)
    return torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP))
    )


def _set_training(module: nn.Module, fine_tune: bool) -> None:
    module.train()
    for layer in module.modules():
        if fine_tune and isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.eval()


def _means(batches: Iterator[tuple[Tensor, Tensor]], measures: Mapping[str, Measure]) -> dict[str, float]:
    totals, count = torch.zeros(len(measures)), 0
    for outputs, truths in batches:  # summed on the device, which is not waited for until the end
        values = torch.stack([measure(outputs, truths) for measure in measures.values()])
        totals, count = totals.to(values.device) + values * len(truths), count + len(truths)
    return dict(zip(measures, (totals / count).tolist(), strict=True))


def _refuse_divergence(scores: dict[str, float], epoch: int) -> None:
    if not all(map(isfinite, scores.values())):
        raise Diverged(
            f"The loss became NaN or infinite in epoch {epoch}, so training stopped. The likely cause is a "
            "learning rate that is too high; try a lower --learning-rate."
        )
