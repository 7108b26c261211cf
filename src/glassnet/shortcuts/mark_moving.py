"""The search for a mark whose place varies: a patch that recurs in one class and not in the others."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.shortcuts.mark_fixed import Shared
from glassnet.shortcuts.mark_template import BOLD, MovingMark, best_matches, cosines, edges, length, matted

SEED_IMAGES, SEEDS = 3, 5  # patches are taken from this many images; this many by each way of choosing
REFINED = 4
LEAST_COSINE, LEAST_LEAD = 0.6, 0.1


def find_moving(own: Tensor, others: Tensor, evidence: Tensor | None) -> MovingMark | None:
    """Try the boldest patches of a few images, and those where the model's `evidence` for the class falls."""
    own, others = matted(own), matted(others)
    fields, rest = edges(own, BOLD), edges(others, BOLD)
    side = max(7, round(min(own.shape[2:]) / 9) | 1)
    bold = length(fields[:SEED_IMAGES]) ** 2
    heats = [bold] if evidence is None else [bold, bold.sqrt() * F.pad(evidence, (1, 1, 1, 1))]
    patches = torch.cat(
        [_around(fields[[i] * SEEDS], _peaks(heat[i], side), side) for heat in heats for i in range(len(bold))]
    )
    for kept in (REFINED, REFINED, 1):
        scores, places = best_matches(fields, patches)
        lead = scores.median(0).values - best_matches(rest, patches)[0].quantile(0.75, dim=0)
        best = lead.argsort(descending=True, stable=True)[:kept]
        # The mean of the better matches keeps what they share and loses the seed's own surroundings.
        better = scores[:, best].argsort(dim=0, descending=True, stable=True)[: max(4, len(own) * 2 // 3)]
        patches = torch.stack(
            [_around(fields[rows], places[rows, p], side).mean(0) for p, rows in zip(best, better.T, strict=True)]
        )
    if scores[:, best[0]].median() < LEAST_COSINE or lead[best[0]] < LEAST_LEAD:
        return None
    centred = _centred(own[better[:, 0]], places[better[:, 0], best[0]])
    y, x = (whole // 2 for whole in own.shape[2:])
    near = torch.zeros(own.shape[2:], dtype=torch.bool)
    near[max(y - 3 * side, 0) : y + 3 * side, max(x - 3 * side, 0) : x + 3 * side] = True
    shared = Shared.of(centred, others)
    parts = Shared(shared.outline * near, shared.steady & near.numpy(), shared.colours).marks()
    core = np.s_[y - side // 2 : y + side // 2 + 1, x - side // 2 : x + side // 2 + 1]
    area = next((part.area for part in parts if part.area[core].any()), None)
    return None if area is None or area.sum() < side**2 / 3 else MovingMark(area[1:-1, 1:-1], patches[0])


def stands_alone(mark: MovingMark, images: Tensor) -> bool:
    """Whether the best match clearly leads the best one elsewhere. A mark is in one place; gravel is everywhere."""
    matches, side = cosines(edges(matted(images), BOLD), mark.patch[None]), mark.patch.shape[-1]
    best = matches.amax((2, 3), keepdim=True)
    near = F.max_pool2d((matches == best).float(), 2 * side + 1, 1, side) > 0
    return bool((best.flatten() - matches.masked_fill(near, 0).amax((1, 2, 3))).median() >= LEAST_LEAD)


def _peaks(heat: Tensor, side: int) -> Tensor:
    """The centres of the hottest patches that do not overlap much."""
    heat = F.avg_pool2d(F.avg_pool2d(heat[None], side, 1, side // 2), 3, 1, 1)[0]
    peaks = []
    for _ in range(SEEDS):
        y, x = divmod(int(heat.argmax()), heat.shape[1])
        peaks.append((y, x))
        heat[max(y - side + 2, 0) : y + side - 1, max(x - side + 2, 0) : x + side - 1] = -1
    return torch.tensor(peaks)


def _around(fields: Tensor, centres: Tensor, side: int) -> Tensor:
    padded = F.pad(fields, (side // 2,) * 4)
    return torch.stack(
        [field[:, y : y + side, x : x + side] for field, (y, x) in zip(padded, centres.tolist(), strict=True)]
    )


def _centred(images: Tensor, places: Tensor) -> Tensor:
    """Each image shifted so that its place is at the centre, with its border drawn out."""
    height, width = images.shape[2:]
    rows, columns = torch.arange(height) - height // 2, torch.arange(width) - width // 2
    return torch.stack(
        [
            image[:, (rows + y).clamp(0, height - 1)][:, :, (columns + x).clamp(0, width - 1)]
            for image, (y, x) in zip(images, places.tolist(), strict=True)
        ]
    )
