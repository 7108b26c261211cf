"""A library call leaves the caller's process as it was."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from samples import PLAIN, Small, Then, cheaply, pixels

import glassnet as gn
from glassnet.models.classifier import devices, runner
from glassnet.models.classifier.outputs import unless_refused


@pytest.mark.parametrize("noise", [0, 0.1])
def test_threads_that_share_a_classifier_get_their_own_results(noise):
    model = Then(Small(), lambda z: z + noise * torch.randn_like(z) if noise else z)
    jobs = [(pixels(seed=seed), ["grad-cam", "occlusion", "saliency"][seed % 3]) for seed in range(18)]
    alone, shared = (gn.load(model, preprocess=PLAIN) for _ in range(2))
    expected, state = [cheaply(alone, *job).maps for job in jobs], torch.get_rng_state()
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda job: cheaply(shared, *job).maps, jobs))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert torch.equal(state, torch.get_rng_state())
    assert copy.deepcopy(shared).predict(pixels()).labels == shared.predict(pixels()).labels


def test_a_pass_does_not_rewind_what_another_thread_draws():
    clf = gn.load(Small(), preprocess=PLAIN)
    with clf.differentiating(), ThreadPoolExecutor(1) as thread:
        first = thread.submit(torch.rand, 4).result()
    assert not torch.equal(first, torch.rand(4))


HOST = """
import ctypes, os, random, numpy as np, torch, glassnet as gn
gn.load, gn.train
ctypes.CDLL, real = lambda name, *a, **k: real(name, *a, **k) if name else 1 / 0, ctypes.CDLL
torch.backends.fp32_precision = "tf32"
seen = set()
def flags(): return torch.backends.fp32_precision, torch.backends.cudnn.deterministic, torch.backends.cudnn.enabled
def host(): return flags(), os.environ.get("KERAS_BACKEND"), draws()
def draws(): return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()
net = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 3), torch.nn.Flatten(), torch.nn.Linear(72, 2))
net.register_forward_hook(lambda *_: seen.add(flags()))
before = host()
clf, images = gn.load(net, size=8, mean=0, std=1), np.zeros((2, 8, 8, 3), np.uint8)
gn.explain(clf, images), gn.attack(clf, images, method="pgd"), gn.train("digits", net="8", epochs=1)
assert host() == before and seen == {before[0]}
open("m.keras", "w").close()
for backend, cause in (("jax", "set to run on jax"), (None, "Cannot open")):
    os.environ.update(KERAS_BACKEND=backend) if backend else os.environ.pop("KERAS_BACKEND")
    try: gn.load("m.keras")
    except gn.InputError as error: assert cause in str(error) and os.environ.get("KERAS_BACKEND") == backend
"""


def test_the_hosts_settings_stand_during_and_after_a_call(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", HOST], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_only_the_models_own_refusal_ends_a_trial_quietly():
    with unless_refused():
        Then(Small(), lambda z: z.no_such_thing)(pixels())
    with pytest.raises(ZeroDivisionError), unless_refused():
        Small()(pixels()[: 1 // 0])

    def exhausted(_):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError), unless_refused():
        Then(Small(), exhausted)(pixels())


def test_a_model_that_cannot_leave_the_cpu_stays_there_unless_a_device_is_named(monkeypatch):
    monkeypatch.setattr(runner, "pick_device", lambda name: torch.device(name or "meta"))
    model = Small()
    model.shift = torch.ones(3)
    assert gn.load(Then(model, lambda z: z + model.shift), preprocess=PLAIN).device.type == "cpu"
    quantised = torch.ao.quantization.quantize_dynamic(Small(), {torch.nn.Linear})
    assert gn.load(quantised, preprocess=PLAIN).device.type == "cpu"


@pytest.mark.parametrize(("device", "waits"), [("cuda", False), ("mps", True)])
def test_only_cuda_is_handed_a_temporary_without_waiting(device, waits):
    class Sent:
        def to(self, _device, non_blocking):
            return not non_blocking

    assert devices.moved(Sent(), torch.device(device)) is waits
