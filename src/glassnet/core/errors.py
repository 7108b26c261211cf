"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message says what came, what was expected and what to do."""


class Unsupported(InputError):
    """This model or data cannot do what was asked. An audit lists the check as skipped."""


def some(names: Iterable[object], limit: int = 6) -> str:
    """The first few names, quoted, for a message."""
    listed = [repr(text if len(text) <= 60 else text[:57] + "...") for text in map(str, names)]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def closest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, with a leading space; empty if none is near."""
    matches = get_close_matches(name, list(known), n=1)
    return f" The closest is {matches[0]!r}." if matches else ""


def choose(table: Mapping[str, T], name: str, kind: str) -> T:
    """The table's entry, or an error that lists the choices."""
    if name not in table:
        raise InputError(f"No {kind} named {name!r}. Choose from: {', '.join(table)}.")
    return table[name]


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__


@contextmanager
def as_input_error(what: str, advice: str, *kinds: type[Exception]) -> Iterator[None]:
    """Another library's error, as one message. Without `kinds` it is any: readers of files and HTTP clients pass on
    whatever zipfile, zlib or a parser raises."""
    try:
        yield
    except InputError:
        raise
    except kinds or (Exception,) as error:  # noqa: B030
        raise InputError(f"{what}: {first_line(error)}. {advice}") from error


def extra(module: str, name: str, purpose: str) -> Any:
    """A library that only one of our extras installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs {module}. Install it with: pip install 'glassnet[{name}]'") from error
