from bisect import bisect_left

import numpy as np
import torch
from torch import Tensor

from glassnet.attacks.search import Search, length, unit

FIRST_SHARE = 0.8  # of the image, covered by the first squares
HALVINGS = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)  # shares of the queries, from the paper


@torch.no_grad()
def square(search: Search, steps: int = 2000) -> None:
    """Repaint one random square at a time, and keep what helps (Andriushchenko et al., 2020). It asks only for
    scores. In L2 each square gets a bump, not the paper's pair of windows."""
    rows, (channels, height, width) = search.standing, search.pixels.shape[1:]
    stripes = np.stack([draws.choice((-1, 1), (channels, 1, width)) for draws in search.draws])
    changes = search.pixels.new_tensor(stripes).repeat(1, 1, height, 1)
    lowest = search.pixels.new_full((len(changes),), torch.inf)
    for step in range(steps):
        share = FIRST_SHARE / 2 ** bisect_left(HALVINGS, step / steps)
        side = min(max(round((share * height * width) ** 0.5), 1), height, width)
        tried = _repainted(search, changes[rows], rows, side) if step else changes[rows]
        tried = unit(tried) if search.norm == "l2" else tried
        _, logits = search.ask(search.pixels[rows] + search.epsilon * tried, rows)
        margins = search.margin(logits, rows)
        better = margins < lowest[rows]
        changes[rows[better]], lowest[rows[better]] = tried[better], margins[better]
        if len(rows := search.standing) == 0:
            return


def _repainted(search: Search, changes: Tensor, rows: Tensor, side: int) -> Tensor:
    channels, height, width = changes.shape[1:]
    drawn = changes.new_tensor(np.stack([search.draws[row].random(2 + channels) for row in rows.tolist()]))
    y, x = (
        torch.arange(size, device=changes.device) - (at[:, None] * (size - side + 1)).floor()  # within the square
        for size, at in ((height, drawn[:, 0]), (width, drawn[:, 1]))
    )
    inside = (((y >= 0) & (y < side))[:, :, None] & ((x >= 0) & (x < side))[:, None])[:, None]
    signs = torch.where(drawn[:, 2:, None, None] < 0.5, -1.0, 1.0)
    if search.norm == "linf":
        same = ((changes == signs) | ~inside).flatten(1).all(dim=1).view(-1, 1, 1, 1)  # or the query would be wasted
        return torch.where(inside, torch.where(same, -signs, signs), changes)
    bump = (((y + 0.5) * torch.pi / side).sin()[:, :, None] * ((x + 0.5) * torch.pi / side).sin()[:, None])[:, None]
    size = length(changes * inside).clamp_min(side / (height * width) ** 0.5)
    return changes + size * unit(signs * bump * inside)
