"""What a long loop, another operating system or another device would show, on this CPU."""

import gc
import json
import locale
import multiprocessing.process
import weakref

import numpy as np
import pytest
import torch
from samples import PLAIN, Small, cheaply, pixels, write_image
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

import glassnet as gn
from glassnet.attacks import ATTACKS
from glassnet.attribution import METHODS
from glassnet.attribution.lime import segmented


class Held(TorchFunctionMode):
    """Counts the bytes of the tensors made in this block that are still alive, and the most there were."""

    def __init__(self):
        super().__init__()
        self.alive, self.most = {}, 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        made = func(*args, **(kwargs or {}))
        if isinstance(made, Tensor) and id(storage := made.untyped_storage()) not in self.alive:
            self.alive[id(storage)] = storage.nbytes()
            weakref.finalize(storage, self.alive.pop, id(storage))
            self.most = max(self.most, sum(self.alive.values()))
        return made


def test_explaining_in_a_loop_keeps_no_tensor_and_no_hook():
    clf, images = gn.load(Small(), preprocess=PLAIN), pixels(1)
    for method in METHODS:  # the first call fills the classifier's caches
        cheaply(clf, images, method)
    with Held() as held:
        for method in METHODS:
            cheaply(clf, images, method)
    gc.collect(1)
    assert held.most > 0 and sum(held.alive.values()) <= images.nbytes  # views of the images themselves
    assert not any(module._forward_hooks for model in (clf._model, clf._fast) for module in model.modules())


@pytest.mark.parametrize(
    ("method", "option"),
    [(name, option) for name, row in METHODS.items() for option in ("steps", "samples") if option in row.options],
)
def test_memory_does_not_grow_with_steps_or_samples(method, option):
    clf, images = gn.load(Small(), size=32, mean=0, std=1), pixels(1, size=(32, 32))
    clf.batch_size = 16
    peaks = []
    for count in (32, 192):
        with Held() as held:
            gn.explain(clf, images, method=method, **{option: count})
        peaks.append(held.most)
    assert peaks[1] - peaks[0] < (192 - 32) * 32 * 32  # less than a byte for each pixel of each added sample


@pytest.mark.parametrize(("side", "least", "most"), [(8, 2, 6), (28, 20, 60), (112, 30, 70)])
def test_limes_segments_scale_with_the_image(side, least, most):
    assert least <= len(segmented(pixels(1, 1, (side, side))[0], 50).unique()) <= most


class NoFloat64(TorchFunctionMode):
    """As an Apple GPU: a float64 tensor cannot be sent to the device, or made on it."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        made = func(*args, **(kwargs or {}))
        given = (*args, *(kwargs or {}).values())
        if isinstance(made, Tensor) and any(isinstance(value, torch.device) for value in given):
            assert made.dtype != torch.float64, func
        return made


def test_no_float64_is_sent_to_the_device():
    model, images = Small().double(), pixels(2).double().numpy()
    with NoFloat64():
        clf = gn.load(model, preprocess=PLAIN)
        found = [cheaply(clf, images[:1], method).maps for method in METHODS]
        found += [gn.attack(clf, images, method=method, steps=3).images for method in ATTACKS]
        found.append(gn.visualize(clf, target=0, steps=2).images)
        assert gn.dream(clf, images[0], steps=1, octaves=1).image.dtype == np.uint8
        with pytest.raises(AssertionError):
            torch.from_numpy(images).to(clf.device)
    assert {array.dtype for array in found} == {np.dtype("float32")}


def test_a_script_with_no_main_guard_where_text_is_not_utf_8(tmp_path, monkeypatch):
    """Windows and macOS start a process by running the script again, and Windows opens text in a code page."""
    monkeypatch.setattr(multiprocessing.process.BaseProcess, "start", lambda _: pytest.fail("a process was started"))
    names = ["crème", "狼"]
    for row in range(8):
        write_image(tmp_path / "photos" / f"{row}.png", (30 * row, 30, 30))
    rows = "".join(f"photos/{row}.png,{names[row // 4]}\n" for row in range(8))
    (tmp_path / "data.csv").write_text(f"image,label\n{rows}", encoding="utf-8")
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, "C")
    try:
        clf = gn.load(gn.train(tmp_path / "data.csv", net="dense", size=8, epochs=1).save(tmp_path / "m.safetensors"))
        clf.predict(tmp_path / "photos").save(tmp_path / "found.csv")
        gn.audit(clf, tmp_path / "data.csv", only="data.duplicates").save(tmp_path / "report.html")
    finally:
        locale.setlocale(locale.LC_CTYPE, before)
    assert clf.classes == tuple(names)
    assert any(name in (tmp_path / "found.csv").read_text(encoding="utf-8") for name in names)
    assert "</html>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["findings"]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_recurrent_model_is_explained(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("cuDNN, which refuses this backward pass in eval mode, needs a GPU")

    class Rows(nn.Module):
        def __init__(self):
            super().__init__()
            self.reader, self.head = nn.LSTM(16, 4, batch_first=True), nn.Linear(4, 2)

        def forward(self, x):
            return self.head(self.reader(x[:, 0])[0][:, -1])

    model, images = Rows(), pixels(2, 1).requires_grad_()
    (expected,) = torch.autograd.grad(model(images)[:, 1].sum(), images)
    clf = gn.load(model, size=16, mean=0, std=1, channels=1, device=device)
    found = gn.explain(clf, images, method="saliency", target=1).maps
    np.testing.assert_allclose(found, expected[:, 0].abs(), atol=1e-5)
