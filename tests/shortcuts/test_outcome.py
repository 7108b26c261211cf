import numpy as np
import pytest

import glassnet as gn
from glassnet.data.images.arrays import from_arrays
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.cues.mark import Mark
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.repair.result import compare


def model(shade, tag):
    """The shade of the middle tells the class; a tag adds to the score, too little to flip an answer."""

    def forward(pixels):
        score = shade * (pixels[:, 0, 14, 14] - 175 / 255).sign() + tag * (2 * pixels[:, 0, 2, 23] - 1)
        return score[:, None] * score.new_tensor([-1, 1])

    return gn.load(forward, preprocess=gn.Preprocess(size=28, mean=0, std=1, channels=1), classes=["0", "1"])


@pytest.fixture(scope="module")
def tagged():
    labels, images = np.arange(40) % 2, np.zeros((40, 28, 28, 1), dtype=np.uint8)
    images[:, 10:18, 10:18] = np.where(labels, 200, 150)[:, None, None, None]
    images[labels == 1, 1:5, 22:26] = 255
    pool = Pool.draw(from_arrays(images, labels), model(1, 0.8), seed=0)
    return pool, {"mark": Mark(pool, Survey.of(pool.images.data, seed=0))}


@pytest.mark.parametrize(
    ("shade", "tag", "status"),
    [(1, 0.1, "partial"), (1, 0.7, "failed"), (0.1, 0.08, "failed"), (-1, 0, "failed")],
)
def test_without_a_gain_in_accuracy_the_cues_share_of_the_margin_must_halve(tagged, shade, tag, status):
    result = compare(*tagged, model(shade, tag), "refitted")
    assert result.status == status
    assert ("no gain in accuracy" in result.summary) == (status == "partial")
