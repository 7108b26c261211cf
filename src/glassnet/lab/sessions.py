"""What a tab leaves on the server between requests."""

import secrets
import threading
from collections import OrderedDict
from typing import Generic, TypeVar

from glassnet.core.errors import InputError

T = TypeVar("T")


class SessionStore(Generic[T]):
    """By a name that cannot be guessed. Past `most`, the one that was used longest ago goes, so memory is flat."""

    def __init__(self, kind: str, most: int) -> None:
        self.kind, self.most = kind, most
        self._items, self._lock = OrderedDict[str, T](), threading.Lock()

    def add(self, item: T) -> str:
        with self._lock:
            self._items[name := "k" + secrets.token_hex(12)] = item
            if len(self._items) > self.most:
                self._items.popitem(last=False)
        return name

    def __getitem__(self, name: str) -> T:
        with self._lock:
            if name not in self._items:
                raise InputError(
                    f"The lab no longer has this {self.kind}: it keeps the last {self.most}. Reload the page."
                )
            self._items.move_to_end(name)
            return self._items[name]
