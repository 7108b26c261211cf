import http.client
import io
import json
import socket
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
import torch
from PIL import Image

import glassnet as gn
from glassnet.lab import Subject, built_in, listen


def send(url, path, content=None, *, method="POST", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    body = content if isinstance(content, bytes) else json.dumps(content or {})
    token = f"token {url.partition('token=')[2]}"
    connection.request(method, path, body, {"Content-Type": "application/json", "Authorization": token, **headers})
    with connection.getresponse() as response:
        text = response.read()
    connection.close()
    return response.status, json.loads(text) if text.startswith((b"{", b"[")) else text


def finished(url, state):
    while state["status"] == "running":
        state = send(url, f"/api/jobs/{state['job']}")[1]
    return state


@pytest.fixture(scope="module")
def url(serving, digits_model):
    with serving(Subject(digits_model.classifier, "digits")) as found:
        yield found


def test_only_its_own_page_is_answered(url):
    assert url.startswith("http://127.0.0.1:")
    assert send(url, "/", method="GET")[0] == send(url, "/api/models", Origin=url.partition("/?")[0])[0] == 200
    for headers in (
        {"Host": "lab.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Authorization": "token guessed"},
        {"Authorization": ""},
    ):
        assert send(url, "/api/models", **headers)[0] == 403
    for path in ("/../app.py", "/%2e%2e/app.py", "/static/main.js", "/docs"):
        assert send(url, path, method="GET")[0] == 404


def test_an_upload_is_predicted_as_the_library_does(url, digits_model, tmp_path):
    Image.fromarray(gn.read_data("digits").sources[5, ..., 0]).resize((50, 40)).save(tmp_path / "a.png")
    photo = send(url, "/api/models/own/photos", (tmp_path / "a.png").read_bytes())[1]["photo"]
    answers = send(url, "/api/inspect/predict", {"model": "own", "photo": photo})[1]["answers"]
    expected = digits_model.classifier.predict(tmp_path / "a.png").probabilities[0]
    np.testing.assert_allclose([a["probability"] for a in answers], expected[[a["index"] for a in answers]], atol=1e-6)
    assert answers[0]["index"] == expected.argmax()


def test_the_gallery_starts_with_the_mistakes(url, digits_model):
    found = finished(url, send(url, "/api/models/own/gallery")[1])["result"]
    assert found["mistakes"] == round((1 - digits_model.test.accuracy) * found["count"]) > 0
    assert [photo["right"] for photo in found["photos"]] == [i >= found["mistakes"] for i in range(12)]


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("models/own/photos", b"no picture", "not an image"),
        ("inspect/predict", {"model": "own", "photo": "../secret.png"}, "no longer has this photo"),
        ("network", {"points": [[0, 0, 0], [1, 1, 1]], "hidden": [9]}, "may be 8 at most"),
        ("network", {"points": [[0, 0, 0]], "hidden": []}, "both colours"),
        ("neuron", b'{"weights": [NaN, 1], "bias": 0, "activation": "step"}', "weights is not valid"),
        ("break/attack", {"model": "own", "photo": "0", "levels": 65}, "may be 64 at most"),
    ],
)
def test_bad_input_gets_a_sentence(url, path, content, message):
    status, answer = send(url, f"/api/{path}", content)
    assert status == 400 and message in answer["error"]


def test_a_huge_upload_is_refused_before_it_is_read(url):
    status, answer = send(url, "/api/models/own/photos", b"", **{"Content-Length": str(2**30)})
    assert status == 413 and "50 MB" in answer["error"]


def test_a_job_blocks_no_other_request_and_can_be_cancelled(serving):
    entered, release, calls = threading.Event(), threading.Event(), []

    def model(pixels):
        if len(pixels) > 4:
            calls.append(entered.set() or release.wait(30))
        return torch.stack([pixels.mean((1, 2, 3)), 1 - pixels.mean((1, 2, 3))], dim=1).detach() * 3

    image = io.BytesIO()
    Image.new("RGB", (16, 16), "white").save(image, "png")
    with serving(Subject(gn.load(model, preprocess=gn.Preprocess(size=16)))) as url:
        asked = {"model": "own", **send(url, "/api/models/own/photos", image.getvalue())[1]}
        state = send(url, "/api/inspect/explain", {**asked, "method": "rise"})[1]
        assert entered.wait(30)
        assert send(url, "/api/inspect/predict", asked)[1]["answers"][0]["label"] == "0"
        assert send(url, f"/api/jobs/{state['job']}/cancel")[1]["status"] == "running"
        release.set()
        assert (finished(url, state)["status"], calls) == ("cancelled", [True])


def test_a_taken_port_and_data_without_a_model_are_one_message(run):
    with listen(0) as listener:
        assert listener.proto == socket.IPPROTO_TCP
        status, _, error = run("lab", "--port", listener.getsockname()[1], "--no-browser")
    assert status == 2 and "is taken" in error
    assert "Name a MODEL too" in run("lab", "--data", "digits")[2]


def test_a_built_in_model_is_made_once_and_again_if_its_file_is_damaged(digits_model, tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSNET_CACHE", str(tmp_path))
    made = []

    def get():
        return built_in._cached("x", lambda: made.append(1) or digits_model.classifier, gn.load).classes

    assert get() == get() and len(made) == 1
    next(tmp_path.glob("lab/*")).write_bytes(b"damaged")
    assert get() == get() and len(made) == 2


def test_a_busy_tab_takes_nothing_from_a_quiet_one(url):
    design = {"points": [[0, 0, 0], [1, 1, 1]], "hidden": []}
    quiet = send(url, "/api/network", design, **{"X-Tab": "quiet"})[1]["network"]
    for _ in range(70):
        send(url, "/api/network", design, **{"X-Tab": "busy"})
    assert send(url, f"/api/network/{quiet}/train", {"learning_rate": 0.1})[0] == 200


@pytest.mark.parametrize("gate", ["AND", "OR", "NAND", "NOR", "XOR"])
def test_each_update_corrects_a_row_that_the_table_shows_as_wrong(url, gate):
    lesson, unit = send(url, f"/api/neuron/perceptron/{gate}")[1], {"weights": [0, 0], "bias": 0, "activation": "step"}
    for update in lesson["updates"]:
        shown = send(url, "/api/neuron", unit)[1]
        assert shown["gate"] != gate
        assert next(row["fires"] for row in shown["table"] if row["inputs"] == update["inputs"]) != update["truth"]
        unit |= {"weights": update["weights"], "bias": update["bias"]}
    assert (send(url, "/api/neuron", unit)[1]["gate"] == gate) == (gate != "XOR")


def test_a_step_follows_from_its_delta_and_the_suggested_spiral_is_learned(url):
    points = send(url, "/api/network/shapes/spiral")[1]
    name = send(url, "/api/network", {"points": points, "hidden": [8, 8, 8]})[1]["network"]
    for _ in range(6):
        scores = send(url, f"/api/network/{name}/train", {"learning_rate": 0.01, "epochs": 50})[1]["scores"]
    assert scores["training"]["accuracy"] > 0.98
    last = send(url, f"/api/network/{name}/update", {"learning_rate": 0.5})[1]["trace"]["layers"][-1]
    assert last["new_biases"][0] - last["biases"][0] == pytest.approx(-0.5 * last["sum_gradients"][0][0], rel=0.01)
