from pathlib import Path
from typing import Annotated

from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Json, LabelColumn, Model, Teacher, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.errors import InputError
from glassnet.core.files import check_output
from glassnet.core.progress import note


@takes_model
def label(
    model: Model,
    data: DataArgument,
    new: Annotated[Path, Option(metavar="FOLDER", help="Images from where the model will run, or a manifest of them.")],
    count: Annotated[int | None, Option(min=1, help="How many in all. By default ten for each class.")] = None,
    out: Annotated[Path, Option(help="The manifest. Its labels are kept if it exists.")] = Path("labels.csv"),
    browser: Annotated[bool, Option(help="Open a page to label them. Without it, only the file is written.")] = True,
    port: Annotated[int, Option(min=0, max=65535, help="By default any free one.")] = 0,
    teacher: Teacher = True,
    target: LabelColumn = None,
    as_json: Json = False,
) -> None:
    """Choose the new images that are most worth labelling, and label them."""
    import numpy as np

    from glassnet.models.classifier.class_order import match_classes
    from glassnet.shortcuts.shift import Shift
    from glassnet.shortcuts.shift.label_file import LabelFile
    from glassnet.shortcuts.shift.new_images import rows_listed
    from glassnet.shortcuts.shift.selection import chosen

    file = LabelFile(check_output(out, suffixes=(".csv",), inputs=[data, new, *model.files]))
    clf = model.load()
    old = match_classes(clf, gn.read_data(data, target=target))
    shift = Shift.of(clf, old, new, out if out.exists() else None, seed=model.seed, teacher=teacher)
    if not isinstance(shift.given.sources[0], Path):
        raise InputError(f"'{new}' holds arrays, and a manifest lists files. Give --new a folder of images.")
    listed = shift.given.names[list(rows_listed(shift.given, out).values())] if out.exists() else np.array([])
    chosen(shift, count, np.isin(shift.new.data.names, listed)).save(out)
    if browser and not all(row.label for row in file.rows()):
        from glassnet.lab import address, create_labelling_app, listen, serve

        sources = {image: shift.given.sources[row] for image, row in rows_listed(shift.given, out).items()}
        app = create_labelling_app(file, shift, sources)
        with listen(port) as listener:
            note(f"Label them at {address(app, listener)}  Every answer is saved; Ctrl-C stops.")
            serve(app, listener, browser=True)
    rows = file.rows()
    done = sum(bool(row.label) for row in rows)
    if as_json:
        paths = [str(file.file_of(row)) for row in rows]
        say_json({"labels": str(out), "paths": paths, "labelled": done, "classes": list(old.classes)})
        return
    say(f"{done:,} of the {len(rows):,} images in {out} are labelled.")
    if done < len(rows):
        say("Fill in its label column, or run this again to go on.")
    say(f"Then give audit or repair the options: --new {new} --labels {out}")
