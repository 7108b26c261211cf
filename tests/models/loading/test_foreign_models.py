import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from samples import Small, Then, cheaply, pixels

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.lessons.textured_digits import textured_digits

ZOO = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/zoo.py"))


@pytest.mark.parametrize("name", ["transformers resnet", "transformers swin", "timm deit, distilled"])
def test_some_of_the_zoo(name):
    assert "cam at" in ZOO["examine"](name, repairing=False)  # the benchmark repairs them too


def test_a_keras_file_equals_its_torch_twin_in_every_method(keras, tmp_path):
    def layers(library):
        return [
            library.Rescaling(1 / 255),
            library.Conv2D(16, 3, padding="same", activation="relu", name="first"),
            library.BatchNormalization(),
            library.Dropout(0.5),
            library.GlobalAveragePooling2D(),
            library.Dense(3, activation="softmax"),
        ]

    *base, pool, head = layers(keras.layers)
    theirs = keras.Sequential([keras.Input((16, 16, 3)), keras.Sequential(base, name="base"), pool, head])
    theirs.save(tmp_path / "m.keras")
    twin = gn.Sequential([gn.Input((16, 16, 3)), *layers(gn.layers)])
    twin.set_weights(theirs.get_weights())
    clf, twin, images = gn.load(tmp_path / "m.keras"), gn.load(twin, scale=255), pixels(2)
    expected = theirs.predict(images.permute(0, 2, 3, 1).numpy() * 255, verbose=0)
    np.testing.assert_allclose(clf.predict(images).probabilities, expected, atol=1e-5)
    assert clf.layer("base/first").layout == "nhwc"
    for method in METHODS:
        ours, right = (cheaply(c, images, method, target=1).maps for c in (clf, twin))
        np.testing.assert_allclose(ours, right, atol=1e-3 * np.abs(right).max(), err_msg=method)
    data = (pixels(24).numpy(), np.arange(24) % 3)
    report = gn.audit(clf, data, only="adversarial,explanation")
    assert "skipped" not in {finding.status for finding in report.findings if finding.check != "explanation.concepts"}
    np.testing.assert_allclose(clf.predict(images).probabilities, expected, atol=1e-5)
    np.testing.assert_allclose(gn.load(theirs).predict(images).probabilities, expected, atol=1e-5)
    assert all(weight.value.requires_grad for weight in theirs.trainable_weights)


def test_a_keras_file_that_carries_code_is_refused_and_scaling_is_never_guessed(keras, tmp_path):
    ending = [keras.layers.Flatten(), keras.layers.Dense(2)]
    keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Lambda(lambda x: x * 2), *ending]).save(tmp_path / "a.keras")
    keras.Sequential([keras.Input((4, 4, 1)), *ending]).save(tmp_path / "b.keras")
    with pytest.raises(gn.InputError, match="safe mode"):
        gn.load(tmp_path / "a.keras")
    with pytest.raises(gn.InputError, match="Give --mean, --std as in"):
        gn.load(tmp_path / "b.keras")
    assert gn.load(tmp_path / "b.keras", scale=255).preprocess == gn.Preprocess(
        size=4, channels=1, scale=255, layout="nhwc"
    )


@pytest.mark.parametrize(
    ("policy", "layout"),
    [("mixed_bfloat16", "channels_last"), ("float16", "channels_last"), ("float32", "channels_first")],
)
def test_a_keras_model_runs_in_float32_whatever_its_policy_and_layout(keras, policy, layout):
    def build(dtype, data_format):
        return keras.Sequential(
            [
                keras.Input((16, 16, 3) if data_format == "channels_last" else (3, 16, 16)),
                keras.layers.Rescaling(np.array([1 / 255]), dtype=dtype),
                keras.layers.Conv2D(16, 3, activation="relu", data_format=data_format, dtype=dtype),
                keras.layers.GlobalAveragePooling2D(data_format=data_format, dtype=dtype),
                keras.layers.Dense(3, activation="softmax", dtype=dtype),
            ]
        )

    model, twin = build(policy, layout), build("float32", "channels_last")
    twin.set_weights(model.get_weights())
    clfs = gn.load(model), gn.load(twin)
    for method in ("saliency", "hires-cam"):
        ours, right = (gn.explain(clf, pixels(2), method=method, target=1).maps for clf in clfs)
        np.testing.assert_allclose(ours, right, atol=1e-4 * np.abs(right).max())
    assert model.layers[1].dtype_policy.name == policy


@pytest.mark.filterwarnings("ignore")
def test_exported_graphs_with_half_precision_and_several_outputs(tmp_path):
    model = Small().eval()
    expected = model(pixels()).softmax(1).detach()

    def exported(after):
        graph = Then(model, after).half().eval()
        torch.onnx.export(graph, (pixels(1).half(),), tmp_path / "m.onnx", dynamo=False)
        return gn.load(tmp_path / "m.onnx", mean=0, std=1)

    def maps(z):
        return z[:, :, None, None].expand(-1, -1, 4, 4)

    for after in (lambda z: (z.argmax(1), z.softmax(1)), lambda z: (z, z.softmax(1), maps(z)), torch.squeeze):
        np.testing.assert_allclose(exported(after).predict(pixels()).probabilities, expected, atol=2e-3)
    with pytest.raises(gn.InputError, match=r"\(3, 3, 4, 4\)"):  # a segmenter
        exported(maps)


def write_onnx(path, batch):
    """Grass is green and brick is red: a model of the mean colour, which ends in a softmax."""
    weights = numpy_helper.from_array(np.float32([[-30, 0, 30], [30, 0, -30], [-15, 10, -5]]), "weights")
    nodes = [
        helper.make_node("GlobalAveragePool", ["images"], ["mean"]),
        helper.make_node("Flatten", ["mean"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["scores"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)]
        for n, s in (("images", [batch, 3, 24, 24]), ("scores", [batch, 3]))
    ]
    graph = helper.make_graph(nodes, "colour", *ends, [weights])
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return torch.tensor(numpy_helper.to_array(weights))


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_an_onnx_file_predicts_whatever_batch_it_was_exported_with(tmp_path, batch):
    weights, images = write_onnx(tmp_path / "m.onnx", batch), pixels(6, size=(24, 24))
    found = gn.load(tmp_path / "m.onnx", mean=0, std=1).predict(images).probabilities
    np.testing.assert_allclose(found, (images.mean((2, 3)) @ weights).softmax(1), atol=1e-5)


def test_an_onnx_file_gets_the_shortcut_tests(tmp_path):
    write_onnx(tmp_path / "m.onnx", "n")
    clf, data = (
        gn.load(tmp_path / "m.onnx", mean=0, std=1, classes=["3", "5", "8"], trust_preprocess=True),
        textured_digits(0),
    )
    report = gn.audit(clf, data[data.shuffled_rows(0)[:90]], only="shortcut.background,explanation.concepts")
    assert (report["shortcut.background"].status, report["explanation.concepts"].status) == ("problem", "skipped")


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("m.onnx", "onnxruntime", "onnx"), ("m.keras", "keras", "keras")]
)
def test_a_damaged_file_and_a_missing_extra_are_one_message(keras, run, tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_bytes(b"damaged")
    status, _, error = run("summary", name)
    assert status == 2 and f"Cannot open '{name}'" in error
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'glassnet[{extra}]'" in run("summary", name)[2]
