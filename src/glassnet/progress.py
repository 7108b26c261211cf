"""Progress and notes, on standard error."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track as rich_track

T = TypeVar("T")
_BAR = threading.Lock()


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, *, total: int | None = None) -> Iterator[T]:
    """The items, with a bar that shows on a terminal and vanishes when done. Only the outermost loop has one."""
    console = Console(stderr=True)
    if not console.is_terminal or not _BAR.acquire(blocking=False):
        yield from items
        return
    try:
        yield from rich_track(items, escape(description), total=total, console=console, transient=True)
    finally:
        _BAR.release()
