"""Where a clip moves, and a close view of that place."""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import roi_align

from glassnet.tasks.video.clips import Clip

MEASURES = 8
NOISE = 0.06  # a pixel that changes less than this has not moved


def follow(clip: Clip, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Views (T x 3 x H x W in 0..1) that follow the motion, and what following hides (T x MEASURES): where each
    view is and how it travels. If the whole picture moves, or none of it, the view is the whole picture."""
    frames, following = (torch.from_numpy(x).permute(0, 3, 1, 2) / 255 for x in (clip.frames, clip.following))
    height, width = frames.shape[2:]
    motion = F.avg_pool2d(((following - frames).abs().amax(1) - NOISE).relu(), 3, 1, 1)  # T x H x W
    # A frame where nothing moves takes its place from the clip as a whole.
    weights = motion + (motion.mean(0) + 1e-9) * 0.05
    spans = torch.stack([_span(weights.sum(1)), _span(weights.sum(2))], dim=1)  # T x (x, y) x (low, middle, high)
    centres, sides = spans[..., 1], torch.tensor([width, height], dtype=torch.float32)
    reach = (spans[..., 2] - spans[..., 0]).median(0).values.max()
    view = (2 * reach).clamp_min(min(height, width) * 0.6).minimum(sides)
    corners = (centres - view / 2).clamp(min=0).minimum(sides - view)
    boxes = torch.cat([torch.arange(len(frames))[:, None], corners, corners + view], dim=1)
    steps = torch.gradient(centres / max(height, width), dim=0)[0]
    measures = torch.cat([centres / sides - 0.5, steps, steps.abs(), (spans[..., 2] - spans[..., 0]) / view], dim=1)
    return roi_align(frames, boxes, size, aligned=True), measures


def _span(profile: Tensor) -> Tensor:
    """For each row of masses along one axis: where a twentieth, half and all but a twentieth of it lie."""
    shares = profile.cumsum(1) / profile.sum(1, keepdim=True)
    return torch.searchsorted(shares, torch.tensor([0.05, 0.5, 0.95]).repeat(len(shares), 1)).float() + 0.5
