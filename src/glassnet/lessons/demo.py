"""The whole loop on a planted shortcut."""

from dataclasses import dataclass
from pathlib import Path

from glassnet.auditing import audit
from glassnet.files import PathLike, check_folder
from glassnet.lessons.textured_digits import textured_digits
from glassnet.progress import note
from glassnet.results import Report
from glassnet.results.report import report_paths
from glassnet.tasks import train


@dataclass(frozen=True)
class Demo:
    report: Report
    page: Path


def demo(out: PathLike, *, seed: int = 0, device: str | None = None) -> Demo:
    """Train on digits whose ground gives the class away, then audit the model."""
    out = check_folder(out)
    page, _ = report_paths(out / "report")
    data = textured_digits(seed)
    note("Training on threes on grass, fives on gravel and eights on brick.")
    trained = train(data, epochs=6, seed=seed, device=device)
    assert trained.test is not None
    note(f"It gets {trained.test.accuracy:.0%} of the test images right. Did it learn the digits?")
    report = audit(trained.classifier, data, seed=seed)
    trained.save(out / "model.safetensors")
    return Demo(report, report.save(page))
