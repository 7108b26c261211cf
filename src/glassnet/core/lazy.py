"""Imports and rows that wait until they are used. An audit of data alone takes less time than importing torch."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import torch as torch
else:
    torch = _Module("torch")


def later(name: str) -> Callable[..., Any]:
    """Our function or class `package.module:name`, imported when it is first called."""
    return lambda *arguments: resolve_name(f"glassnet.{name}")(*arguments)


def once_a_row(compute: Callable[[np.ndarray], Iterable[np.ndarray]]) -> Callable[[np.ndarray], np.ndarray]:
    """A function of some rows, which hands `compute` only those that it has not had."""
    known: dict[int, np.ndarray] = {}

    def of(rows: np.ndarray) -> np.ndarray:
        if missing := [row for row in dict.fromkeys(rows.tolist()) if row not in known]:
            known.update(zip(missing, compute(np.array(missing)), strict=True))
        return np.array([known[row] for row in rows.tolist()])

    return of
