from pathlib import Path
from typing import Annotated

from typer import Option

from glassnet.cli.options import Device, Json, Seed
from glassnet.cli.printing import say, say_json, say_repair, say_report


def demo(
    out: Annotated[Path, Option(help="The folder to write into.")] = Path("glassnet-demo"),
    as_json: Json = False,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Train a model that cheats, catch it, and repair it. Needs no download."""
    from glassnet.cli.demo_loop import demo as run

    result = run(out, seed=seed, device=device)
    if as_json:
        say_json(result.report.to_dict())
        return
    say_report(result.report)
    say("\nOn new images, with thirty labels:")
    say_report(result.on_new)
    for title, repair in zip(("The repair by edits", "Its result on the new images"), result.repairs, strict=True):
        say(f"\n{title}:")
        say_repair(repair)
    if result.picture:
        say(f"Before and after: {result.picture.resolve()}")
    say(f"On the new images: {result.page_on_new.resolve()}\nReport: {result.page.resolve()}")
