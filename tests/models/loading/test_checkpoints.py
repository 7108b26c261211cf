"""Weights as training scripts leave them, and other libraries' files, against each library's own logits."""

import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from torch import nn

import glassnet as gn

PLAIN = {"size": 32, "mean": 0, "std": 1}
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), dtype=np.uint8)


def agrees(clf, net, images=IMAGES, scaled=lambda x: x):
    with torch.no_grad():
        own = net.eval()(scaled(torch.tensor(images).permute(0, 3, 1, 2) / 255))
    np.testing.assert_allclose(clf.predict(images).logits, getattr(own, "logits", own), atol=1e-4)


def resnet(**options):
    return timm.create_model("test_resnet", num_classes=3, **options)


def saved(tmp_path, content):
    torch.save(content, tmp_path / "w.pt")
    return tmp_path / "w.pt"


WRAPPED = {
    "lightning": lambda net: {
        "state_dict": nn.ModuleDict(
            {"model": nn.ModuleDict({"backbone": net}), "criterion": nn.CrossEntropyLoss(torch.ones(3))}
        ).state_dict(),
        "hyper_parameters": {"root": Path("data")},
    },
    "averaged": lambda net: torch.optim.swa_utils.AveragedModel(net).state_dict(),
    "beside its average": lambda net: nn.ModuleDict({"model": resnet(), "ema_model": net}).state_dict(),
    "numpy": lambda net: {"model": net.state_dict(), "best": np.float32(0.9), "history": np.arange(3.0)},
}


@pytest.mark.parametrize("wrap", WRAPPED.values(), ids=WRAPPED)
def test_wrappers_come_off(tmp_path, wrap):
    net = resnet()
    agrees(gn.load("timm:test_resnet", weights=saved(tmp_path, wrap(net)), **PLAIN), net)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: {"student": resnet(), "teacher": resnet()}, "several times"),
        (lambda: {"backbone": resnet(), "head": nn.Linear(3, 2)}, "left over"),
    ],
)
def test_a_wrapper_with_further_layers_is_refused(tmp_path, parts, message):
    with pytest.raises(gn.InputError, match=message):
        gn.load("timm:test_resnet", weights=saved(tmp_path, nn.ModuleDict(parts()).state_dict()), **PLAIN)


def test_one_channel_and_a_replaced_head_also_survive_our_file(tmp_path):
    net = resnet(in_chans=1)
    net.fc = nn.Sequential(nn.Dropout(), nn.Linear(net.fc.in_features, 8), nn.Linear(8, 4))
    clf = gn.load("timm:test_resnet", weights=saved(tmp_path, net.state_dict()), **PLAIN)
    for each in (clf, gn.load(gn.save(clf, tmp_path / "ours.safetensors"))):
        agrees(each, net, IMAGES[..., :1])
        assert each.module().state_dict().keys() == net.state_dict().keys()


def test_what_stands_between_dense_layers_is_not_guessed(tmp_path):
    net = resnet()
    net.fc = nn.Sequential(nn.Linear(net.fc.in_features, 8), nn.GELU(), nn.Linear(8, 4))
    with pytest.raises(gn.InputError, match="what stands between"):
        gn.load("timm:test_resnet", weights=saved(tmp_path, net.state_dict()), **PLAIN)


def test_the_architecture_is_found_from_the_weights(tmp_path):
    net = torchvision.models.shufflenet_v2_x0_5(num_classes=3)
    agrees(gn.load(saved(tmp_path, net.state_dict()), **PLAIN), net)


def test_the_count_of_classes_picks_logits_from_features():
    net = resnet().eval()
    agrees(gn.load(lambda x: (x.mean(1).flatten(1), net(x)), classes=list("abc"), **PLAIN), net)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["m.pt", "m.pt2"])
def test_a_program_is_not_run_and_the_advice_works(tmp_path, kind):
    net, path = nn.Sequential(nn.Flatten(), nn.Linear(3072, 3)), tmp_path / kind
    if kind == "m.pt":
        torch.jit.script(net).save(path)
    else:
        free = ({0: torch.export.Dim("batch")},)
        torch.export.save(torch.export.export(net, (torch.zeros(2, 3, 32, 32),), dynamic_shapes=free), path)
    with pytest.raises(gn.InputError, match="never opened") as refused:
        gn.load(path, **PLAIN)
    (tmp_path / "net.py").write_text("import torch\n" + str(refused.value).splitlines()[-1].strip())
    agrees(gn.load(f"{tmp_path}/net.py:build", **PLAIN), net)


def test_a_segmenter_is_named_and_the_advice_works():
    net = nn.Conv2d(3, 4, 1)
    with pytest.raises(gn.InputError, match="segmenter"):
        gn.load(net, **PLAIN)
    assert gn.load(lambda x: net(x).amax((2, 3)), outputs="multi-label", **PLAIN).predict(IMAGES).logits.shape == (2, 4)


@pytest.fixture
def vit(tmp_path):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ViTConfig(image_size=32, patch_size=8, id2label=dict(enumerate("abc")), **sizes)
    net = transformers.ViTForImageClassification(config)
    net.save_pretrained(tmp_path / "base")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "base")
    return transformers.ViTForImageClassification, tmp_path / "base"


def test_a_lora_folder_with_a_head_of_its_own(vit, tmp_path):
    import peft

    base = vit[0].from_pretrained(vit[1], num_labels=5, ignore_mismatched_sizes=True)
    layer = next(name for name, _ in base.named_modules() if name.endswith(("query", "q_proj")))
    options = peft.LoraConfig(r=2, target_modules=[layer], modules_to_save=["classifier"], init_lora_weights=False)
    (tuned := peft.get_peft_model(base, options)).save_pretrained(tmp_path / "tuned")
    agrees(
        gn.load(f"hf:{tmp_path}/tuned"),
        lambda_module(lambda x: tuned.eval()(pixel_values=x)),
        scaled=lambda x: 2 * x - 1,
    )


def lambda_module(function):
    return type("Wrapped", (nn.Module,), {"forward": lambda _, x: function(x)})()


def test_a_config_says_that_the_outputs_are_labels(vit):
    config = json.loads((vit[1] / "config.json").read_text()) | {"problem_type": "multi_label_classification"}
    (vit[1] / "config.json").write_text(json.dumps(config))
    assert gn.load(f"hf:{vit[1]}").kind == "multi-label"


def test_onnx_with_symbolic_axes_takes_the_configs_beside_it(vit):
    import onnx
    from onnx import helper

    axes = ["batch_size", "num_channels", "height", "width"]
    ends = [[helper.make_tensor_value_info(n, 1, s)] for n, s in (("pixel_values", axes), ("logits", [axes[0], 3]))]
    node = helper.make_node("ReduceMean", ["pixel_values"], ["logits"], axes=[2, 3], keepdims=0)
    graph = helper.make_graph([node], "mean", *ends)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), vit[1] / "model.onnx"
    )
    clf = gn.load(vit[1] / "model.onnx")
    agrees(clf, lambda_module(lambda x: x.mean((2, 3))), scaled=lambda x: 2 * x - 1)
    assert clf.classes == ("a", "b", "c")


def test_a_keras_h5_file_whose_input_has_no_channel_axis(keras, tmp_path):
    model = keras.Sequential([keras.Input((32, 32)), keras.layers.Flatten(), keras.layers.Dense(3)])
    model.save(tmp_path / "m.h5")
    found = gn.load(tmp_path / "m.h5", mean=0, std=1).predict(IMAGES[..., :1]).logits
    np.testing.assert_allclose(found, model.predict(IMAGES[..., 0] / 255, verbose=0), atol=1e-4)
    keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Lambda(lambda x: x)]).save(tmp_path / "code.h5")
    with pytest.raises(gn.InputError, match="Lambda"):
        gn.load(tmp_path / "code.h5", mean=0, std=1)


@pytest.mark.parametrize("name", ["m.h5", "m.tflite", "m.ckpt"])
def test_a_damaged_file_gets_one_message(keras, tmp_path, name):
    (tmp_path / name).write_bytes(b"no model at all")
    with pytest.raises(gn.InputError, match=f"Cannot (open|read) .*{name}"):
        gn.load(tmp_path / name, **PLAIN)


def test_teachable_machines_files_need_no_options(real_data, keras):
    from ai_edge_litert.interpreter import Interpreter

    covid = gn.load(real_data / "checkpoints/teachable_covid/keras_model.h5")
    children = sorted((real_data / "shortcuts/covid_vs_children/test/normal").iterdir())[:8]
    assert covid.classes[0] == "COVID-19" and covid.predict(children).labels.count("COVID-19") <= 1
    file = real_data / "checkpoints/tflite_cat_dog/model_unquant.tflite"
    photo = Image.open(next((real_data / "oxford-pets/images/dog").iterdir())).convert("RGB").resize((224, 224))
    (own := Interpreter(str(file))).allocate_tensors()
    own.set_tensor(own.get_input_details()[0]["index"], np.asarray(photo, np.float32)[None] / 127.5 - 1)
    own.invoke()
    said = gn.load(file).predict(photo)
    np.testing.assert_allclose(said.probabilities, own.get_tensor(own.get_output_details()[0]["index"]), atol=1e-4)
    assert said.classes == ("Cat", "Dog")


def test_siglip_classifies_what_is_named(real_data):
    photos = [next((real_data / "oxford-pets/images" / name).iterdir()) for name in ("cat", "dog")]
    clf = gn.load("hf:google/siglip-base-patch16-224", classes=["dog", "cat"])
    assert clf.predict(photos).labels == ["cat", "dog"]
