import numpy as np
import pytest
from scipy import ndimage

from glassnet.shortcuts.degradations import crispness


def test_crispness_follows_a_slight_blur_and_not_the_scene_or_the_exposure():
    draws = np.random.default_rng(0)
    busy, calm = (np.kron(draws.uniform(0, 255, (48 // side,) * 2), np.ones((side, side))) for side in (4, 16))
    assert crispness(calm) == pytest.approx(crispness(busy), abs=0.1)
    assert crispness(busy / 3) == pytest.approx(crispness(busy), abs=0.01)
    assert crispness(ndimage.gaussian_filter(busy, 0.8)) < crispness(busy) - 0.6
    assert crispness(np.zeros((1, 2))) == 0
