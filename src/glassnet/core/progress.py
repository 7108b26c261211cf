"""Progress and notes, on standard error."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import length_hint
from typing import Protocol, TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track as rich_track

T = TypeVar("T")
_BAR = threading.Lock()


class ProgressListener(Protocol):
    """Takes the place of the bar. It stops the work by raising."""

    def advance(self, description: str, done: int, total: int) -> None: ...
    def checkpoint(self) -> None: ...


_WATCHER: ContextVar[ProgressListener | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(watcher: ProgressListener) -> Iterator[None]:
    """For this thread alone."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def checkpoint() -> None:
    """A place where watched work may be stopped."""
    if watcher := _WATCHER.get():
        watcher.checkpoint()


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, *, total: int | None = None) -> Iterator[T]:
    """The items, with a bar that shows on a terminal and vanishes when done. Only the outermost loop has one."""
    if watcher := _WATCHER.get():
        total = total or length_hint(items)
        for done, item in enumerate(items):
            watcher.advance(description, done, total)
            yield item
        return
    console = Console(stderr=True)
    if not console.is_terminal or not _BAR.acquire(blocking=False):
        yield from items
        return
    try:
        yield from rich_track(items, escape(description), total=total, console=console, transient=True)
    finally:
        _BAR.release()
