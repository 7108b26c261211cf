from pathlib import Path
from typing import Annotated

from typer import Option

from glassnet.cli.options import Json, Seed
from glassnet.cli.printing import say, say_json, say_table


def drive(
    out: Annotated[Path, Option(help="The animation. The chart of recovery goes beside it.")] = Path("drive.gif"),
    recovery: Annotated[bool, Option(help="Also learn from shifted and rotated views of the road.")] = True,
    minutes: Annotated[float, Option(help="Simulated minutes beside the driver: 0.1 to 30.")] = 3.0,
    miles: Annotated[float, Option(help="Miles to drive alone: 0.1 to 1000.")] = 100.0,
    pushes: Annotated[int, Option(help="Pushes to recover from: 4 to 2000.")] = 200,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Let ALVINN learn to steer by watching a driver, then drive alone. Needs no download."""
    from glassnet.lessons.driving import drive as run
    from glassnet.lessons.driving.result import drive_paths

    animation, chart = drive_paths(out)
    result = run(recovery=recovery, minutes=minutes, miles=miles, pushes=pushes, seed=seed)
    result.save(animation)
    if as_json:
        say_json(result.to_dict())
        return
    say(f"\nALVINN, {result.weights:,} weights, {'with' if recovery else 'without'} recovery views")
    say(f"Departures in {miles:g} miles of new roads at {result.mph} mph: {result.departures}")
    say(f"Distance from the centre: {result.mean_offset:.2f} m on average, {result.worst_offset:.2f} m at most\n")
    shares = {name: pilot.estimate for name, pilot in result.pilots.items()}
    rows = [[name, f"{s.value:.1%}", f"{s.low:.0%} to {s.high:.0%}"] for name, s in shares.items()]
    say_table([[f"After {pushes} pushes of 0.5 to 1 m", "Recovered", "95% interval"], *rows], numeric=2)
    say(f"{result.remark}\n")
    say(f"Animation: {animation}")
    say(f"Chart: {chart}")
