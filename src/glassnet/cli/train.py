from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Device, Json, LabelColumn, Seed, Size, number, sides
from glassnet.cli.printing import say, say_json
from glassnet.files import check_output
from glassnet.progress import note

INTERRUPTED = 130


def train(
    data: DataArgument,
    out: Annotated[Path, Option(help="The model file. Its curves are drawn beside it.")] = Path("model.safetensors"),
    net: Annotated[str | None, Option(help="cnn (the default), lee, or timm:NAME for transfer learning.")] = None,
    task: Annotated[str, Option(help="The kind of problem.")] = "image",
    target: LabelColumn = None,
    test: Annotated[
        str | None, Option(metavar="DATA", help="Held-out data to score, if DATA has no test split.")
    ] = None,
    epochs: Annotated[int | None, Option(help="By default, chosen to suit the number of images.")] = None,
    size: Size = None,
    learning_rate: Annotated[
        float | None, Option(help="The peak rate: 0.03 from scratch, 0.002 for timm models.")
    ] = None,
    augment: Annotated[
        bool | None,
        Option(help="Add noise, blur, fog and the like. By default images are only moved and relit a little."),
    ] = None,
    adversarial: Annotated[str, Option(metavar="EPSILON", help="Train on images attacked within this budget.")] = "0",
    as_json: Json = False,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Train an image classifier. Ctrl-C keeps the best model so far."""
    from glassnet.tasks.trained import curves_path

    check_output(curves_path(check_output(out, suffixes=(".safetensors",), inputs=[data, test])))
    partial = check_output(out.with_suffix(".partial.safetensors"))  # what a crash or a kill leaves behind
    trained = gn.train(
        gn.read_data(data, target=target),
        task=task,
        net=net,
        test=None if test is None else gn.read_data(test, target=target),
        epochs=epochs,
        size=sides(size, "--size"),
        learning_rate=learning_rate,
        augment=augment,
        adversarial=number(adversarial, "--adversarial"),
        seed=seed,
        device=device,
        on_best=lambda clf: gn.save(clf, partial),
    )
    history = trained.history
    saved = trained.save(partial if history.interrupted and out.exists() else out)
    if saved != partial:
        partial.unlink(missing_ok=True)
    if as_json:
        say_json({**trained.to_dict(), "model": str(saved)})
    else:
        say(
            f"Trained {trained.classifier.summary().parameters:,} parameters in {history.seconds:.0f} s; "
            f"kept epoch {history.best_epoch}."
        )
        if trained.test:
            score = trained.test.overall
            say(
                f"Accuracy on {trained.test.split}: {score.value:.2%} (95% interval "
                f"{score.low:.1%} to {score.high:.1%}, n = {score.n:,})"
            )
        say(f"Model: {saved}" + f"\nCurves: {curves_path(saved)}" * bool(history.history))
    if history.interrupted:
        note(f"Interrupted. The best model so far is in '{saved}'." + f" '{out}' is as it was." * (saved != out))
        raise typer.Exit(INTERRUPTED)
