import doctest
import re
import shlex
from pathlib import Path

import pytest
import typer

import glassnet as gn
from glassnet.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(example, {})
    assert {"digits.safetensors", "maps.png", "report.html"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_take_their_options(page):
    text, commands = page.read_text(encoding="utf-8"), typer.main.get_command(app).commands
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for line in re.findall(r"^glassnet (\w+ .*--.*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        known = {
            option for parameter in commands[name].params for option in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= known


CALLS = "load read_data audit select repair compare train save evaluate explain compare_methods visualize dream"


@pytest.mark.parametrize("name", [*CALLS.split(), "attack", "sticker"])
def test_a_public_calls_example_runs(name, digits_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits = gn.read_data("digits")
    names = {"gn": gn, "clf": digits_model.classifier, "images": digits.sources[:4], "labels": digits.labels[:4]}
    (example,) = doctest.DocTestFinder().find(getattr(gn, name), globs=names)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
