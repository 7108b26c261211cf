"""The one training loop."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf, isfinite
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from glassnet.core.distributed import alone, team
from glassnet.core.errors import InputError
from glassnet.core.progress import note, track
from glassnet.core.randomness import generator, seeded
from glassnet.models.layers import BatchNormalization
from glassnet.models.training.checkpoint import Run
from glassnet.models.training.examples import Examples
from glassnet.models.training.history import History
from glassnet.models.training.parallel import averaging, follow_leader, own_share
from glassnet.models.training.scores import Measure, progress_line

WARM_UP = 0.1  # the share of steps over which the learning rate rises, before it falls to 0


class Diverged(InputError):
    """The loss became NaN or infinite."""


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
    forward: Callable[[Any], Tensor] | None = None,
    perturb: Callable[[Tensor, Tensor], Tensor] | None = None,
    on_best: Callable[[], None] | None = None,
    on_epoch: Callable[[int, dict[str, float]], bool | None] | None = None,
    fine_tune: bool = False,
    schedule: bool = True,
    keep_best: bool = True,
    clip: float | None = None,
) -> History:
    """Train `module` in place, and leave it in eval mode with the weights of its lowest validation loss.

    `perturb(inputs, truths)` edits each training batch. `on_best` is called while the module holds new
    best weights. `on_epoch(epoch, scores)` takes the place of the progress line, and stops training by
    returning True. With `fine_tune`, the starting weights compete too and batch-norm statistics stay as
    they are. Without `schedule` the learning rate is constant, and without `keep_best` the last weights
    stay. `clip` limits the gradient's norm. Ctrl-C ends training early, once there are best weights to keep.
    """
    started, device = time.perf_counter(), next(module.parameters()).device
    run, metrics, ours = forward or module, metrics or {}, team()
    learn = averaging(module, run, ours)
    steps = len(training.rows(None, batch_size))
    schedules = [_rise_and_fall(optimizer, epochs * steps) for optimizer in optimizers if schedule]
    history: dict[str, list[float]] = defaultdict(list)
    best: tuple[float, int, dict[str, Tensor]] = (inf, 0, {})  # loss, epoch, weights
    interrupted, first = False, 0 if fine_tune and validation else 1
    saving = Run([module, *optimizers, *schedules], device)

    def batches(epoch: int) -> Iterator[tuple[Any, Tensor, float]]:
        shares = [own_share(rows, ours) for rows in training.rows(generator(seed, "epoch", epoch), batch_size)]
        for rows, weight in track(shares, f"Epoch {epoch}/{epochs}"):
            inputs, truths = training.batch(rows, device)
            if epoch == 1:
                saving.saw(inputs, truths)
            yield inputs, truths, weight

    def train(epoch: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        _set_training(module, fine_tune)
        if ours.size > 1:  # each process draws its own dropout and augmentation
            torch.manual_seed(int(generator(seed, "process", ours.rank, epoch).integers(2**63)))
        for inputs, truths, weight in batches(epoch):
            outputs = learn(perturb(inputs, truths) if perturb else inputs)
            module.zero_grad()
            ((value := loss(outputs, truths)) * weight).backward()
            if clip:
                nn.utils.clip_grad_norm_(module.parameters(), clip)
            for optimizer in optimizers:
                optimizer.step()
            for rate in schedules:
                rate.step()
            yield value.detach(), outputs.detach(), truths
        follow_leader(module, ours)

    @torch.no_grad()
    def validate(examples: Examples) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        module.eval()
        every = examples.rows(None, batch_size)
        for rows in every[ours.share(len(every))] if len(every) >= ours.size else every:
            inputs, truths = examples.batch(rows, device)
            outputs = run(inputs)
            yield loss(outputs, truths), outputs, truths

    try:
        with seeded(seed), torch.enable_grad():
            if saved := saving.resume(batches(1)):
                first, best, history = saved["epoch"] + 1, saved["best"], defaultdict(list, saved["history"])
                note(f"Going on after epoch {saved['epoch']}.")
            for epoch in range(first, epochs + 1):
                scores = _means(train(epoch), metrics) if epoch else {}
                if validation:
                    scores |= {f"val_{k}": v for k, v in _means(validate(validation), metrics).items()}
                _refuse_divergence(scores, epoch)
                for name, value in scores.items() if epoch else ():
                    history[name].append(value)
                if not keep_best:
                    best = (inf, epoch, {})
                elif (score := scores.get("val_loss", -epoch)) < best[0]:
                    best = (score, epoch, copy.deepcopy(module.state_dict()))
                if epoch:
                    saving.keep(epoch=epoch, best=best, history=dict(history))
                if on_best and keep_best and best[1] == epoch and ours.leads:
                    with alone():
                        on_best()
                if on_epoch is None:
                    note(progress_line(epoch, epochs, scores))
                elif on_epoch(epoch, scores):
                    break
    except KeyboardInterrupt:
        if not best[2]:
            raise
        interrupted = True
        saving.write()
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
        if fine_tune and isinstance(layer, nn.modules.batchnorm._BatchNorm | BatchNormalization):
            layer.eval()


def _means(batches: Iterator[tuple[Tensor, Tensor, Tensor]], metrics: Mapping[str, Measure]) -> dict[str, float]:
    totals, count = torch.zeros(len(metrics) + 1), 0
    for loss, outputs, truths in batches:  # summed on the device, which is not waited for until the end
        values = torch.stack([loss, *(measure(outputs, truths) for measure in metrics.values())])
        totals, count = totals.to(values.device) + values * len(truths), count + len(truths)
    *sums, count = team().summed(torch.cat([totals, totals.new_tensor([count])])).tolist()
    return {name: total / count for name, total in zip(("loss", *metrics), sums, strict=True)}


def _refuse_divergence(scores: dict[str, float], epoch: int) -> None:
    if not all(map(isfinite, scores.values())):
        raise Diverged(
            f"The loss became NaN or infinite in epoch {epoch}, so training stopped. The likely cause is a "
            "learning rate that is too high; try a lower --learning-rate."
        )
