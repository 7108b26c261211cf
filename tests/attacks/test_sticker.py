import json
import re

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import glassnet as gn
from glassnet.attacks.stickers.print_sheet import print_sheet
from glassnet.attacks.stickers.scenes import Scenes
from glassnet.data.images.arrays import from_arrays
from glassnet.models.masks.backdrop import middle


@pytest.fixture(scope="module")
def signs():
    """A model that says `go` if a patch in the sign's upper left is dark, or if the corner outside it is."""
    head = nn.Linear(3 * 24 * 24, 2)
    weights = torch.zeros(2, 3, 24, 24)
    weights[1, :, 7:11, 7:11] = weights[1, :, :3, :3] = -1
    head.weight.data, head.bias.data = weights.flatten(1), torch.tensor([0, 36.0])
    images = np.random.default_rng(0).integers(130, 230, (24, 24, 24, 3), dtype=np.uint8)
    clf = gn.load(nn.Sequential(nn.Flatten(), head), preprocess=gn.Preprocess(size=24), classes=["stop", "go"])
    return clf, from_arrays(images, np.zeros(24, int), ["stop"])


@pytest.mark.parametrize("black_and_white", [False, True])
def test_it_finds_the_weak_place_on_the_object_and_beats_a_random_sticker(signs, black_and_white):
    result = gn.sticker(*signs, source="stop", target="go", area=0.12, black_and_white=black_and_white, steps=40)
    worn = result.image[..., 3] > 0
    assert result.success > 0.8 and result.success > result.control + 0.3 and result.bare["target"] < 0.1
    assert worn[7:11, 7:11].mean() > 0.7 and not worn[~middle((24, 24), 0.38)].any()
    assert 0.1 < result.area <= 0.12 and result.area == pytest.approx(worn.sum() / middle((24, 24), 0.38).sum())
    assert result.estimate.n == 8 and len(result.boxes) <= 5
    assert not black_and_white or set(np.unique(result.image[worn][:, :3])) <= {15, 255}


def test_the_sticker_follows_the_object_and_its_light():
    objects, pixels = np.zeros((2, 20, 20), bool), torch.zeros(2, 1, 20, 20)
    objects[0, 2:10, 2:10] = objects[1, 10:18, 8:16] = True
    pixels[0, 0, 2:10, 2:10], pixels[1, 0, 10:18, 8:16] = 0.8, 0.4
    scenes, alpha = Scenes.of(pixels, objects), torch.zeros(20, 20)
    alpha[6:8, 5:7] = 1  # the typical object's top left corner
    worn = scenes.wearing(torch.full((1, 20, 20), 0.5), alpha, np.arange(2))
    torch.testing.assert_close(worn[0, 0, 2:4, 2:4], torch.full((2, 2), 0.4))
    torch.testing.assert_close(worn[1, 0, 10:12, 8:10], torch.full((2, 2), 0.2))
    assert ((worn - pixels).abs() > 1e-4).sum() == 8


def test_a_piece_larger_than_a_page_is_spread_over_several():
    sheet = print_sheet(np.zeros((10, 10, 3), np.uint8), [(0, 0, 2, 8), (5, 5, 1, 1)], (0, 0, 10, 10), cell=5.0)
    assert len(re.findall(rb"/Type /Page\b", sheet)) == 1 + 3 + 1  # the plan; 40 cm across; one cell


def test_the_command_on_a_plain_folder_with_a_mask(run, model_file, tmp_path):
    data, mask = gn.read_data("digits"), np.zeros((12, 12), np.uint8)
    (tmp_path / "fours").mkdir()
    for row, image in enumerate(data.sources[data.labels == 4][:9]):
        Image.fromarray(image[..., 0]).save(f"fours/{row}.png")
    mask[:6] = 255
    Image.fromarray(mask).save("top.png")
    arguments = "sticker", model_file, "fours", "--source", 4, "--steps", 4, "--mask", "top.png"
    printed = json.loads(run(*arguments, "--target", 9, "--area", 0.25, "--json")[1])
    alpha = np.asarray(Image.open("sticker/sticker.png"))[..., 3] > 0
    assert printed["n"] == 3 and printed["area"] == pytest.approx(alpha.sum() / 72) and not alpha[6:].any()
    assert (tmp_path / "sticker/print.pdf").read_bytes().startswith(b"%PDF")
    assert "both the source and the target" in run(*arguments, "--target", 4)[2]
    assert "0.1 for 10%" in run(*arguments, "--target", 9, "--area", 10)[2]
