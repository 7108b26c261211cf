from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Device, Json, LabelColumn, Outputs, Seed, Size, names, number, sides
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_output
from glassnet.core.progress import note

INTERRUPTED = 130
Columns = list[str] | None


def train(
    data: DataArgument,
    out: Annotated[Path, Option(help="The model file. Its curves are drawn beside it.")] = Path("model.safetensors"),
    net: Annotated[
        str | None, Option(help="cnn (the default), lee, alvinn, timm:NAME, or hidden layers' sizes such as 64,32.")
    ] = None,
    task: Annotated[
        str | None, Option(help="translate or video; or image, table, steering or caption, which DATA tells.")
    ] = None,
    target: LabelColumn = None,
    outputs: Outputs = None,
    kind: Annotated[str | None, Option(help="For a table: whether the target is 'classes' or a 'number'.")] = None,
    text: Annotated[
        Columns, Option(metavar="COLUMNS", help="For a table: columns whose numbers are categories.")
    ] = None,
    ignore: Annotated[Columns, Option(metavar="COLUMNS", help="For a table: columns to leave out.")] = None,
    missing: Annotated[
        Columns,
        Option(metavar="VALUES", help="For a table: which of NA and - mean that the target is missing, or none."),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="DATA", help="Held-out data to score, if DATA has no test split.")
    ] = None,
    epochs: Annotated[int | None, Option(help="By default, chosen to suit the amount of data.")] = None,
    size: Size = None,
    learning_rate: Annotated[
        float | None, Option(help="The peak rate. For images 0.03 from scratch, and 0.002 for timm models.")
    ] = None,
    augment: Annotated[
        bool | None,
        Option(help="Add noise, blur, fog and the like. By default images are only moved and relit a little."),
    ] = None,
    adversarial: Annotated[
        str | None, Option(metavar="EPSILON", help="Train on images attacked within this budget.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last epoch of an interrupted run.")] = False,
    as_json: Json = False,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Train a model on images, a table, sentences or clips. Ctrl-C keeps the best model so far."""
    from glassnet.core.distributed import together
    from glassnet.tasks.result import curves_path

    check_output(curves_path(check_output(out, suffixes=(".safetensors",), inputs=[data, test])))
    partial = check_output(out.with_suffix(".partial.safetensors"))  # what a crash or a kill leaves behind
    checkpoint = check_output(out.with_suffix(".checkpoint"), inputs=[data, test])
    with together() as team:
        trained = gn.train(
            data,
            checkpoint=checkpoint,
            resume=resume,
            task=task,
            net=net,
            target=target,
            outputs=outputs,  # type: ignore[arg-type]
            kind=kind,
            text=names(text) or None,
            ignore=names(ignore) or None,
            missing=names(missing) or None,
            test=test,
            epochs=epochs,
            size=sides(size, "--size"),
            learning_rate=learning_rate,
            augment=augment,
            adversarial=None if adversarial is None else number(adversarial, "--adversarial"),
            seed=seed,
            device=device,
            on_best=lambda model: gn.save(model, partial),
        )
    if not team.leads:
        return
    history = trained.history
    saved = trained.save(partial if history.interrupted and out.exists() else out)
    if saved != partial:
        partial.unlink(missing_ok=True)
    if not history.interrupted:
        checkpoint.unlink(missing_ok=True)
    if as_json:
        say_json({**trained.to_dict(), "model": str(saved)})
    else:
        say(
            f"Trained {trained.model.summary().parameters:,} parameters in {history.seconds:.0f} s; "
            f"kept epoch {history.best_epoch}."
        )
        if trained.test:
            say(trained.test.headline())
        say(f"Model: {saved}" + f"\nCurves: {curves_path(saved)}" * bool(history.history))
    if history.interrupted:
        note(f"Interrupted. The best model so far is in '{saved}'." + f" '{out}' is as it was." * (saved != out))
        note("To go on, give the same command with --resume.")
        raise typer.Exit(INTERRUPTED)
