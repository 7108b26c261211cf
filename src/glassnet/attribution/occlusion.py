import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from glassnet.attribution.perturbation import blank
from glassnet.core.errors import InputError
from glassnet.core.progress import track
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import without_autocast
from glassnet.models.classifier.fast_runner import VARIANTS
from glassnet.models.classifier.targets import target_logit


def occlusion(
    clf: Classifier,
    pixels: Tensor,
    targets: Tensor,
    *,
    window: int | None = None,
    stride: int | None = None,
    baseline: str = "mean",
) -> Tensor:
    """The logit lost under a sliding square, averaged over the squares on each pixel (Zeiler and Fergus, 2014)."""
    size = pixels.shape[2:]
    window = window or max(min(size) // 7, 1)
    stride = stride or max(window // 2, 1)
    if not stride <= window <= min(size):
        raise InputError(
            f"The window is {window} and the stride {stride}. The window must fit the model's {size[0]}×{size[1]} "
            "input, and a longer stride than it would miss pixels."
        )
    rows, columns = (_spans(side, window, stride).to(pixels.device) for side in size)
    squares = _alike_together(len(rows), len(columns)).to(pixels.device)
    covers = pad(rows, (0, 0, 0, 1))  # a last row covers nothing: the whole image joins the last batch
    squares = torch.cat([squares, squares.new_tensor([[len(rows), 0]])]).split(VARIANTS * clf.batch_size)
    scores = pixels.new_empty(len(pixels), len(covers), len(columns))
    for score, image, nothing, target in zip(
        scores, pixels, blank(clf, pixels, baseline), targets.split(1), strict=True
    ):
        logits = clf.variants_of(image)
        for y, x in (part.T for part in track(squares, "Covering")):
            covered = torch.where(covers[y, None, :, None] & columns[x, None, None], nothing, image)
            score[y, x] = target_logit(logits(covered), target.expand(len(y), *target.shape[1:]))
    with without_autocast(pixels.device):  # the caller may be in it
        return (rows / rows.sum(0)).T @ (scores[:, -1:, :1] - scores[:, :-1]) @ (columns / columns.sum(0))


def _spans(side: int, window: int, stride: int) -> Tensor:
    """For each place of the square along one side, the pixels that it covers."""
    within = torch.arange(side) - torch.arange(0, side - window + stride, stride)[:, None]
    return (within >= 0) & (within < window)


def _alike_together(rows: int, columns: int) -> Tensor:
    """Each square's row and column, in order of their distances from the edges. A square near an edge reaches less
    of a layer, and a batch costs as much as its farthest-reaching square."""
    y, x = np.indices((rows, columns)).reshape(2, -1)
    band, across = np.minimum(y, rows - 1 - y) // 2, np.minimum(x, columns - 1 - x)
    return torch.from_numpy(np.stack([y, x], axis=1)[np.lexsort((np.where(band % 2, -across, across), band))])
