"""Several processes under `torchrun`. Each runs the whole job, and they divide its passes through the model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from glassnet.core.errors import InputError, Unsupported
from glassnet.core.lazy import torch

T = TypeVar("T")
FEWEST = 4  # rows. A probe has fewer: one process may remember its result while another still needs it.


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes files."""
        return self.rank == 0

    def share(self, count: int) -> slice:
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def least(self, value: int) -> int:
        if self.size > 1:
            torch.distributed.all_reduce(found := torch.tensor(value), torch.distributed.ReduceOp.MIN)
            return int(found)
        return value

    def summed(self, values: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            torch.distributed.all_reduce(values)
        return values


ALONE = ProcessGroup()
_TEAM = ContextVar("team", default=ALONE)


def team() -> ProcessGroup:
    """Only inside `together`: a caller's own process group is none of ours."""
    return _TEAM.get()


@contextmanager
def together() -> Iterator[ProcessGroup]:
    """Join the other processes, if `torchrun` started any. Only the leader shows progress."""
    with ExitStack() as stack:
        if "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1:
            if gpus := torch.cuda.device_count():
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
            torch.distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo")
            stack.callback(torch.distributed.destroy_process_group)
            stack.callback(
                _TEAM.reset, _TEAM.set(ProcessGroup(torch.distributed.get_rank(), torch.distributed.get_world_size()))
            )
            if not team().leads:
                stack.enter_context(redirect_stderr(stack.enter_context(open(os.devnull, "w", encoding="utf-8"))))  # noqa: PTH123
        yield team()


@contextmanager
def alone() -> Iterator[None]:
    """For work that the other processes do not join."""
    token = _TEAM.set(ALONE)
    try:
        yield
    finally:
        _TEAM.reset(token)


def divided(work: Callable[[slice], T], count: int) -> list[T]:
    """`work` for each process's share of `count` rows, in order. Every process gets all the results, or the error."""
    ours = team()
    if ours.size == 1 or count < max(FEWEST, ours.size):
        return [work(slice(0, count))]
    try:
        with alone():  # a share is not divided again
            own: T | InputError = work(ours.share(count))
    except InputError as error:
        own = (Unsupported if isinstance(error, Unsupported) else InputError)(str(error))
    results: list = [None] * ours.size
    torch.distributed.all_gather_object(results, own)
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results
