import glassnet as gn
from glassnet.cli.options import DataArgument, Json, LabelColumn, Model, takes_model
from glassnet.cli.printing import say, say_json


@takes_model
def evaluate(model: Model, data: DataArgument, target: LabelColumn = None, as_json: Json = False) -> None:
    """Scores on the test split, beside a trivial baseline: accuracy, RMSE or BLEU."""
    from glassnet.data.readers import check_exists

    check_exists(data)
    result = gn.evaluate(model.open(), data, target=target)
    if as_json:
        say_json(result.to_dict())
    else:
        say(result.text())
