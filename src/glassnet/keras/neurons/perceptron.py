"""Rosenblatt's perceptron (1958), as a scikit-learn estimator."""

import warnings
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from glassnet.core.errors import InputError, some
from glassnet.core.json_values import plain
from glassnet.keras.neurons.neuron import Neuron
from glassnet.models.layers.layer import is_count

AHEAD = 64  # rows scored at once, in search of the next mistake

Ending = Literal["separated", "cycle", "max_iter"]


@dataclass(frozen=True, eq=False)
class Updates:
    """One unit's learning. An update is kept as the row that caused it, and the weights are added up on demand."""

    rows: np.ndarray = field(repr=False)  # the example that each update corrected
    mistakes: np.ndarray = field(repr=False)  # how many updates each pass made
    steps: np.ndarray = field(repr=False)  # what each distinct row in `rows` adds, in order of row; the bias is last
    ending: Ending

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def weights(self) -> np.ndarray:
        """Updates x features, after each update."""
        return self._sums[:, :-1]

    @property
    def biases(self) -> np.ndarray:
        return self._sums[:, -1]

    @property
    def _sums(self) -> np.ndarray:
        return self.steps[np.unique(self.rows, return_inverse=True)[1]].cumsum(axis=0)

    def to_dict(self) -> dict[str, Any]:
        return plain({name: getattr(self, name) for name in ("ending", "rows", "mistakes", "weights", "biases")})


def learn(
    signed: np.ndarray, rate: float, passes: int, draws: np.random.RandomState | None, *, zero_fires: bool = False
) -> tuple[np.ndarray, Updates]:
    """The rule: while some example is on the wrong side, add it to the weights.

    `signed` has a row for each example, with a 1 for the bias at its end, negated if its class is the lower one.
    A sum of 0 is a mistake for either class, as in scikit-learn; with `zero_fires`, only for the lower.
    """
    weights, rows, mistakes = np.zeros(signed.shape[1]), array("i"), []
    seen = {weights.tobytes()}
    ending: Ending = "max_iter"
    for _ in range(passes):
        order, at, before = np.arange(len(signed)) if draws is None else draws.permutation(len(signed)), 0, len(rows)
        while at < len(order):
            sums = (ahead := signed[order[at : at + AHEAD]]) @ weights
            wrong = (sums < 0) | ((sums == 0) & ((ahead[:, -1] < 0) | (not zero_fires)))
            if wrong.any():
                at += int(wrong.argmax())
                weights += rate * signed[order[at]]
                rows.append(order[at])
                at += 1
            else:
                at += AHEAD
        mistakes.append(len(rows) - before)
        # If updates add up to nothing, no line has all of their examples on its right side.
        if not mistakes[-1] or weights.tobytes() in seen:
            ending = "cycle" if mistakes[-1] else "separated"
            break
        seen.add(weights.tobytes())
    return weights, Updates(np.array(rows), np.array(mistakes), rate * signed[np.unique(rows)], ending)


class Perceptron(ClassifierMixin, BaseEstimator):
    """One unit for two classes; for more, one for each class against the rest.

    After `fit`, `converged_` says whether it separated the classes, `verdict_` says so in words, and
    `updates_` holds each unit's `Updates`. With `zero_fires` a sum of 0 counts as firing, as it does for a `Neuron`.
    """

    classes_: np.ndarray
    coef_: np.ndarray  # units x features
    intercept_: np.ndarray
    updates_: list[Updates]
    n_iter_: int
    converged_: bool
    verdict_: str

    def __init__(
        self,
        *,
        eta0: float = 1.0,
        max_iter: int = 1000,
        shuffle: bool = False,
        random_state: Any = 0,
        zero_fires: bool = False,
    ) -> None:
        self.eta0, self.max_iter, self.shuffle, self.random_state = eta0, max_iter, shuffle, random_state
        self.zero_fires = zero_fires

    def fit(self, X: Any, y: Any) -> "Perceptron":
        if not is_count(self.max_iter) or not isinstance(self.eta0, Real) or not 0 < float(self.eta0) < np.inf:
            raise InputError(f"max_iter is {self.max_iter!r} and eta0 is {self.eta0!r}. Both must be above 0.")
        with _as_input_errors():
            X, y = validate_data(self, X, y, dtype=np.float64)
            check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {some(classes)}. Give examples of at least two.")
        draws = check_random_state(self.random_state) if self.shuffle else None
        rows = np.column_stack([X, np.ones(len(X))])
        wanted = classes[1:] if len(classes) == 2 else classes
        signed = (rows * np.where(y == c, 1, -1)[:, None] for c in wanted)
        units = [learn(each, self.eta0, self.max_iter, draws, zero_fires=self.zero_fires) for each in signed]
        weights = np.array([weights for weights, _ in units])
        self.classes_, self.coef_, self.intercept_ = classes, weights[:, :-1], weights[:, -1]
        self.updates_ = [updates for _, updates in units]
        self.n_iter_ = max(len(updates.mistakes) for updates in self.updates_)
        self.converged_ = all(updates.ending == "separated" for updates in self.updates_)
        self.verdict_ = self._verdict()
        if not self.converged_:
            warnings.warn(self.verdict_, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with _as_input_errors():
            scores = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        fires = scores >= 0 if self.zero_fires else scores > 0
        return self.classes_[fires.astype(int) if scores.ndim == 1 else scores.argmax(1)]

    @property
    def neurons_(self) -> list[Neuron]:
        check_is_fitted(self)
        return [Neuron(weights, bias) for weights, bias in zip(self.coef_, self.intercept_, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        check_is_fitted(self)
        learned = {"classes": self.classes_, "weights": self.coef_, "biases": self.intercept_, "passes": self.n_iter_}
        updates = [each.to_dict() for each in self.updates_]
        return {**plain(learned), "converged": self.converged_, "verdict": self.verdict_, "updates": updates}

    def _verdict(self) -> str:
        if self.converged_:
            return f"The perceptron separated the classes with {sum(map(len, self.updates_)):,} updates."
        failed = [at for at, updates in enumerate(self.updates_) if updates.ending != "separated"]
        which = f" between {some(self.classes_[failed])} and the rest" * (len(self.updates_) > 1)
        if all(self.updates_[at].ending == "cycle" for at in failed):
            return (
                f"The perceptron found no separating line{which}: its weights came back to where they had been, "
                "so there is none. A hidden layer can solve this."
            )
        return (
            f"The perceptron found no separating line{which} in {self.max_iter:,} passes. There may be none; "
            "if there is one, scaling the features or a larger max_iter will find it."
        )


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
