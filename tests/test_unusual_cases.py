"""Methods and tasks on models and inputs that are unusual, and whose right answer is known."""

import errno
import os
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from samples import PLAIN, Small, Then, pixels, write_image
from torch import nn

import glassnet as gn
from glassnet.tasks.regression import root_mean_square
from glassnet.tasks.video.clips import read_clip


class Unfolding(nn.Module):
    """A transformer's start with no convolution: patches of 8 x 2."""

    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.head = nn.Linear(48, 8), nn.LayerNorm(8), nn.Linear(8, 3)

    def forward(self, x):
        return self.head(self.norm(self.embed(nn.functional.unfold(x, (8, 2), stride=(8, 2)).mT)).mean(1))


def test_oblong_patches_keep_their_grid():
    from timm.models import VisionTransformer

    vit = VisionTransformer((32, 64), (16, 4), embed_dim=16, depth=2, num_heads=2, num_classes=3)
    for model, size, grid in ((vit, (32, 64), (2, 16)), (Unfolding(), (32, 32), (4, 16))):
        clf = gn.load(model, size=size, mean=0, std=1)
        assert clf.layer(clf.map_layer).grid == grid


class Frozen(nn.Module):
    def __init__(self, freeze):
        super().__init__()
        self.body, self.head, self.freeze = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU()), nn.Linear(8, 3), freeze

    def forward(self, x):
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.freeze):
            maps = self.body(x)
        return self.head(maps.mean((2, 3)))


@pytest.mark.parametrize("method", ["grad-cam", "saliency"])
def test_a_backbone_under_no_grad_is_explained_like_a_free_one(method):
    frozen, free = Frozen(True), Frozen(False)
    free.load_state_dict(frozen.state_dict())
    found, expected = (gn.explain(gn.load(m, preprocess=PLAIN), pixels(), method=method).maps for m in (frozen, free))
    np.testing.assert_allclose(found, expected, atol=1e-7)
    assert expected.any() and not frozen.body._forward_pre_hooks


def redder(noise=0.0):
    def lead(x):
        means = (x + noise * torch.randn_like(x) if noise else x).mean((2, 3))
        return 10 * (means[:, 0] - means[:, 2])

    return Then(nn.Identity(), lead)


@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_an_attack_leaves_the_letterbox_alone(norm):
    photo, clf = (
        np.full((8, 32, 3), (112, 100, 100), np.uint8),
        gn.load(redder(), size=32, mean=0, std=1, letterbox=True),
    )
    result = gn.attack(clf, photo, norm=norm, epsilon={"linf": 8 / 255, "l2": 1.0}[norm], steps=5)
    assert result.fooled[0] and not result.images[0, :, :12].any() and not result.images[0, :, 20:].any()
    assert not gn.attack(clf, photo, epsilon=4 / 255, method="pgd").fooled[0]  # the bars would have been enough


def test_a_random_models_lucky_draws_are_no_wins():
    clf, photos = gn.load(redder(0.3), size=16, mean=0, std=1), np.full((30, 16, 16, 3), (108, 100, 100), np.uint8)
    weak, strong = (gn.attack(clf, photos, 1, epsilon=levels / 255, method="pgd", steps=3) for levels in (1, 12))
    assert not weak.fooled.any() and strong.fooled.all()
    assert weak.robust_accuracy == pytest.approx(0.88, abs=0.03)  # a lead of 1.18 standard deviations


def test_fgsm_takes_its_steps():
    seen = []
    clf = gn.load(
        Then(Small(), lambda z: (seen.append(z.requires_grad), z + torch.tensor([50, 0, 0]))[1]), preprocess=PLAIN
    )
    counts = []
    for steps in (1, 1, 4):
        seen.clear()
        gn.attack(clf, pixels(2), method="fgsm", steps=steps)
        counts.append(sum(seen))
    assert counts[1:] == [1, 4]


@pytest.mark.parametrize("out", ["photos", "photos/0", "."])
def test_an_attack_on_a_manifest_does_not_write_among_its_images(run, model_file, out):
    Path("list.csv").write_text(
        "image,label\n" + "\n".join(f"{write_image(Path(f'photos/{i}/a.png'))},{i}" for i in (0, 1))
    )
    assert run("attack", model_file, "list.csv", "--out", out)[0] == 2 and len(list(Path().rglob("*.png"))) == 2


@pytest.mark.parametrize(
    ("degrees", "mirrored", "expected"),
    [
        (0, False, lambda x: x),
        (0, True, np.fliplr),
        (90, False, np.rot90),
        (90, True, lambda x: np.fliplr(np.rot90(x))),
    ],
)
def test_clips_are_read_as_a_player_shows_them_whatever_their_metadata(tmp_path, degrees, mirrored, expected):
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[:16, :16] = 255
    with av.open(tmp_path / "a.mp4", "w", metadata_encoding="latin-1") as container:
        container.metadata["title"] = "café"
        stream = container.add_stream("mpeg4", 10, width=48, height=32)
        stream.set_display_rotation(degrees, hflip=mirrored)
        for frame in [av.VideoFrame.from_ndarray(picture), av.VideoFrame.from_ndarray(picture), None]:
            container.mux(stream.encode(frame))
    np.testing.assert_array_equal(read_clip(tmp_path / "a.mp4", 2).frames[0] > 128, expected(picture) > 128)


def test_an_embedding_masks_nothing_by_default_as_in_keras():
    model = gn.Sequential([gn.Embedding(4, 3), gn.SimpleRNN(3)])
    assert not np.allclose(model.predict(np.array([[1, 2, 0]])), model.predict(np.array([[1, 2]])))


def test_a_sequential_that_is_moved_before_it_is_built_builds_there():
    model = gn.Sequential([gn.Dense(2)]).to("meta", torch.float16)
    model.build((None, 3))
    assert {(p.device.type, p.dtype) for p in model.parameters()} == {("meta", torch.float16)}


def test_a_full_disk_leaves_the_old_page_beside_the_old_json(tmp_path, digits_model, monkeypatch):
    report, written = gn.audit(digits_model.classifier, "digits", only="accuracy"), []
    for name in ("r.html", "r.json"):
        (tmp_path / name).write_text("old")

    def fill(_):
        if written:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(True)

    monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(gn.InputError, match="No space"):
        report.save(tmp_path / "r.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old", "old"]


def test_relighting_is_dropped_where_brightness_is_the_label():
    draws, labels = np.random.default_rng(0), np.arange(600) % 4
    photos = draws.normal(90 + 25 * labels, 5)[:, None, None] + draws.normal(0, 12, (600, 8, 8))
    data = photos.clip(0, 255).astype(np.uint8), labels
    trained = gn.train((data[0][:400], labels[:400]), test=(data[0][400:], labels[400:]), epochs=12)
    assert trained.test.accuracy >= 0.93


def test_our_own_models_are_calibrated(digits_model):
    finding = gn.audit(digits_model.classifier, "digits", only="calibration")["calibration"]
    assert finding.status == "ok" and finding.details["temperature"] == pytest.approx(1, abs=0.25)


def test_translation_is_validated_on_the_val_split(tmp_path):
    for split, word in (("train", "un"), ("val", "deux"), ("test", "un")):
        (tmp_path / f"{split}.tsv").write_text("".join(f"one {i}\t{word} {word}\n" for i in range(40)))
    history = gn.train(tmp_path, task="translate", epochs=8).history.history
    assert history["val_loss"][-1] > history["loss"][-1] + 1  # nothing in training is like it


def test_a_drives_interval_allows_for_its_neighbouring_frames():
    drives = np.random.default_rng(0).normal(size=(200, 40)).repeat(25, axis=1)  # each error lasts 25 frames
    intervals = [root_mean_square(errors, in_order=True) for errors in drives]
    assert np.mean([each.low <= 1 <= each.high for each in intervals]) >= 0.88


def test_an_attack_replaces_an_earlier_ones_images_and_refuses_a_folder_of_others(run, model_file):
    for count in (4, 2):
        np.savez("d.npz", images=np.zeros((count, 12, 12), np.uint8), labels=np.arange(count), classes=list("0123"))
        assert run("attack", model_file, "d.npz", "--method", "fgsm", "--out", "adv")[0] == 0
        assert len(list(Path("adv").rglob("*.png"))) == count
    write_image(Path("adv/mine.png"))
    assert run("attack", model_file, "d.npz", "--out", "adv")[0] == 2 and len(list(Path("adv").rglob("*.png"))) == 3
