import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, signal

import glassnet as gn

PHOTO = np.random.default_rng(0).integers(256, size=(9, 8, 3), dtype=np.uint8)


def test_sums_solved_by_hand(tmp_path):
    image = [[10, 20, 30, 40], [10, 20, 30, 40], [20, 30, 40, 50], [20, 30, 40, 50]]
    sharp = gn.convolve(image, "sharpen")
    assert json.loads(json.dumps(sharp.to_dict()))["values"] == [[10, 20], [40, 50]]
    assert gn.max_pool(image).values.tolist() == [[20, 40], [30, 50]] and gn.max_pool(sharp)[0, 0] == 50
    assert not np.any(gn.convolve(np.full((3, 3), 20), "edge"))
    assert sharp.save(tmp_path / "sharp.png")[0].exists()


def test_it_agrees_with_scipy_and_with_the_layers():
    grey, kernel = PHOTO[..., 0], np.arange(6.0).reshape(2, 3)
    np.testing.assert_allclose(gn.convolve(grey, kernel), signal.correlate2d(grey, kernel, "valid"))
    np.testing.assert_allclose(gn.convolve(grey, "sobel-y"), ndimage.sobel(grey.astype(float), 0)[1:-1, 1:-1])
    model = gn.Sequential([gn.Input((9, 8, 1)), gn.Conv2D(1, (2, 3), 2, "same"), gn.MaxPooling2D()])
    model.set_weights([kernel[..., None, None], [0]])
    by_hand = gn.max_pool(gn.convolve(grey, kernel, stride=2, padding="same"))
    np.testing.assert_allclose(by_hand, model.predict(grey[None])[0, ..., 0])


def test_a_file_is_filtered_colour_by_colour_and_never_overwritten(tmp_path):
    Image.fromarray(PHOTO).save(path := tmp_path / "photo.png")
    blurred = gn.convolve(path, "blur")
    np.testing.assert_allclose(blurred[..., 2], gn.convolve(PHOTO[..., 2], "blur"))
    with pytest.raises(gn.InputError, match="would be lost"):
        gn.max_pool(blurred).save(path)


@pytest.mark.parametrize(
    ("image", "kernel", "message"),
    [
        (PHOTO, "emboss", "sharpen"),
        (PHOTO, [1, 2], "rows"),
        (PHOTO[:2], "edge", "not fit"),
        (PHOTO[None], "edge", "one image"),
    ],
)
def test_bad_input(image, kernel, message):
    with pytest.raises(gn.InputError, match=message):
        gn.convolve(image, kernel)
