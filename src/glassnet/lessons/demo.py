"""The whole loop on a planted shortcut."""

from dataclasses import dataclass
from pathlib import Path

from glassnet.auditing import audit
from glassnet.files import PathLike, check_folder
from glassnet.lessons.textured_digits import textured_digits
from glassnet.progress import note
from glassnet.results import Report
from glassnet.results.report import report_paths
from glassnet.shortcuts.outcome import Repair, picture_path
from glassnet.shortcuts.repairing import repair
from glassnet.tasks import train


@dataclass(frozen=True)
class Demo:
    report: Report
    page: Path
    repair: Repair
    picture: Path | None


def demo(out: PathLike, *, seed: int = 0, device: str | None = None) -> Demo:
    """Train on digits whose ground gives the class away, audit the model, and repair it."""
    out = check_folder(out)
    page, _ = report_paths(out / "report")
    data = textured_digits(seed)
    note("Training on threes on grass, fives on gravel and eights on brick.")
    trained = train(data, epochs=6, seed=seed, device=device)
    if trained.test is None:  # training was interrupted
        raise KeyboardInterrupt
    note(f"It gets {trained.test.accuracy:.0%} of the test images right. Did it learn the digits?")
    report = audit(trained.classifier, data, seed=seed)
    trained.save(out / "model.safetensors")
    report.save(page)
    note(f"{report.verdict} Now the repair.")
    repaired = repair(trained.classifier, data, seed=seed)
    picture = picture_path(repaired.save(out / "repaired.safetensors")) if repaired.changed else None
    return Demo(report, page, repaired, picture)
