"""The notebook runs every lesson once, and its results are checked here."""

import json
import re
from dataclasses import replace
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import glassnet as gn
from glassnet.lessons.course import LESSONS

ROOT = Path(__file__).parents[2]
COLLECT = "import json; print(json.dumps([x.to_dict() for x in Out.values() if hasattr(x, 'claim')]))"


def read_notebook():
    return nbformat.read(ROOT / "examples/course.ipynb", as_version=4)


def test_the_notebook_is_the_page_and_holds_no_outputs():
    parts = re.split(
        r"```python\n(.*?)```", (ROOT / "docs/tutorials/course.md").read_text(encoding="utf-8"), flags=re.DOTALL
    )
    cells = read_notebook().cells
    assert [cell.source for cell in cells] == [part.strip() for part in parts]
    assert not any(cell.get("outputs") for cell in cells)


def test_the_notebook_runs_and_every_claim_holds(tmp_path, monkeypatch):
    for folder in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # so that the kernel is this Python, with no user's settings
        monkeypatch.setenv(folder, str(tmp_path / folder))
    notebook = read_notebook()
    notebook.cells.append(nbformat.v4.new_code_cell(COLLECT))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    *cells, last = (cell for cell in notebook.cells if cell.cell_type == "code")
    for cell in cells:
        assert "gn.lesson(" not in cell.source or "image/png" in cell.outputs[-1].data
    lessons = {each["lesson"]: each for each in json.loads("".join(output.text for output in last.outputs))}
    assert list(lessons) == list(LESSONS)
    assert [each["found"] for each in lessons.values() if not each["holds"]] == []

    found = {name: each["numbers"] for name, each in lessons.items()}
    assert found["neuron"]["inputs_needed"] == 3 and found["neuron"]["together"] > 1 > found["neuron"]["apart"]
    assert found["gates"] == {"right": 16, "rows": 16, "gates_within_reach": 14, "xor_within_reach": False}
    assert found["perceptron"]["updates"] <= found["perceptron"]["bound"] and found["perceptron"]["accuracy"] > 0.95
    assert found["xor"]["loss"] == pytest.approx({"no hidden layer": 0.693, "a hidden layer": 0}, abs=0.02)
    assert found["detector"]["caught"] > 0.95 and found["detector"]["accuracy_of_ten"] > 0.9
    assert found["descent"]["uphill"]["stochastic"] > 0.3 and found["descent"]["uphill"]["full batch"] == 0
    assert found["backprop"]["largest_gap"] < 1e-7
    assert found["dropout"]["memorised"]["without"] > 0.9 and found["dropout"]["accuracy"]["with"] > 0.85
    assert found["convolution"]["upright"] == 400
    assert (
        found["invariance"]["accuracy_by_shift"]["CNN"][3]
        > 0.9
        > 0.3
        > found["invariance"]["accuracy_by_shift"]["dense"][3]
    )
    assert (
        found["end-to-end"]["hand_made"][0] > found["end-to-end"]["learned"][0]
        and found["end-to-end"]["learned"][-1] > 0.88
    )
    assert found["sequence"]["errors"]["LSTM"][-1] < 0.15 < 0.35 < found["sequence"]["errors"]["simple RNN"][-1]


def test_the_command(run, tmp_path):
    status, printed, _ = run("lesson", "perceptron", "--seed", 3, "--json")
    assert status == 0 and (tmp_path / "perceptron.png").exists()
    assert json.loads(printed)["numbers"] == gn.lesson("perceptron", seed=3).to_dict()["numbers"]
    assert json.loads(printed)["numbers"] != gn.lesson("perceptron").to_dict()["numbers"]
    assert [line.split()[0] for line in run("lesson")[1].splitlines()] == list(LESSONS)
    status, _, error = run("lesson", "xr")
    assert status == 2 and "Choose from" in error


def test_a_claim_that_fails_is_not_made():
    assert "did not bear out" in str(replace(gn.lesson("gates"), holds=False))
