"""The model gets the pixels that it was trained with."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image, ImageDraw
from samples import Small
from torch import nn
from torchvision import transforms

import glassnet as gn
from glassnet.data.images import framed
from glassnet.data.images.arrays import from_arrays
from glassnet.models.classifier.preprocess_check import CAFFE, IMAGENET
from glassnet.models.loading.model_file import read_header

LABELS = np.arange(80) % 4
COLOURS = np.array([[60, 90, 140], [100, 130, 180], [140, 90, 60], [180, 130, 100]])
PHOTOS = (COLOURS[LABELS, None, None] + np.random.default_rng(0).normal(0, 5, (80, 8, 8, 3))).astype(np.uint8)


class Nearest(nn.Module):
    """The class whose colour, as it was prepared in training, is nearest."""

    def __init__(self, preprocess):
        super().__init__()
        self.register_buffer("centres", preprocess(torch.tensor(COLOURS / 255).float()[..., None, None])[..., 0, 0])

    def forward(self, x):
        return -torch.cdist(x.mean((2, 3)), self.centres)


@pytest.mark.parametrize(
    ("trained", "options"),
    [
        ({"mean": 0.5, "std": 0.5}, "--scale 1 --mean 0.5 --std 0.5"),
        ({"scale": 255}, "--scale 255 --mean 0 --std 1"),
        ({"order": "bgr"}, "--scale 1 --mean 0 --std 1 --bgr"),
        ({"scale": 255, "mean": CAFFE, "order": "bgr"}, "--scale 255 --mean 103.9,116.8,123.7 --std 1 --bgr"),
    ],
)
def test_a_setting_that_clearly_fits_better_stops_with_its_options(trained, options):
    model, wrong = Nearest(right := gn.Preprocess(size=8, **trained)), {"size": 8, "mean": 0, "std": 1}
    with pytest.raises(gn.InputError, match=f"give: --size 8 {options} "):
        gn.evaluate(gn.load(model, **wrong), (PHOTOS, LABELS))
    assert gn.evaluate(gn.load(model, preprocess=right), (PHOTOS, LABELS)).accuracy == 1
    assert gn.evaluate(gn.load(model, **wrong, trust_preprocess=True), (PHOTOS, LABELS)).accuracy <= 0.5


def test_a_model_that_is_merely_bad_is_not_stopped():
    labels = np.random.default_rng(1).permutation(LABELS)
    assert gn.evaluate(gn.load(Nearest(gn.Preprocess(size=8)), size=8, mean=0, std=1), (PHOTOS, labels)).accuracy < 0.5


def test_inceptions_rescaling_is_undone_for_weights_trained_without_it():
    class Inception(Nearest):
        transform_input = True

        def forward(self, x):
            mean, std = (torch.tensor(each).float().view(3, 1, 1) for each in IMAGENET)
            return super().forward(x * std / 0.5 + (mean - 0.5) / 0.5)

    clf = gn.load(Inception(gn.Preprocess(size=8)), size=8, mean=IMAGENET[0], std=IMAGENET[1])
    with pytest.raises(gn.InputError, match=r"100% with other"):
        gn.evaluate(clf, (PHOTOS, LABELS))


def test_a_crop_that_cuts_off_what_the_model_reads_is_noticed():
    photos = np.full((40, 32, 32, 3), 100, np.uint8)
    photos[1::2, :2] = 255

    def top_edge(x):
        return 9 * (x[:, 0, 0].mean(1) - x[:, 0, 8].mean(1)) - 3

    with pytest.raises(gn.InputError, match=r"give: --size 16 --scale .*resize=None"):
        gn.evaluate(gn.load(top_edge, size=16, resize=20, mean=0, std=1), (photos, np.arange(40) % 2))


def test_size_alone_is_a_plain_resize_and_the_report_records_it(tmp_path):
    import timm

    torch.save(timm.create_model("test_resnet", num_classes=4).state_dict(), tmp_path / "w.pt")
    assert gn.load("timm:test_resnet", weights=tmp_path / "w.pt").frame.crops
    clf = gn.load("timm:test_resnet", weights=tmp_path / "w.pt", size=32, trust_preprocess=True)
    recorded = gn.audit(clf, (PHOTOS, LABELS), only="accuracy").model["preprocess"]
    assert not clf.frame.crops and gn.Preprocess(**recorded) == clf.preprocess


@pytest.mark.parametrize("form", [Image.fromarray, np.asarray, lambda x: x / np.float32(255)])
def test_an_image_of_the_input_size_is_cropped_like_any_other(form):
    photo = np.random.default_rng(2).integers(0, 256, (16, 16, 3), np.uint8)
    theirs = transforms.Compose([transforms.Resize(20), transforms.CenterCrop(16), transforms.ToTensor()])
    clf = gn.load(Small(), size=16, resize=20, mean=0, std=1)
    torch.testing.assert_close(clf.pixels(form(photo))[0], theirs(Image.fromarray(photo)))
    scored = gn.data.ImageStore.of(gn.read_data((photo[None], [0])), clf.frame)
    torch.testing.assert_close(scored.pixels(np.arange(1))[0], theirs(Image.fromarray(photo)))


def test_our_adversarial_images_are_not_cropped_again(tmp_path, monkeypatch):
    clf, photos = gn.load(Small(), size=16, resize=20, mean=0, std=1), np.random.default_rng(3).random((6, 24, 24, 3))
    result = gn.attack(clf, photos, epsilon=32 / 255, method="pgd")
    assert result.fooled.any()
    for images in (result.images, torch.tensor(result.images), np.rint(result.images * 255).astype(np.uint8)):
        np.testing.assert_array_equal(clf.pixels(images), result.images)
    result.save(tmp_path)
    monkeypatch.setattr(framed, "_known", {})  # as in another process
    np.testing.assert_array_equal(clf.pixels(sorted(tmp_path.rglob("*.png"), key=lambda p: p.name)), result.images)


def scans(folder):
    """Twelve bits in sixteen. The classes differ by 100 levels of 4,095."""
    for i in range(24):
        values = np.full((16, 16), 950, np.uint16)
        values[0], values[4:12, 4:12] = 4095, 950 + 100 * (i % 2)
        (folder / "ab"[i % 2]).mkdir(exist_ok=True)
        Image.fromarray(values).save(folder / "ab"[i % 2] / f"{i}.png")
    return folder


def test_training_finds_the_bits_in_use_and_the_model_keeps_them(tmp_path):
    clf = gn.load(gn.train(scans(tmp_path), net="8", epochs=1).save(tmp_path / "m.safetensors"))
    assert clf.preprocess.bits == 12
    assert (clf.pixels(tmp_path / "b/1.png")[0, 0, [0, 2, 8], 8] * 255).round().tolist() == [255, 59, 65]


def test_another_model_must_be_told_the_bits(tmp_path):
    folder, settings = scans(tmp_path), {"size": 16, "mean": 0, "std": 1}
    for use in (gn.evaluate, lambda clf, path: clf.predict(path)):
        with pytest.raises(gn.InputError, match=r"--bits 12 .* --bits 16"):
            use(gn.load(Small(2), **settings), folder)
    assert [round(float(gn.load(Small(2), bits=b, **settings).pixels(folder).max()) * 255) for b in (12, 16)] == [
        255,
        16,
    ]


def drawing(ink):
    image = Image.new("RGBA", (16, 16))
    ImageDraw.Draw(image).line([2, 8, 14, 8], ink, 3)
    return image


@pytest.mark.parametrize(
    ("ink", "page", "levels"), [("white", "auto", [0, 1]), ("black", "auto", [1, 0]), ("red", "none", [0, 1])]
)
def test_a_drawing_on_transparency_stays_visible(ink, page, levels):
    assert gn.load(Small(), size=16, mean=0, std=1, page=page).pixels(drawing(ink))[0, 0, [0, 8], 8].tolist() == levels


def test_a_model_saved_without_those_fields_reads_images_as_it_did(tmp_path, model_file):
    header = read_header(model_file)
    del header["preprocess"]["bits"], header["preprocess"]["page"]
    old = tmp_path / "old.safetensors"
    safetensors.torch.save_file(safetensors.torch.load_file(model_file), old, {"glassnet": json.dumps(header)})
    assert gn.load(old).pixels(drawing("white")).min() == 1
    assert gn.load(old).pixels(np.full((12, 12), 4095, np.uint16)).max() == pytest.approx(16 / 255)


@pytest.mark.parametrize("name", ["vit_pe_core_tiny_patch16_384.fb", "fastvit_mci0.apple_mclip", "vitamin_small_224"])
def test_timms_projection_heads_are_no_classifiers(name, monkeypatch):
    import timm

    def outline(name, pretrained, create=timm.create_model, **options):
        with torch.device("meta"):
            return create(name, **options)

    monkeypatch.setattr(timm, "create_model", outline)
    with pytest.raises(gn.InputError, match="gives an embedding"):
        gn.load(f"timm:{name}")


def test_a_transformers_model_is_saved_under_its_checkpoints_names_and_opens_under_either(tmp_path):
    from transformers import ViTConfig, ViTForImageClassification

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    ViTForImageClassification(ViTConfig(image_size=16, patch_size=8, **sizes)).save_pretrained(tmp_path / "hub")
    clf, images = gn.load(f"hf:{tmp_path / 'hub'}", size=16, mean=0, std=1), torch.rand(2, 3, 16, 16)
    ours, own_names = gn.save(clf, tmp_path / "m.safetensors"), tmp_path / "own.safetensors"
    assert (
        safetensors.torch.load_file(ours).keys()
        == safetensors.torch.load_file(tmp_path / "hub/model.safetensors").keys()
    )
    safetensors.torch.save_file(clf.module().state_dict(), own_names, {"glassnet": json.dumps(read_header(ours))})
    for path in (ours, own_names):
        torch.testing.assert_close(gn.load(path).logits(images), clf.logits(images))


def test_a_keras_model_that_rescales_refuses_a_second_normalisation(keras):
    layers = [keras.Input((8, 8, 3)), keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(2)]
    with pytest.raises(gn.InputError, match="applied twice"):
        gn.load(keras.Sequential(layers), mean=0.5, std=0.5)


def bright_is_one():
    head = nn.Linear(1, 2)
    head.weight.data, head.bias.data = torch.tensor([[-50.0], [50]]), torch.tensor([25.0, -25])
    return gn.load(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head), preprocess=gn.Preprocess(size=8))


def test_a_setting_that_gives_every_image_the_commonest_class_is_no_better():
    levels = np.concatenate([np.full(6, 50), np.linspace(105, 165, 100)]).astype(np.uint8)
    data = from_arrays(levels[:, None, None] + np.zeros((8, 8), np.uint8), (levels > 50).astype(int))
    assert gn.evaluate(bright_is_one(), data).accuracy == (6 + (levels > 127).sum()) / 106


def test_a_class_of_which_no_image_can_be_read_is_named(tmp_path, capsys):
    for name in "01":
        (tmp_path / name).mkdir()
    Image.new("L", (8, 8)).save(tmp_path / "0/dark.png")
    (tmp_path / "1/torn.png").write_bytes(b"no picture")
    assert gn.evaluate(bright_is_one(), tmp_path).accuracy == 1
    assert "No image of '1' could be read" in capsys.readouterr().err
