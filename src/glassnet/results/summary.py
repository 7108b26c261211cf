"""A model's layers and sizes."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Summary:
    input: tuple[int, ...]  # channels, height, width
    classes: int
    parameters: int
    weights: int  # the parameters that are not biases
    layers: list[dict[str, Any]] = field(repr=False)  # name, type, shape, parameters; in running order

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
