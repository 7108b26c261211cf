from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say, say_json, say_table


@takes_model
def summary(model: Model, as_json: Json = False) -> None:
    """A model's layers, with their names, shapes and sizes."""
    result = model.load().summary()
    if as_json:
        say_json(result.to_dict())
        return
    rows = [[x["name"], x["type"], "×".join(map(str, x["shape"])), f"{x['parameters']:,}"] for x in result.layers]
    say_table([["Layer", "Type", "Output", "Parameters"], *rows], numeric=2)
    say(f"\nInput {'×'.join(map(str, result.input))}, {result.classes:,} classes.")
    say(
        f"{result.parameters:,} parameters: {result.weights:,} weights and "
        f"{result.parameters - result.weights:,} biases."
    )
