import numpy as np
import pytest
from PIL import Image, ImageEnhance

import glassnet as gn
from glassnet.data import ImageStore
from glassnet.data.holdout import hold_out, hold_out_images, repeated_rows
from glassnet.data.images.near_duplicates import THUMBNAIL, Thumbnails

EDITS = {
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda photo: photo.transpose(Image.Transpose.ROTATE_90),
    "cropped": lambda photo: photo.crop((3, 9, 55, 61)),
    "augmented": lambda photo: ImageEnhance.Brightness(
        photo.rotate(5, Image.Resampling.BICUBIC).crop((6, 4, 61, 59)).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    ).enhance(0.9),
}


def scenes(count):
    """Each has its own colours, with shapes at two scales."""
    draws = np.random.default_rng(0)

    def layer(side):
        return np.asarray(Image.fromarray(draws.integers(0, 256, (side, side, 3), np.uint8)).resize((64, 64))) - 128.0

    return [
        Image.fromarray((draws.uniform(70, 180, 3) + layer(5) / 3 + layer(16) / 5).clip(0, 255).astype(np.uint8))
        for _ in range(count)
    ]


def data_of(photos, labels):
    return gn.read_data((np.stack([photo.resize((48, 48)) for photo in photos]), labels))


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_are_found_and_strangers_are_not(edit):
    originals = scenes(100)
    data = data_of(originals + [EDITS[edit](photo) for photo in originals[:20]], np.arange(120) % 2)
    groups = Thumbnails.of(ImageStore.of(data, THUMBNAIL)).copies()
    assert (groups[:20] == groups[100:]).sum() >= 19 and len(set(groups[:100])) == 100


def test_copies_stay_on_one_side_of_a_hold_out():
    originals = scenes(60)
    data = data_of([*originals, *originals, *map(EDITS["mirrored"], originals)], np.tile(np.arange(60) % 2, 3))
    held = hold_out_images(data, 0.2, seed=0).reshape(3, 60)
    assert (held == held[0]).all() and held.sum() == 36


def test_a_class_of_one_picture_is_still_divided():
    labels = np.repeat([0, 1], 20)
    held = hold_out(labels, 0.2, seed=0, groups=np.where(labels, np.arange(40) // 2, 0))
    assert np.bincount(labels[held]).tolist() == [4, 4] and (held[20::2] == held[21::2]).all()


def test_repeated_rows_are_grouped_unless_chance_repeats_them():
    draws = np.random.default_rng(0)
    assert repeated_rows(np.tile(draws.random((50, 4)), (3, 1))).tolist() == [*range(50)] * 3
    assert repeated_rows(draws.integers(2, size=(150, 2))) is None


def test_a_table_of_repeated_rows_with_coin_flips_validates_at_chance():
    draws = np.random.default_rng(0)
    table = {f"x{i}": np.tile(draws.random(300), 4) for i in range(12)} | {
        "y": np.tile(draws.choice(["a", "b"], 300), 4)
    }
    history = gn.train(table, target="y", epochs=40).history.history
    assert max(history["accuracy"]) > 0.85 and history["val_accuracy"][-1] < 0.75


def test_a_handful_of_alike_images_are_no_copies():
    digits = gn.read_data("digits")
    fours = ImageStore.of(digits[np.flatnonzero(digits.labels == 4)[:9]], gn.Preprocess(size=12, channels=1).frame)
    assert len(set(Thumbnails.of(fours).copies())) == 9
