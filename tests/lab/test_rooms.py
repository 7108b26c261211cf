"""Each room in a real browser."""

import os
import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import glassnet as gn
from glassnet.lab import Subject, create_labelling_app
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
    for name, words in (("Forward", "the truth is 0"), ("Backward", "flows back"), ("Update", "loss went from")):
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
