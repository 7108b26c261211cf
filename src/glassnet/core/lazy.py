"""Imports that wait until they are used. The audit of data alone takes less time than importing torch does."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any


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
