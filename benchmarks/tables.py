"""Tables under default settings, on five random splits, beside scikit-learn's MLP; and an epoch's time against size.

python benchmarks/tables.py DATA [--seed 100]
"""

import argparse
import contextlib
import io
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import glassnet as gn

TABLES = {  # file: target, our name for the score, scikit-learn's
    "banknotes": ("class", "accuracy", "accuracy"),
    "penguins": ("species", "accuracy", "accuracy"),
    "shopping": ("Revenue", "auc", "roc_auc"),
    "winequality-red": ("quality", "rmse", "neg_root_mean_squared_error"),
}


def peer(number, seed):
    """Its defaults, with the scaling and encoding that its own guide asks for."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    regressor = TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
    return make_pipeline(columns, regressor if number else MLPClassifier(random_state=seed))


def quietly(*arguments, **options):
    with contextlib.redirect_stderr(io.StringIO()):
        return gn.train(*arguments, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    frames = {name: pd.read_csv(given.data / "tables" / f"{name}.csv", sep=None, engine="python") for name in TABLES}
    for name, (target, score, scorer) in TABLES.items():
        frame, ours, theirs, number = frames[name], [], [], score == "rmse"
        for seed in range(given.seed, given.seed + 5):
            seen, held = train_test_split(
                frame, test_size=0.2, random_state=seed, stratify=None if number else frame[target]
            )
            ours.append(getattr(quietly(seen, target=target, test=held).test, score))
            fitted = peer(number, seed).fit(seen.drop(columns=target), seen[target])
            theirs.append(abs(get_scorer(scorer)(fitted, held.drop(columns=target), held[target])))
        print(
            f"{name} {score}: ours {np.mean(ours):.4f} ({min(ours):.3f} to {max(ours):.3f}), MLP {np.mean(theirs):.4f}"
        )
    seconds = []
    for times in (1, 10):
        table, started = pd.concat([frames["shopping"]] * times), time.perf_counter()
        epoch = quietly(table, target="Revenue", epochs=10).history.seconds / 10
        seconds.append((epoch, time.perf_counter() - started))
    print("Ten times the rows: {:.1f} times as long an epoch, {:.1f} times in all".format(*np.divide(*seconds[::-1])))


if __name__ == "__main__":
    main()
