from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from glassnet.attacks.search import Search

CHECKPOINTS = (0.22, 0.41, 0.57, 0.7, 0.8, 0.87, 0.93, 0.99)  # shares of the steps, from the paper
RIVALS = 9
SPREAD = 3.0  # the clean logits' standard deviation, once scaled


def apgd(search: Search, steps: int = 100) -> None:
    """Auto-PGD (Croce and Hein, 2020): against all the other classes at once, then toward each near rival in turn.

    The paper's DLR loss needs four classes and its cross-entropy fails on large logits. Here the logits are scaled
    to one spread, and a rival is pursued by the plain difference of two of them.
    """
    with torch.no_grad():
        clean = search.model(search.pixels)
    scale = SPREAD / clean.std(dim=1, keepdim=True).clamp_min(1e-20)

    def log_odds(logits: Tensor, rows: Tensor) -> Tensor:
        own, scaled = (search.labels if search.targets is None else search.targets)[rows, None], logits * scale[rows]
        odds = scaled.gather(1, own)[:, 0] - scaled.scatter(1, own, -torch.inf).logsumexp(1)
        return odds if search.targets is None else -odds

    def lead_over(rivals: Tensor, logits: Tensor, rows: Tensor) -> Tensor:
        return (logits.gather(1, search.labels[rows, None]) - logits.gather(1, rivals[rows, None]))[:, 0]

    _descend(search, log_odds, steps)
    if search.targets is not None:
        _descend(search, search.margin, steps)
        return
    others = clean.scatter(1, search.labels[:, None], -torch.inf)
    for turn, rivals in enumerate(others.topk(min(RIVALS, clean.shape[1] - 1)).indices.T):
        _descend(search, partial(lead_over, rivals), steps if turn == 0 else max(steps // 3, 1))


def _descend(search: Search, loss: Callable[[Tensor, Tensor], Tensor], steps: int) -> None:
    """With momentum. Where progress stalls, the stride is halved and the image goes back to its best point."""
    rows = search.standing
    if len(rows) == 0:
        return
    current = search.pixels.clone()
    current[rows] = search.random_start(rows)
    previous, best, best_down = current.clone(), current.clone(), torch.zeros_like(current)
    lowest, last, at_checkpoint = (current.new_full((len(current),), torch.inf) for _ in range(3))
    stride, gains = torch.full_like(lowest, 2 * search.epsilon), torch.zeros_like(lowest)
    halved, checkpoints, since = torch.zeros_like(search.fallen), {int(share * steps) for share in CHECKPOINTS}, 0
    for step in range(steps + 1):
        losses, down = search.descend(current[rows], rows, loss)
        better = losses < lowest[rows]
        best[rows[better]], best_down[rows[better]] = current[rows[better]], down[better]
        gains[rows] += losses < last[rows]
        lowest[rows], last[rows] = lowest[rows].minimum(losses), losses
        if step > 0 and step in checkpoints:
            halved = (gains < 0.75 * (step - since)) | (~halved & (lowest >= at_checkpoint))
            stride[halved] /= 2
            current[halved] = previous[halved] = best[halved]
            down[halved[rows]] = best_down[rows[halved[rows]]]
            at_checkpoint, gains, since = lowest.clone(), torch.zeros_like(gains), step
        here = current[rows]
        ahead = search.project(here + stride[rows].view(-1, 1, 1, 1) * down, rows)
        if step > 0:
            ahead = search.project(here + 0.75 * (ahead - here) + 0.25 * (here - previous[rows]), rows)
        previous[rows], current[rows] = here, ahead
        if len(rows := search.standing) == 0:
            return
