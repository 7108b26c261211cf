"""The core works without the extras, and each missing one is named."""

import subprocess
import sys

PROGRAM = """
import sys
from pathlib import Path

for name in "av fastapi gymnasium keras onnxruntime openpyxl pillow_heif sacrebleu starlette uvicorn".split():
    sys.modules[name] = None
import glassnet as gn
from glassnet.cli import demo_loop
from glassnet.tasks.text.bleu import bleu
from glassnet.tasks.video.clips import read_clip_folders

clf = gn.train("digits", net="16", epochs=1).classifier
gn.audit(clf, "digits", only="accuracy").save("report.html")
for name in ("a.heic", "a.xlsx", "a.onnx"):
    Path(name).write_text("x")
for job in (
    lambda: clf.predict("a.heic"),
    lambda: gn.read_data("a.xlsx"),
    lambda: gn.load("a.onnx"),
    lambda: gn.drive,
    lambda: __import__("glassnet.lab"),
    lambda: bleu(["a"], [["a"]]),
):
    try:
        job()
    except gn.InputError as error:
        print(str(error).rpartition("pip install ")[2])
"""


def test_without_any_extra(tmp_path):
    printed = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    extras = "heif", "excel", "onnx", "lessons", "lab", "text"
    assert printed.stdout.split() == [f"'glassnet[{name}]'" for name in extras], printed.stderr
