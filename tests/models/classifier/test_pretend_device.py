import subprocess
import sys
from pathlib import Path

from glassnet.attribution import METHODS


def test_every_method_gives_the_cpus_result_on_another_device():
    script = Path(__file__).with_name("pretend_device.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    assert {*METHODS, "blur", "pgd l2", "audit", "train"} <= set(done.stdout.splitlines())
