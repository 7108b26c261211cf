import glassnet as gn
from glassnet.cli.options import DataArgument, Json, LabelColumn, Model, takes_model
from glassnet.cli.printing import say, say_json, say_table

CLASSES_SHOWN = 15


@takes_model
def evaluate(model: Model, data: DataArgument, target: LabelColumn = None, as_json: Json = False) -> None:
    """Accuracy on the test split, overall and for each class."""
    dataset = gn.read_data(data, target=target)
    result = gn.evaluate(model.load(), dataset)
    if as_json:
        say_json(result.to_dict())
        return
    score, recalls = result.overall, sorted(result.recalls.items(), key=lambda item: item[1].value)
    say(
        f"Accuracy on {result.split}: {score.value:.2%} (95% interval {score.low:.1%} to {score.high:.1%}, "
        f"n = {score.n:,})"
    )
    say(
        f"Balanced accuracy: {result.balanced_accuracy:.2%}. Always naming the commonest class: "
        f"{result.majority_baseline:.2%}.\n"
    )
    rows = [[name, f"{r.value:.1%}", f"{r.low:.1%} to {r.high:.1%}", f"{r.n:,}"] for name, r in recalls[:CLASSES_SHOWN]]
    say_table([["Class, weakest first", "Recall", "95% interval", "n"], *rows], numeric=3)
    if len(recalls) > CLASSES_SHOWN:
        say(f"and {len(recalls) - CLASSES_SHOWN} more; --json lists them all.")
