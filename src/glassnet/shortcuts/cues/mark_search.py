"""Whether a class has a mark: a patch that recurs in half of its images, confirmed on the other half."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.intervals import Estimate
from glassnet.core.status import decide
from glassnet.data.dataset import rank_in_class
from glassnet.models.masks.backdrop import middle
from glassnet.shortcuts.confounds.baseline import excess
from glassnet.shortcuts.cues.base import FEWEST_DONORS, TIED, TYPICAL
from glassnet.shortcuts.cues.mark_overlay import Overlay, find_overlay
from glassnet.shortcuts.cues.mark_template import Templates, around, edges, length, patch_side, peaks

SEARCHED, SEED_IMAGES, SEEDS = 48, 20, 3  # images on each side; those that patches are taken from; patches of each
CLEAREST = 16  # carriers from which a mark's outline is read
REFINED = 5  # patches that keep their place, and as many that roam
ALIGNED = 0.25  # the cosine of the edges in two images' middles


@dataclass(frozen=True, eq=False)
class Found:
    template: Templates
    visible: Tensor  # the pixels that it is looked for in
    least: float  # the cosine above which an image has it
    overlay: Overlay
    tie: Estimate
    places: np.ndarray  # where its carriers have it

    def match(self, images: Tensor, fields: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each image has it, and where."""
        scores, places = (each[:, 0] for each in self.template.match(fields * self.visible))
        return (scores > self.least) & torch.from_numpy(self.overlay.shows(images, places)), places


def find_mark(images: Tensor, own: np.ndarray, searching: np.ndarray, bursts: np.ndarray) -> Found | None:
    """The images come in random order. `own` are the class's."""
    rows, other_rows = (np.flatnonzero(side & ~searching)[: 2 * SEARCHED] for side in (own, ~own))
    searched, rest = (edges(images[np.flatnonzero(side & searching)[:SEARCHED]]) for side in (own, ~own))
    if min(len(rows), len(other_rows), len(searched), len(rest)) < FEWEST_DONORS:
        return None
    aligned, fresh, found = _aligned(searched) or _aligned(rest), edges(images[np.concatenate([rows, other_rows])]), []
    inside = np.arange(len(fresh)) < len(rows)
    # Subjects that recur would fill the list of candidates, so their middle is left out.
    visible = torch.from_numpy(~middle(images.shape[2:]) | (not aligned))
    for templates, limits in _candidates(searched * visible, rest * visible):
        scores, places = templates.match(fresh * visible)
        for turn, has in enumerate((scores > limits).T.numpy()):
            if decide(excess(has, inside), TIED) != "problem":
                continue
            carriers = scores[: len(rows), turn].argsort(descending=True, stable=True).numpy()[: has[: len(rows)].sum()]
            carriers = carriers[rank_in_class(bursts[rows[carriers]]) == 0]  # or a scene's own parts would pass
            clearest, spots = carriers[:CLEAREST], places[carriers, turn]
            plain = images[np.resize(other_rows, len(clearest))]
            fixed = templates.places is not None
            if overlay := find_overlay(images[rows[clearest]], plain, spots[:CLEAREST], aligned=aligned, fixed=fixed):
                tie = excess(has & overlay.shows(images[np.concatenate([rows, other_rows])], places[:, turn]), inside)
                found.append(
                    Found(templates[turn : turn + 1], visible, float(limits[turn]), overlay, tie, spots.numpy())
                )
    # Of two that fit as many images, the fixed one has the surer outline.
    return max(found, key=lambda each: each.tie.value + 0.1 * (each.template.places is not None), default=None)


def outer_boldness(fields: Tensor) -> Tensor:
    """The strength of the edges away from the middle, where the subject is."""
    return length(fields).square() * torch.from_numpy(~middle(fields.shape[2:]))


def _candidates(own: Tensor, others: Tensor) -> Iterator[tuple[Templates, Tensor]]:
    """The boldest patches of single images, and those of the class's mean edges, in which scenes average away.
    Each is replaced by the mean of its best matches, which keeps what they share and loses its own surroundings."""
    side, shared = patch_side(own), (own.mean(0) - others.mean(0))[None]
    heats = outer_boldness(own[:SEED_IMAGES]), length(shared).square()
    seeds = peaks(torch.cat(heats), side, SEEDS).flatten(0, 1)
    starts = around(torch.cat([own[:SEED_IMAGES], shared]).repeat_interleave(SEEDS, 0), seeds, side)
    carriers = max(round(TYPICAL * len(own)), FEWEST_DONORS)
    for templates in (Templates(starts, seeds), Templates(starts, None)):
        for kept in (3 * REFINED, REFINED):
            (scores, places), (chance, _) = (templates.match(fields, zooms=(1,)) for fields in (own, others))
            best = scores.topk(carriers, dim=0)
            picked = (best.values.median(0).values - chance.quantile(0.85, 0)).argsort(descending=True, stable=True)[
                :kept
            ]
            means = [
                around(own[rows], places[rows, p], side).mean(0)
                for p, rows in zip(picked, best.indices.T[picked], strict=True)
            ]
            templates = Templates(torch.stack(means), templates[picked].places)
        yield templates, _cuts(*(templates.match(fields)[0] for fields in (own, others)))


def _cuts(own: Tensor, others: Tensor) -> Tensor:
    """For each column of scores, the cut that parts the two sides best. A false carrier counts double, and a wide
    gap between the scores counts a little."""
    ordered = torch.cat([own, others]).sort(0).values
    cuts = (ordered[1:] + ordered[:-1]) / 2
    above = [(side[:, None] > cuts).float().mean(0) for side in (own, others)]
    return cuts.gather(0, (above[0] - 2 * above[1] + ordered.diff(dim=0) / 4).argmax(0, keepdim=True))[0]


def _aligned(fields: Tensor) -> bool:
    """Whether the subjects themselves recur, as digits and signs do."""
    middles = F.normalize(fields[:, :, middle(fields.shape[2:])].flatten(1))
    return bool((middles @ middles.T).fill_diagonal_(0).amax(1).median() > ALIGNED)
