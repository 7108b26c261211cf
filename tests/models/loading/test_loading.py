import argparse
import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file, save_model
from samples import PLAIN, Small, pixels
from torch import nn

import glassnet as gn
from glassnet.data.images.inputs import to_pixels
from glassnet.models.loading.from_transformers import described


def photo(width=300, height=251):
    coarse = np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def assert_round_trip(clf, tmp_path):
    again = gn.load(gn.save(clf, tmp_path / "again.safetensors"))
    assert (again.classes, again.preprocess) == (clf.classes, clf.preprocess)
    np.testing.assert_allclose(again.predict(photo()).logits, clf.predict(photo()).logits, atol=1e-5)


def test_our_file_alone_predicts(digits_model, tmp_path):
    assert_round_trip(digits_model.classifier, tmp_path)


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "model."])
@pytest.mark.parametrize(
    "nest",
    [lambda s: s, lambda s: {"epoch": 3, "args": argparse.Namespace(lr=0.1), "state_dict": s}, lambda s: {"model": s}],
)
def test_checkpoints_with_prefixes_nests_and_another_head(tmp_path, prefix, nest):
    trained, blank = Small(classes=5).eval(), Small()
    torch.save(nest({prefix + key: value for key, value in trained.state_dict().items()}), tmp_path / "w.pt")
    clf = gn.load(blank, weights=tmp_path / "w.pt", preprocess=PLAIN)
    torch.testing.assert_close(clf.logits(pixels()), trained(pixels()), atol=1e-5, rtol=1e-4)
    assert blank.head.out_features == 3


def test_a_missing_or_extra_key_is_named(tmp_path):
    state = Small().state_dict()
    state["fc.bias"] = state.pop("head.bias")
    torch.save(state, tmp_path / "w.pt")
    with pytest.raises(gn.InputError, match=r"lacks 'head\.bias' and has 'fc\.bias'"):
        gn.load(Small(), weights=tmp_path / "w.pt", preprocess=PLAIN)


def test_tied_weights_and_lazy_layers_load(tmp_path):
    def build():
        model = nn.Sequential(nn.Conv2d(3, 3, 3), nn.Conv2d(3, 3, 3), nn.Flatten(), nn.LazyLinear(3))
        model[1].weight = model[0].weight
        return model

    trained = build()
    expected = trained(pixels())
    save_model(trained, tmp_path / "w.safetensors")
    clf = gn.load(build(), weights=tmp_path / "w.safetensors", preprocess=PLAIN)
    torch.testing.assert_close(clf.logits(pixels()), expected, atol=1e-5, rtol=1e-4)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_never_run(tmp_path):
    torch.save(Trap(tmp_path / "ran"), tmp_path / "model.pt")
    with pytest.raises(gn.InputError, match="state_dict"):
        gn.load(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_a_python_file_needs_its_preprocessing_and_saves_as_weights(tmp_path):
    (tmp_path / "net.py").write_text("from samples import Small\ndef build():\n    return Small()\n")
    spec = f"{tmp_path / 'net.py'}:build"
    with pytest.raises(gn.InputError, match="--mean, --std"):
        gn.load(spec, size=16)
    clf = gn.load(spec, preprocess=PLAIN, seed=1)
    path = gn.save(clf, tmp_path / "w.safetensors")
    Small().load_state_dict(load_file(path))
    assert torch.equal(gn.load(spec, weights=path, preprocess=PLAIN).logits(pixels()), clf.logits(pixels()))
    with pytest.raises(gn.InputError, match="--weights"):
        gn.load(path)


@pytest.mark.parametrize("name", ["resnet10t.c3_in1k", "test_vit.r160_in1k"])
def test_timm_equals_its_own_pipeline(tmp_path, name):
    model = timm.create_model(name, num_classes=4).eval()
    save_file(model.state_dict(), tmp_path / "w.safetensors")
    clf = gn.load(f"timm:{name}", weights=tmp_path / "w.safetensors")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    np.testing.assert_allclose(clf.predict(photo()).logits, model(transform(photo())[None]).detach(), atol=1e-4)
    assert not clf.named
    assert_round_trip(clf, tmp_path)


def timm_folder(folder, classes, **config):
    model = timm.create_model("test_resnet", num_classes=classes).eval()
    model.pretrained_cfg = {**model.pretrained_cfg, "num_classes": classes, **config}
    save_file(model.state_dict(), folder / "model.safetensors")
    described = {"architecture": "test_resnet", "num_classes": classes, "pretrained_cfg": model.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(described))
    return model


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_timms_crop_modes_on_an_oblong_input_and_labels_by_index(tmp_path, mode):
    model = timm_folder(tmp_path, 2, input_size=(3, 32, 64), crop_mode=mode, label_names={1: "dog", 0: "cat"})
    clf = gn.load(f"timm:local-dir:{tmp_path}")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    torch.testing.assert_close(clf.preprocess(clf.pixels(photo()))[0], transform(photo()))
    assert clf.classes == ("cat", "dog")


def test_a_timm_model_without_a_head_needs_fine_tuned_weights(tmp_path):
    timm_folder(tmp_path, 0)
    with pytest.raises(gn.InputError, match="an embedding"):
        gn.load(f"timm:local-dir:{tmp_path}")
    tuned = timm.create_model("test_resnet", num_classes=4).eval()
    save_file(tuned.state_dict(), tmp_path / "tuned.safetensors")
    clf = gn.load(f"timm:local-dir:{tmp_path}", weights=tmp_path / "tuned.safetensors", preprocess=PLAIN)
    torch.testing.assert_close(clf.logits(pixels()), tuned(pixels()), atol=1e-5, rtol=1e-4)


def test_a_timm_model_inside_transformers(tmp_path):
    import transformers

    published = timm.models.get_pretrained_cfg("test_resnet").to_dict() | {"input_size": (3, 32, 32)}
    config = transformers.TimmWrapperConfig(architecture="test_resnet", num_labels=2, pretrained_cfg=published)
    model = transformers.TimmWrapperForImageClassification(config).eval()
    model.save_pretrained(tmp_path)
    expected = model(**transformers.TimmWrapperImageProcessor(published)(photo())).logits.detach()
    saved = gn.save(gn.load(f"hf:{tmp_path}"), tmp_path / "saved.safetensors")
    np.testing.assert_allclose(gn.load(f"hf:{tmp_path}", weights=saved).predict(photo()).logits, expected, atol=1e-4)
    with pytest.raises(gn.InputError, match="--weights"):
        gn.load(saved)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CLIP", {}),
        ("Levit", {}),
        ("MobileViT", {}),
        ("EfficientNet", {}),
        ("EfficientNet", {"rescale_offset": True, "rescale_factor": 1 / 127.5, "include_top": False}),
    ],
)
def test_image_processors_are_reproduced(name, options):
    import transformers

    from glassnet.models.loading.from_transformers import _preprocess_of

    processor = getattr(transformers, f"{name}ImageProcessor")(**options)
    ours, theirs = _preprocess_of(processor), processor(photo(), return_tensors="pt")["pixel_values"]
    assert (ours(to_pixels([photo()], ours.frame)) - theirs).abs().mean() < 0.01 * theirs.std()


def test_a_half_precision_config_rounds_no_weights_and_an_odd_processor_is_asked_about(tmp_path):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ViTConfig(**sizes, image_size=16, patch_size=4, initializer_range=0.3)
    model = transformers.ViTForImageClassification(config).eval()
    torch.save(model.state_dict(), tmp_path / "w.pt")
    expected = model(pixels()).logits
    model.bfloat16().save_pretrained(tmp_path)
    clf = gn.load(f"hf:{tmp_path}", weights=tmp_path / "w.pt", preprocess=PLAIN)
    torch.testing.assert_close(clf.logits(pixels()), expected, atol=1e-5, rtol=1e-4)
    transformers.ViTImageProcessor(size={"longest_edge": 16}).save_pretrained(tmp_path)
    with pytest.raises(gn.InputError, match="Give --size, --mean, --std"):
        gn.load(f"hf:{tmp_path}")
    transformers.ViTConfig(num_labels=1, problem_type="regression").save_pretrained(tmp_path)
    assert described(str(tmp_path)).outputs == "regression"


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "dpt", "backbone": "some/name"},
        {"model_type": "shieldgemma2", "vision_config": {"model_type": "timm_wrapper", "architecture": "hf-hub:a/b"}},
    ],
)
def test_a_config_that_names_another_model_is_never_built(tmp_path, monkeypatch, config):
    monkeypatch.setattr("transformers.AutoConfig.for_model", lambda **_: pytest.fail("it would ask the hub"))
    header = {"format": 1, "task": "image", "architecture": {"kind": "hf", "config": json.dumps(config)}}
    save_file({"w": torch.zeros(1)}, tmp_path / "m.safetensors", {"glassnet": json.dumps(header)})
    with pytest.raises(gn.InputError, match="cannot hold"):
        gn.load(tmp_path / "m.safetensors")


def test_torchvision_equals_its_own_pipeline(tmp_path):
    model = torchvision.models.squeezenet1_1(num_classes=4).eval()
    torch.save(model.state_dict(), tmp_path / "w.pth")
    clf = gn.load("torchvision:squeezenet1_1", weights=tmp_path / "w.pth", classes=list("abcd"))
    inputs = torchvision.models.SqueezeNet1_1_Weights.DEFAULT.transforms()(photo())[None]
    np.testing.assert_allclose(clf.predict(photo()).logits, model(inputs).detach(), atol=1e-4)
    assert_round_trip(clf, tmp_path)


@pytest.mark.parametrize("processor", ["ViTImageProcessor", "ConvNextImageProcessor", "DeiTImageProcessor"])
def test_transformers_equals_its_own_pipeline(tmp_path, processor):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ViTConfig(**sizes, id2label={0: "cat", 1: "dog"}, initializer_range=0.1)
    model = transformers.ViTForImageClassification(config).eval()
    options = {"size": {"shortest_edge": 224}} if "Conv" in processor else {}
    prepare = getattr(transformers, processor)(**options)
    model.save_pretrained(tmp_path)
    prepare.save_pretrained(tmp_path)
    clf = gn.load(f"hf:{tmp_path}")
    expected = model(**prepare(photo(), return_tensors="pt")).logits.detach()
    np.testing.assert_allclose(clf.predict(photo()).logits, expected, atol=2e-3)
    assert clf.classes == ("cat", "dog")
    assert gn.explain(clf, photo()).maps.max() > 0
    reloaded = gn.load(f"hf:{tmp_path}", weights=tmp_path / "model.safetensors")
    np.testing.assert_allclose(reloaded.predict(photo()).logits, expected, atol=2e-3)
    assert_round_trip(clf, tmp_path)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda header: header.update(format=99), "format version 99"),
        (lambda header: header["architecture"]["options"].update(classes=10**10), "larger than its weights"),
        (lambda header: header.update(architecture={"kind": "timm", "name": "local-dir:."}), "no model named"),
        (lambda header: header.pop("preprocess"), "damaged"),
    ],
)
def test_bad_metadata_is_refused(model_file, tmp_path, edit, cause):
    with safe_open(model_file, "pt") as file:
        header = json.loads(file.metadata()["glassnet"])
    edit(header)
    save_file(load_file(model_file), tmp_path / "m.safetensors", {"glassnet": json.dumps(header)})
    with pytest.raises(gn.InputError, match=cause):
        gn.load(tmp_path / "m.safetensors")


def test_training_that_turns_nan_leaves_the_earlier_model_file(run, model_file, tmp_path, monkeypatch):
    monkeypatch.setattr("glassnet.tasks.image.adversarial_training.jitter", lambda batch, _: batch * torch.nan)
    (tmp_path / "m.safetensors").write_bytes(model_file.read_bytes())
    status, _, error = run("train", "digits", "--net", "lee", "--size", 12, "--out", "m.safetensors")
    assert status == 2 and "learning rate" in error
    assert (tmp_path / "m.safetensors").read_bytes() == model_file.read_bytes()


@pytest.mark.parametrize("keys", [("state_dict", "state_dict_ema"), ("model", "model_ema")])
def test_a_checkpoints_moving_average_is_taken_as_timm_takes_it(tmp_path, keys):
    import timm

    states = (timm.create_model("test_resnet", num_classes=3).state_dict() for _ in keys)
    torch.save(dict(zip(keys, states, strict=True)), tmp_path / "w.pt")
    own = timm.create_model("test_resnet", num_classes=3, checkpoint_path=str(tmp_path / "w.pt")).eval()
    clf, images = (
        gn.load("timm:test_resnet", weights=tmp_path / "w.pt", size=32, mean=0, std=1),
        torch.rand(2, 3, 32, 32),
    )
    torch.testing.assert_close(clf.logits(images), own(images), atol=1e-4, rtol=1e-4)
