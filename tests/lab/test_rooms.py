"""Each room in a real browser."""

import os
import re
import shutil
import threading

import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from samples import write_folders

import glassnet as gn
from glassnet.lab import Subject, create_app, create_labelling_app
from glassnet.lab.rooms import digits
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.label_file import LabelFile

CHROMIUM = os.environ.get("GLASSNET_TEST_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 90_000  # ms; a room's first visit trains its model

pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="no browser: apt-get install chromium, or set GLASSNET_TEST_BROWSER to a Chrome's path"
)
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def url(serving):
    with serving() as found:
        yield found


@pytest.fixture
def page(browser):
    """Narrow, so that every test also shows that its room fits a phone."""
    page, errors = browser.new_page(viewport={"width": 380, "height": 900}), []
    page.errors = errors
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on(
        "request", lambda request: request.url.startswith(("http://127.0.0.1:", "data:")) or errors.append(request.url)
    )
    yield page
    errors += page.get_by_role("alert").all_inner_texts()
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    page.close()
    assert not errors and overflow <= 0


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drag(page, *places):
    pad = page.locator(".pad")
    pad.scroll_into_view_if_needed()
    box = pad.bounding_box()
    for turn, (x, y) in enumerate(places):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if turn == 0:
            page.mouse.down()
    page.mouse.up()


def test_neuron_becomes_and_by_keyboard_and_the_perceptron_gives_up_on_xor(page, url):
    page.goto(url)
    expect(page.get_by_text("This neuron is OR.")).to_be_visible()
    page.get_by_label("Bias").press("PageDown")
    expect(page.get_by_text("This neuron is AND.")).to_be_visible()
    for gate, words in (("NAND", "This neuron is NAND."), ("XOR", "found no separating line")):
        page.get_by_label("Gate to learn").select_option(gate)
        press(page, "To the end")
        expect(page.get_by_text(words)).to_be_visible()


def test_network_learns_xor_and_steps_through_one_update(page, url):
    page.goto(url + "#network")
    for name, words in (("Forward", "the truth is"), ("Backward", "flows back"), ("Update", "loss went from")):
        press(page, name)
        expect(page.get_by_role("status")).to_contain_text(words)
    before, after = map(float, re.findall(r"\d\.\d+", page.get_by_role("status").inner_text()))
    assert after < before
    press(page, "Train")
    expect(page.locator(".scores")).to_contain_text(re.compile(r"training: 100%.*validation: (100|9[5-9])%"))
    press(page, "Pause")
    page.get_by_label("Data", exact=True).select_option("own")
    expect(page.locator(".dot")).to_have_count(0)
    drag(page, (0.2, 0.2))
    page.get_by_label("A click adds").select_option("0")
    drag(page, (0.8, 0.8))
    expect(page.locator(".dot")).to_have_count(2)
    expect(page.locator(".scores")).to_contain_text("training")


def test_digits_reads_what_is_drawn_and_a_kernel_changes_its_map(page, url):
    page.goto(url + "#digits")
    expect(page.get_by_text("It reads 7.")).to_be_visible()
    drag(page, (0.52, 0.2), (0.5, 0.5), (0.49, 0.8))
    expect(page.get_by_text("It reads 1.")).to_be_visible()
    press(page, "Clear")
    expect(page.get_by_text("Nothing is drawn.")).to_be_visible()
    for key in ["Space", *["ArrowUp"] * 9, "Space"]:
        page.locator(".pad").press(key)
    expect(page.get_by_text("It reads 1.")).to_be_visible()
    first = page.get_by_alt_text("Filter 2 of conv1")
    first.click()
    expect(page.get_by_text("What excites filter 2 of conv1")).to_be_visible()
    before = first.get_attribute("src")
    page.get_by_label("Set it to").select_option("edge")
    expect(page.get_by_label("Kernel, row 2, column 2")).to_have_value("8")
    expect(first).not_to_have_attribute("src", before)


def test_inspect_shows_that_one_model_needs_the_object_and_the_other_the_ground(page, url):
    page.goto(url + "#inspect")
    verdict, sure = page.get_by_text("The model says"), page.locator(".best > :last-child")
    expect(sure).to_have_text(re.compile(r"^([7-9]\d|100)"))
    before = verdict.inner_text()
    page.get_by_label("Brush").fill("0.5")
    drag(page, (0.35, 0.1), (0.35, 0.9), (0.65, 0.9), (0.65, 0.1))
    expect(page.locator(".answers li", has_text=re.compile(f"^{before[-2]}")).locator("> :last-child")).to_have_text(
        re.compile(r"^[0-5]?\d(\.\d)?%")
    )
    press(page, "Dream")
    expect(page.get_by_text("dreams into it")).to_be_visible()
    page.get_by_label("Model").select_option("cheat")
    expect(page.locator(".wrong")).to_have_count(12)
    expect(page.get_by_text("The evidence for")).to_be_visible()
    press(page, "Swap the background")
    said = set()
    for tile in range(6):
        with page.expect_response("**/inspect/predict") as response:
            page.locator(".backgrounds button").nth(tile).click()
        said.add(response.value.json()["answers"][0]["label"])
    assert len(said) > 1


def test_break_flips_the_answer_and_the_search_beats_a_random_sticker(page, url):
    page.goto(url + "#break")
    expect(page.get_by_text("This sticker has random colours.")).to_be_visible()
    for levels, words in (("0", "It holds"), ("64", "Fooled")):
        page.get_by_label("Budget").fill(levels)
        expect(page.get_by_text(words)).to_be_visible()
    worn = page.get_by_alt_text("The photo with the sticker")
    before = worn.get_attribute("src")
    drag(page, (0.5, 0.5), (0.8, 0.8))
    expect(worn).not_to_have_attribute("src", before)
    press(page, "Search for a sticker")
    found = page.get_by_text(re.compile(r"in (9\d|100)[.\d]*% of simulated views"))
    target = re.search(r"called (\d)", found.inner_text())[1]
    expect(page.get_by_label("Probabilities with the sticker").locator(".best .label")).to_have_text(target)


def test_drive_follows_the_keys_and_alvinn_recovers_from_a_push(page, url):
    def shown(name):
        return page.locator("dl div", has_text=name).locator("dd")

    page.goto(url + "#drive")
    expect(page.get_by_text("knows nothing yet")).to_be_visible()
    press(page, "Drive")
    page.keyboard.down("ArrowRight")
    expect(shown("Steering")).to_have_text("0.70")
    expect(shown("Departures")).not_to_have_text("0")
    page.keyboard.up("ArrowRight")
    press(page, "Pause")
    press(page, "Start again")
    expect(shown("Departures")).to_have_text("0")
    page.get_by_label("Learn from recovery examples").check()
    press(page, "Watch the driver for a minute")
    expect(page.get_by_label("At the wheel")).to_have_value("alvinn")
    with page.expect_response(lambda r: r.url.endswith("/step") and r.json()["offset"] > 1):
        press(page, "Push right")
    expect(shown("Off centre")).to_have_text(re.compile(r"^.?0\.[0-3] m"))
    expect(shown("Departures")).to_have_text("0")


def test_a_users_own_model_takes_a_photo_and_its_names_stay_text(page, serving, tmp_path):
    def redness(pixels):
        return 9 * pixels.mean((2, 3))[:, :2]

    Image.new("RGB", (90, 60), "green").save(tmp_path / "leaf.jpg")
    clf = gn.load(redness, preprocess=gn.Preprocess(size=32), classes=["red", "<img src=x>"])
    with serving(Subject(clf)) as url:
        page.goto(url + "#inspect")
        expect(page.get_by_text("The model says red.")).to_be_visible()
        page.locator("input[type=file]").set_input_files(tmp_path / "leaf.jpg")
        expect(page.get_by_text("The model says <img src=x>.")).to_be_visible()
        expect(page.get_by_text("vidence for <img src=x>")).to_be_visible()


def test_labelling_by_keys_saves_each_answer_at_once(page, serving, digits_model, tmp_path):
    sources = {f"<b>{shade}.png": tmp_path / f"<b>{shade}.png" for shade in (10, 120, 250)}
    for shade, path in zip((10, 120, 250), sources.values(), strict=True):
        Image.new("L", (40, 30), shade).save(path)
    file = LabelFile(tmp_path / "labels.csv")
    file.add(list(map(str, sources.values())))
    shift = Shift.of(digits_model.classifier, gn.read_data("digits"), tmp_path, None, seed=0, teacher=False)

    def after(key, shown):
        page.keyboard.press(key)
        expect(page.get_by_text(shown)).to_be_visible()
        return [row.label for row in file.rows()]

    with serving(app=create_labelling_app(file, shift, sources)) as address:
        page.goto(address)
        expect(page.get_by_text("<b>10.png")).to_be_visible()
        assert after("3", "<b>120.png") == ["2", "", ""]
        assert after("Space", "<b>250.png") == ["2", "", ""]
        assert after("1", "1 skipped") == ["2", "", "0"]
        assert after("Backspace", "<b>250.png") == ["2", "", ""]
        page.reload()
        expect(page.get_by_text("1 of 3 labelled")).to_be_visible()
        page.get_by_role("button").nth(4).click()
        expect(page.get_by_text("<b>250.png")).to_be_visible()
        assert [row.label for row in file.rows()] == ["2", "4", ""]


@pytest.fixture
def held(serving):
    """A model of the photo's redness, whose jobs wait while the gate is shut."""
    (gate := threading.Event()).set()

    class Redness(torch.nn.Module):
        def forward(self, pixels):
            if torch.is_grad_enabled() or len(pixels) > 12:
                gate.wait()
            return 9 * pixels.mean((2, 3))[:, :2]

    images = np.zeros((40, 16, 16, 3), np.uint8)
    images[::2, ..., 0], images[1::2, ..., 1] = 200, 200
    clf = gn.load(Redness(), size=16, resize=16, mean=0, std=1, classes=["red", "green"], trust_preprocess=True)
    assert clf.has_gradients and not clf.layers
    with serving(Subject(clf, (images, np.array(["red", "green"] * 20)))) as url:
        yield url, gate
        gate.set()


def test_cancel_restores_the_setting_of_the_result_and_offers_a_retry(page, held):
    url, gate = held
    page.goto(url + "#break")
    page.get_by_label("Budget").fill("0")
    expect(page.get_by_text("It holds")).to_be_visible()
    gate.clear()
    page.get_by_label("Budget").fill("1")
    expect(page.get_by_text("It holds")).to_be_hidden()
    press(page, "Cancel")
    expect(page.get_by_label("Budget")).to_have_value("0")
    expect(page.get_by_text("It holds")).to_be_visible()
    gate.set()
    press(page, "Try again")
    expect(page.get_by_label("Budget")).to_have_value("1")
    expect(page.get_by_text("It holds")).to_be_visible()


def test_an_upload_outlasts_scoring_and_its_cancellation_and_follows_to_another_room(page, held, tmp_path):
    url, gate = held
    Image.new("RGB", (90, 30), "green").save(tmp_path / "leaf.png")
    gate.clear()
    page.goto(url + "#inspect")
    expect(page.get_by_text("The model says red")).to_be_visible()
    page.locator("input[type=file]").set_input_files(tmp_path / "leaf.png")
    expect(page.get_by_text("sees only the middle")).to_be_visible()
    page.locator(".job", has_text="Scoring").get_by_role("button").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    gate.set()
    press(page, "Try again")
    expect(page.get_by_text("0 of 40 photos are wrong")).to_be_visible()
    expect(page.get_by_text("The model says green.")).to_be_visible()
    page.get_by_role("link", name="Break").click()
    expect(page.get_by_text("still says green")).to_be_visible()


def test_a_room_whose_first_training_is_cancelled_opens_again(page, serving, monkeypatch):
    gate, trained = threading.Event(), digits.digit_reader
    monkeypatch.setattr(digits, "digit_reader", lambda: gate.wait() and trained())
    with serving() as url:
        page.goto(url + "#digits")
        press(page, "Cancel")
        gate.set()
        press(page, "Open this room again")
        expect(page.get_by_text("It reads 7.")).to_be_visible()
        page.get_by_label("Kernel, row 2, column 2").fill("99999")
        expect(page.get_by_role("alert")).to_contain_text("a value for the kernels may be 10,000 at most")
        expect(page.get_by_text("It reads")).to_be_hidden()
        page.get_by_label("Kernel, row 2, column 2").fill("255")
        expect(page.get_by_text("It reads")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
        page.goto("about:blank")  # or its job would outlive the server
        page.errors.clear()  # the browser logs the refusal


def test_strokes_keep_their_brush_and_a_dream_has_its_own_answer(page, url):
    page.goto(url + "#inspect")
    expect(page.get_by_text("The evidence for")).to_be_visible()
    drag(page, (0.2, 0.2))
    page.get_by_label("Brush").fill("0.5")
    with page.expect_request(lambda r: r.url.endswith("/predict") and len(r.post_data_json["pens"]) == 2) as sent:
        drag(page, (0.8, 0.8))
    assert [width for width, _ in sent.value.post_data_json["pens"]] == [0.2, 0.5]
    dreams = []
    page.on("request", lambda request: request.url.endswith("/dream") and dreams.append(request))
    page.get_by_role("button", name="Dream").dblclick()
    expect(page.get_by_text(re.compile(r"says \d of the dream"))).to_be_visible()
    page.locator(".gallery button").first.click()
    expect(page.get_by_text("The evidence for")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Labelled \d"))).to_be_visible()
    assert len(dreams) == 1 and "dream" not in page.locator("[role=status]").all_inner_texts()[0]


def test_a_point_can_be_undone_and_chosen(page, url):
    page.goto(url + "#network")
    press(page, "Train")
    expect(page.locator(".scores")).to_contain_text("training: 100%")
    press(page, "Pause")
    drag(page, (0.5, 0.5))
    expect(page.locator(".dot")).to_have_count(151)
    press(page, "Undo the last point")
    expect(page.locator(".dot")).to_have_count(150)
    expect(page.locator(".scores")).to_contain_text("training: 100%")
    page.get_by_label("A click adds").select_option("ring")
    drag(page, (0.8, 0.2))
    assert float(page.locator(".traced").get_attribute("cx")) == pytest.approx(0.6, abs=0.15)
    assert page.locator(".pad").evaluate("pad => getComputedStyle(pad).touchAction") == "manipulation"


def test_the_arrows_on_the_screen_steer_and_the_keys_work_after_a_click_elsewhere(page, url):
    steering = page.locator("dl div", has_text="Steering").locator("dd")
    page.goto(url + "#drive")
    press(page, "Drive")
    page.get_by_label("Steer left").hover()
    page.mouse.down()
    expect(steering).to_have_text("−0.70")
    page.mouse.up()
    page.locator("h1").click()
    page.keyboard.down("ArrowRight")
    expect(steering).to_have_text("0.70")
    expect(page.get_by_role("status")).to_contain_text("without recovery examples")


def test_a_reports_images_can_be_browsed_and_opened(page, serving, digits_model, tmp_path):
    clf, data = digits_model.classifier, gn.read_data("digits").scored()
    report = gn.audit(clf, write_folders(tmp_path / "digits", data), only="accuracy")
    first = report["accuracy"].examples[0]
    with serving(app=create_app(Subject(clf), report.save(tmp_path / "r.html").with_suffix(".json"))) as url:
        page.goto(url)
        expect(page.locator(".tile")).to_have_count(len(report["accuracy"].examples))
        page.locator(".tile", has_text=first["path"]).click()
        expect(page.get_by_text(f"The model says {first['answer']}.")).to_be_visible()
        expect(page.get_by_text(f"Labelled {first['label']}. {first['path']}")).to_be_visible()
