import numpy as np
import pytest
import torch
from PIL import Image

import glassnet as gn
from glassnet.core.files import cache_folder
from glassnet.data import Frame, ImageStore
from glassnet.data.images.mask_files import given_masks
from glassnet.models.encoders import dinov2
from glassnet.models.masks import object_masks
from glassnet.models.masks.cut import normalised_cut

CPU = torch.device("cpu")


def test_the_cut_finds_the_patches_that_differ_from_the_border():
    inside = np.pad(np.ones((13, 12), bool), ((1, 2), (2, 2))).ravel()  # larger than its background
    patches = np.eye(384)[inside.astype(int)] + np.random.default_rng(0).normal(0, 0.02, (256, 384))
    assert np.array_equal(normalised_cut(patches), inside)


def test_real_masks_and_their_cache(real_data, monkeypatch):
    pets = gn.read_data(real_data / "oxford-pets/images")
    rows, frame = pets.shuffled_rows(1)[:16], Frame((128, 128))
    images = ImageStore.of(pets[rows], frame)
    truth = given_masks(gn.read_data(pets, masks=real_data / "oxford-pets/trimaps", mask_values=[1, 3])[rows], frame)
    found = object_masks(images, CPU).objects
    assert np.mean((found & truth).sum((1, 2)) / (found | truth).sum((1, 2))) > 0.75

    for damaged in list(cache_folder().glob("*/*.npz"))[:2]:
        damaged.write_bytes(damaged.read_bytes()[:5000] + b"\1" * 4000 + damaged.read_bytes()[9000:])
    assert np.mean(object_masks(images, CPU).objects == found) > 0.9999
    monkeypatch.setattr(dinov2, "dinov2", lambda device: pytest.fail("the cache was not used"))
    assert np.mean(object_masks(images, CPU).objects == found) > 0.9999


def test_the_fused_attention_gives_what_the_librarys_own_does(real_data):
    from transformers import AutoModel

    photo = Image.open(min((real_data / "oxford-pets/images/cat").iterdir())).convert("RGB").resize((112, 112))
    views = np.array(photo)[None]
    (found,) = dinov2.embed(views, torch.device("cpu"))
    plain = AutoModel.from_pretrained(dinov2.MODEL, attn_implementation="eager").requires_grad_(False)
    expected = plain(dinov2.PREPROCESS(torch.from_numpy(views).permute(0, 3, 1, 2) / 255), output_attentions=True)
    pairs = zip(found, (expected.last_hidden_state[0, 1:], expected.attentions[-1][0, :, 0, 1:].mean(0)), strict=True)
    assert all(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99 for ours, theirs in pairs)  # also in bfloat16
