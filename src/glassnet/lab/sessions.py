"""What a tab leaves on the server between requests."""

import secrets
import threading
from collections import Counter, OrderedDict
from contextvars import ContextVar
from typing import Generic, TypeVar

from glassnet.core.errors import InputError

T = TypeVar("T")
TAB = ContextVar("tab", default="")  # the one that is asking


class SessionStore(Generic[T]):
    """By a name that cannot be guessed. Past `most`, the tab that holds the most loses what it used longest ago; so
    memory is flat, and a busy tab takes nothing from a quiet one."""

    def __init__(self, kind: str, most: int) -> None:
        self.kind, self.most = kind, most
        self._items, self._lock = OrderedDict[str, tuple[str, T]](), threading.Lock()

    def add(self, item: T) -> str:
        with self._lock:
            self._items[name := "k" + secrets.token_hex(12)] = TAB.get(), item
            if len(self._items) > self.most:
                ((fullest, _),) = Counter(tab for tab, _ in self._items.values()).most_common(1)
                del self._items[next(old for old, (tab, _) in self._items.items() if tab == fullest)]
        return name

    def __getitem__(self, name: str) -> T:
        with self._lock:
            if name not in self._items:
                raise InputError(
                    f"The lab no longer has this {self.kind}: it keeps the last {self.most}. Reload the page."
                )
            self._items.move_to_end(name)
            return self._items[name][1]
