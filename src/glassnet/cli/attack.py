from pathlib import Path
from typing import Annotated

from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Json, LabelColumn, Model, number, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.errors import InputError
from glassnet.files import check_folder


@takes_model
def attack(
    model: Model,
    data: DataArgument,
    out: Annotated[Path | None, Option(help="A folder for the adversarial PNGs, in class folders.")] = None,
    method: Annotated[str, Option(help="pgd.")] = "pgd",
    epsilon: Annotated[str, Option(help="How far a pixel in 0..1 may move.")] = "4/255",
    steps: Annotated[int, Option(help="Gradient steps.")] = 10,
    target: LabelColumn = None,
    as_json: Json = False,
) -> None:
    """Fool a model with changes too small to see, on the test split."""
    from glassnet.attacks.attacking import attack_all, check_budget
    from glassnet.tasks.evaluating import scored_images

    budget = number(epsilon, "--epsilon")
    check_budget(budget, steps)
    if out is not None and Path(data).is_dir() and check_folder(out).resolve().is_relative_to(Path(data).resolve()):
        raise InputError(
            f"'{out}' lies inside the data, where its images would be read as real ones. Choose another --out."
        )
    folder = out and check_folder(out)
    dataset, clf = gn.read_data(data, target=target), model.load()
    images = scored_images(clf, dataset)
    result = attack_all(clf, images, folder, method=method, epsilon=budget, steps=steps, seed=model.seed).to_dict()
    if as_json:
        say_json({**result, "split": images.data.split_names(), "skipped": list(images.data.skipped)})
        return
    low, high = result["interval"]
    say(f"Clean accuracy: {result['clean_accuracy']:.1%} of {result['n']:,} images ({images.data.split_names()})")
    say(
        f"Under {method} at {budget * 255:.3g}/255: {result['robust_accuracy']:.1%} "
        f"(95% interval {low:.1%} to {high:.1%})"
    )
    say(
        f"Fooled {result['fooled']:,} of the {result['attacked']:,} that were right; "
        f"{len(result['already_wrong']):,} were wrong already."
    )
    say(f"Images: {out}" if out else "Add --out FOLDER to keep the images.")
