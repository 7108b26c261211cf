"""All that the training loop needs to go on after an interruption, as if there had been none."""

import hashlib
import io
import pickle
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch
from torch import Tensor

from glassnet.core.distributed import team
from glassnet.core.errors import InputError
from glassnet.core.files import write_bytes
from glassnet.core.progress import note

SECONDS = 5.0  # short epochs are written no more often than this, and when training is interrupted
AFRESH = "Leave out --resume to start afresh."


class Checkpoint:
    """Of one `train`. A task may run the loop more than once: the earlier runs are repeated, and the last goes on."""

    def __init__(self, path: Path, recipe: str, *, resume: bool) -> None:
        self.path, self._recipe, self._runs = path, recipe, 0
        self._unwritten, self._written_at = b"", 0.0
        self._saved = self._read() if resume and path.exists() else None
        if resume and self._saved is None:
            note(f"There is no '{path}' to resume from, so training starts at the beginning.")
        if self._saved and self._saved["recipe"] != recipe:
            raise InputError(f"'{path}' was saved with other options: {self._saved['recipe']}. Give those. {AFRESH}")

    def begin(self) -> dict[str, Any] | None:
        """Called by each run of the loop: its saved state, if it is the one that was interrupted."""
        self._runs += 1
        return self._saved if self._saved and self._saved["run"] == self._runs else None

    def keep(self, state: dict[str, Any]) -> None:
        if self._saved and self._runs < self._saved["run"]:
            return
        torch.save({**state, "run": self._runs, "recipe": self._recipe}, buffer := io.BytesIO())
        self._unwritten = buffer.getvalue()
        if time.monotonic() - self._written_at >= SECONDS:
            self.write()

    def write(self) -> None:
        if self._unwritten:
            write_bytes(self.path, self._unwritten)
        self._unwritten, self._written_at = b"", time.monotonic()

    def _read(self) -> dict[str, Any]:
        try:
            with ZipFile(self.path) as archive:  # torch does not test the checksums that it writes
                if archive.testzip():
                    raise BadZipFile
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, BadZipFile, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(f"'{self.path}' is damaged. {AFRESH}") from error
        if not isinstance(saved, dict) or "recipe" not in saved:
            raise InputError(f"'{self.path}' is not a checkpoint of glassnet's training. Name another file.")
        return saved


_ACTIVE: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


@contextmanager
def checkpointing(checkpoint: Checkpoint) -> Iterator[None]:
    token = _ACTIVE.set(checkpoint)
    try:
        yield
    except KeyboardInterrupt:
        checkpoint.write()
        raise
    finally:
        _ACTIVE.reset(token)


class Run:
    """One run of the loop, in the checkpoint that is active. Without one it does nothing."""

    def __init__(self, parts: list[Any], device: torch.device) -> None:
        self._checkpoint, self._parts, self._device = _ACTIVE.get(), parts, device  # each part has a state dict
        self._saved = self._checkpoint.begin() if self._checkpoint else None
        self._data = hashlib.sha256()  # of the first epoch's batches, so that no checkpoint goes on with other data

    def saw(self, inputs: Any, truths: Tensor) -> None:
        for part in (*(inputs if isinstance(inputs, tuple) else [inputs]), truths) if self._checkpoint else ():
            self._data.update(part.cpu().numpy().tobytes())

    def resume(self, first_epoch: Iterator[object]) -> dict[str, Any] | None:
        """If this is the run that was interrupted, restore its parts and return what it kept."""
        if saved := self._saved:
            deque(first_epoch, maxlen=0)
            if team().leads and saved["data"] != self._data.hexdigest():
                raise InputError(f"The checkpoint was saved with other data, or number of processes. {AFRESH}")
            for part, state in zip(self._parts, saved["parts"], strict=True):
                part.load_state_dict(state)
            _set_random_state(saved["random"], self._device)
        return saved

    def keep(self, **progress: Any) -> None:
        if self._checkpoint and team().leads:
            state = {"parts": [part.state_dict() for part in self._parts], "random": _random_state(self._device)}
            self._checkpoint.keep({**progress, **state, "data": self._data.hexdigest()})

    def write(self) -> None:
        if self._checkpoint:
            self._checkpoint.write()


def _random_state(device: torch.device) -> list[Tensor]:
    return [torch.get_rng_state()] + (
        [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    )


def _set_random_state(state: list[Tensor], device: torch.device) -> None:
    torch.set_rng_state(state[0])
    if device.type != "cpu" and state[1:]:
        torch.get_device_module(device).set_rng_state(state[1], device)
