"""The whole loop on a planted shortcut."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glassnet.auditing import audit
from glassnet.auditing.report import Report, report_paths
from glassnet.core.files import PathLike, check_folder
from glassnet.core.progress import note
from glassnet.lessons.textured_digits import textured_digits
from glassnet.shortcuts.repair.api import repair
from glassnet.shortcuts.repair.result import Repair, picture_path
from glassnet.shortcuts.shift.selection import select
from glassnet.tasks import train


@dataclass(frozen=True)
class Demo:
    report: Report
    page: Path
    on_new: Report
    page_on_new: Path
    repairs: tuple[Repair, Repair]  # by edits, and then on the new images
    picture: Path | None


def demo(out: PathLike, *, seed: int = 0, device: str | None = None) -> Demo:
    """Train on digits whose ground gives the class away, audit the model, and repair it. The new images are the
    test digits on any ground, and their true classes stand in for a person who labels them."""
    out = check_folder(out)
    page, second_page = (report_paths([out / name])[0] for name in ("report", "new-images"))
    data, new = textured_digits(seed), textured_digits(seed, mixed=True).scored()
    note("Training on threes on grass, fives on gravel and eights on brick.")
    trained = train(data, epochs=6, seed=seed, device=device)
    if trained.test is None:  # training was interrupted
        raise KeyboardInterrupt
    note(f"It gets {trained.test.accuracy:.0%} of the test images right. Did it learn the digits?")
    report = audit(trained.classifier, data, seed=seed)
    trained.save(out / "model.safetensors")
    report.save(page)
    note(f"{report.verdict} Does it hold on new images, where any digit lies on any ground?")
    settings: dict[str, Any] = {"new": list(new.sources), "teacher": False, "seed": seed}
    chosen = select(trained.classifier, data, **settings)
    labels = {path: new.classes[new.labels[row]] for path, row in zip(chosen.paths, chosen.rows, strict=True)}
    shifted = audit(trained.classifier, data, labels=labels, only="shift", **settings)
    shifted.save(second_page)
    note(f"{shifted.verdict} Now the repair: first by edits, then on the new images.")
    edited = repair(trained.classifier, data, seed=seed)
    adapted = repair(edited.classifier, data, labels=labels, **settings)
    last = adapted if adapted.changed else edited
    picture = picture_path(last.save(out / "repaired.safetensors")) if last.changed else None
    return Demo(report, page, shifted, second_page, (edited, adapted), picture)
