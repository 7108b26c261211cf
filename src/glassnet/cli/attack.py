from pathlib import Path
from typing import Annotated

from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Json, LabelColumn, Model, number, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.errors import InputError
from glassnet.core.files import check_folder


@takes_model
def attack(
    model: Model,
    data: DataArgument,
    out: Annotated[Path | None, Option(help="A folder for the adversarial PNGs, in class folders.")] = None,
    method: Annotated[str, Option(help="fgsm, pgd, apgd, square, or auto for each in turn.")] = "auto",
    epsilon: Annotated[str | None, Option(help="The budget, for pixels in 0..1: 4/255 in linf, 0.5 in l2.")] = None,
    norm: Annotated[str, Option(help="linf limits each pixel's change, l2 the length of all together.")] = "linf",
    toward: Annotated[str | None, Option(metavar="CLASS", help="Make the model say this class.")] = None,
    steps: Annotated[int | None, Option(help="1 for fgsm, 10 for pgd, 100 for apgd, 2,000 queries for square.")] = None,
    target: LabelColumn = None,
    as_json: Json = False,
) -> None:
    """Fool a model with changes too small to see, on the test split."""
    from glassnet.attacks.api import attack_all, check_budget
    from glassnet.attacks.result import MASKED, check_apart
    from glassnet.tasks.image.evaluation import scored_images

    norm = norm.lower()
    budget = check_budget(None if epsilon is None else number(epsilon, "--epsilon"), norm, steps)
    if out is not None and Path(data).is_dir() and check_folder(out).resolve().is_relative_to(Path(data).resolve()):
        raise InputError(
            f"'{out}' lies inside the data, where its images would be read as real ones. Choose another --out."
        )
    dataset = gn.read_data(data, target=target)
    folder, clf = out and check_apart(out, dataset.sources), model.load()
    images = scored_images(clf, dataset)
    options = {"method": method, "epsilon": budget, "norm": norm, "target": toward, "steps": steps, "seed": model.seed}
    result = attack_all(clf, images, folder, **options).to_dict()
    if as_json:
        say_json({**result, "split": images.data.split_names(), "skipped": list(images.data.skipped)})
        return
    size = f"{budget * 255:.3g}/255" if norm == "linf" else f"{budget:g} in L2"
    low, high = result["interval"]
    say(f"Clean accuracy: {result['clean_accuracy']:.1%} of {result['n']:,} images ({images.data.split_names()})")
    say(f"Under {method} at {size}: {result['robust_accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})")
    say(
        f"Fooled {result['fooled']:,} of the {result['attacked']:,} "
        f"attacked{f' into saying {toward}' if toward else ''}; "
        f"{len(result['already_wrong']):,} were wrong already."
    )
    if method == "auto" and result["fooled_by"]:
        say("By " + ", ".join(f"{name} {count:,}" for name, count in result["fooled_by"].items()) + ".")
    if result["masked_gradients"]:
        say(MASKED)
    if clf.is_random:
        say(
            "The model answers at random, so the accuracies are means over many draws, and its mean answer is attacked."
        )
    if not clf.has_gradients:
        say("No gradient reaches this model's input, so only square ran. A stronger attack may fool it more.")
    say(f"Images: {out}" if out else "Add --out FOLDER to keep the images.")
