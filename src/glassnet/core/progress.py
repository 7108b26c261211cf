"""Progress and notes, on standard error."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from itertools import accumulate
from operator import length_hint
from typing import Protocol, TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress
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


class _Stages:
    """One bar for a job of several stages, which their own loops move along."""

    def __init__(self, costs: Sequence[float], bar: Progress) -> None:
        self._ends, self._bar, self._turn, self._done = [0, *accumulate(costs)], bar, 0, 0.0
        self._task, self._started = bar.add_task("", total=self._ends[-1], left=""), time.monotonic()

    def begin(self, name: str) -> None:
        self._turn += 1
        self._bar.update(self._task, description=escape(name))
        self.advance(name, 0, 1)

    def advance(self, description: str, done: int, total: int) -> None:
        start, end = self._ends[self._turn - 1 : self._turn + 1]
        self._done = max(self._done, start + 0.9 * (end - start) * done / max(total, 1))
        left = (time.monotonic() - self._started) * (self._ends[-1] / self._done - 1) if self._done else None
        self._bar.update(
            self._task,
            completed=self._done,
            left="" if left is None else f"about {timedelta(seconds=round(left))} left",
        )

    def checkpoint(self) -> None:
        pass


@contextmanager
def stages(costs: Sequence[float]) -> Iterator[Callable[[str], None]]:
    """Yields what begins each stage. On a terminal, one bar shows the time left of them all."""
    console = Console(stderr=True)
    if not console.is_terminal or _WATCHER.get():
        yield lambda _: None
        return
    columns = "{task.description:<24}", BarColumn(), "{task.fields[left]}"
    with (
        Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar,
        watched(whole := _Stages(costs, bar)),
    ):
        yield whole.begin
