"""What a source of models hands over."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from glassnet.classifier import Preprocess
from glassnet.classifier.private_copy import Model
from glassnet.errors import InputError, first_line


@dataclass(frozen=True)
class Loaded:
    model: Model
    preprocess: Preprocess | None = None
    classes: Sequence[str] | None = None
    architecture: Mapping[str, Any] | None = None


@contextmanager
def downloading(name: str, instead: str) -> Iterator[None]:
    """One message for every way in which a download fails. Each hub and HTTP client has its own errors."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot get {name}: {first_line(error)}. Check the name and your network connection, or {instead}."
        ) from error
