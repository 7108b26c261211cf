"""Work that takes longer than a click: it runs beside the requests, tells its progress, and can be cancelled."""

import threading
import time
import traceback
import weakref
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from fastapi import APIRouter
from torch import nn

from glassnet.core.errors import InputError, first_line
from glassnet.core.progress import ProgressListener, watched
from glassnet.lab.sessions import SessionStore

AT_ONCE, MOST_WAITING = 2, 16
PATIENCE = 0.25  # seconds that an answer waits for the job, so that a short one needs no second request
ABANDONED = 30  # seconds without a question after which its tab is taken to be closed


def blamed(error: Exception) -> str:
    in_model = any(frame.f_code is nn.Module._call_impl.__code__ for frame, _ in traceback.walk_tb(error.__traceback__))
    what = f"The model failed: {first_line(error)}." if in_model else "This is a fault in glassnet."
    return f"{what} The terminal has the details."


class Cancelled(BaseException):
    """Not an `Exception`, which code that runs a user's model may catch."""


class Job(ProgressListener):
    def __init__(self, doing: str, stopping: threading.Event) -> None:
        self.state: dict[str, Any] = {"status": "running", "doing": "Waiting for other work", "share": None}
        self.done, self.cancelled, self._stopping = threading.Event(), False, stopping
        self._doing, self._asked, self._passes = doing, time.monotonic(), 0

    def run(self, work: Callable[[], Any]) -> None:
        try:
            with watched(self):
                self.checkpoint()
                self.state = {"status": "done", "result": work()}
        except Cancelled:
            self.state = {"status": "cancelled"}
        except InputError as error:
            self.state = {"status": "failed", "error": str(error)}
        except Exception as error:
            traceback.print_exc()
            self.state = {"status": "failed", "error": blamed(error)}
        finally:
            self.done.set()

    def checkpoint(self) -> None:
        if self.cancelled or self._stopping.is_set() or time.monotonic() - self._asked > ABANDONED:
            raise Cancelled
        if self.state["share"] is None:
            self.state["doing"] = self._doing + f" ({self._passes:,} passes of the model)" * (self._passes > 1)
        self._passes += 1

    def advance(self, description: str, done: int, total: int) -> None:
        self.checkpoint()
        if total > 1:
            self.state |= {"doing": description, "share": done / total}

    def answer(self) -> dict[str, Any]:
        self._asked = time.monotonic()
        self.done.wait(PATIENCE)
        return dict(self.state)


class Jobs:
    def __init__(self) -> None:
        self._jobs, self._stopping = SessionStore[Job]("job", 64), threading.Event()
        self._turns, self._places = threading.Semaphore(AT_ONCE), threading.Semaphore(AT_ONCE + MOST_WAITING)
        self._threads = weakref.WeakSet[threading.Thread]()

    def start(self, doing: str, work: Callable[[], Any]) -> dict[str, Any]:
        if not self._places.acquire(blocking=False):
            raise InputError(f"{MOST_WAITING} jobs are waiting already. Cancel some, or try again when they are done.")
        job, context = Job(doing, self._stopping), copy_context()

        def in_turn() -> None:
            """A cancelled job gives up its turn at once, since a download that hangs never reaches a checkpoint."""
            with self._turns:
                self._threads.add(thread := threading.Thread(target=context.run, args=[job.run, work], daemon=True))
                thread.start()
                while not (job.done.wait(PATIENCE) or job.cancelled):
                    pass
            self._places.release()

        threading.Thread(target=in_turn, daemon=True).start()
        return {"job": self._jobs.add(job), **job.answer()}

    def stop(self) -> None:
        self._stopping.set()
        for thread in list(self._threads):
            thread.join(timeout=2)

    def routes(self) -> APIRouter:
        router = APIRouter()

        @router.post("/jobs/{name}")
        def ask(name: str) -> dict[str, Any]:
            return {"job": name, **self._jobs[name].answer()}

        @router.post("/jobs/{name}/cancel")
        def cancel(name: str) -> dict[str, Any]:
            self._jobs[name].cancelled = True
            return ask(name)

        return router
