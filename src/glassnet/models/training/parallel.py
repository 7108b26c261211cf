"""The training loop's part in a team: each process takes a share of every batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from glassnet.core.distributed import ProcessGroup


class _Forward(nn.Module):
    """DistributedDataParallel averages only the gradients of what ran through its own call."""

    def __init__(self, module: nn.Module, run: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.module, self.run = module, (run,)  # in a tuple, as it may be the module again

    def forward(self, inputs: Any) -> Tensor:
        return self.run[0](inputs)


def averaging(module: nn.Module, run: Callable[[Any], Tensor], team: ProcessGroup) -> Callable[[Any], Tensor]:
    """`run`, with its gradients averaged over the team. All start from the leader's weights."""
    if team.size == 1:
        return run
    return DistributedDataParallel(_Forward(module, run), find_unused_parameters=True)  # such as an auxiliary head


def own_share(rows: np.ndarray, team: ProcessGroup) -> tuple[np.ndarray, float]:
    """This process's rows of a batch, and the weight that makes the average gradient the whole batch's. A batch that
    would leave batch norm a single row is done whole by all."""
    own = rows[team.share(len(rows))] if len(rows) >= 2 * team.size else rows
    return own, len(own) * team.size / len(rows) if len(own) < len(rows) else 1.0


def follow_leader(module: nn.Module, team: ProcessGroup) -> None:
    """Running statistics are each process's own, until this."""
    for buffer in module.buffers() if team.size > 1 else ():
        torch.distributed.broadcast(buffer, 0)
